/*
 * Waits for the server, but not for ever.
 *
 * A silent server may be at work, be waiting for a lock that a frozen daemon holds, or be frozen
 * itself. Its machine answers TCP's keepalives in each case, and none of the server's own timeouts
 * applies to a client that froze in mid-message. So after each few seconds of silence, a second
 * connection asks what the first one's session is doing, and ends any frozen session in its way.
 */
#include "store/postgresql/postgresql.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"

#define SILENCE (3 * SECOND)
/* A single process that freezes in mid-statement looks busy, so only this ends the wait for it. */
#define LONGEST_STATEMENT HOUR

enum {
    /* One doubt can be an answer that is still on its way. */
    MAX_DOUBTS = 2
};

/* clang-format off */
#define IS_AT_WORK                                                                                 \
    "SELECT count(*) FROM pg_stat_activity WHERE pid = %1$d AND state = 'active'"                  \
    " AND wait_event_type IS DISTINCT FROM 'Client' AND NOT " LACKS_STANDBY("30s")

/* Those are fleetprof's own, hold a lock that this one waits for, and have long heard nothing. */
#define END_FROZEN_SESSIONS                                                                        \
    "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity"                                \
    " WHERE pid = ANY (pg_blocking_pids(%1$d)) AND wait_event_type = 'Client'"                     \
    " AND state_change < now() - interval '8s' AND pid IN (SELECT pid FROM pg_locks"               \
    "  WHERE locktype = 'advisory' AND classid = " SESSION_LOCKS "::oid)"

#define WAITS_FOR_STANDBY                                                                          \
    "SELECT count(*) FROM pg_stat_activity WHERE pid = %1$d AND " LACKS_STANDBY("5s")

#define INQUIRY "SELECT (" IS_AT_WORK "), (" END_FROZEN_SESSIONS "), (" WAITS_FOR_STANDBY ")"
/* clang-format on */

static bool is_ready(const struct pg *pg, short events, int64_t patience)
{
    struct pollfd socket = {.fd = PQsocket(pg->connection), .events = events};
    int ready;

    do {
        ready = poll(&socket, 1, (int)patience);
    } while (ready < 0 && errno == EINTR);
    return ready != 0;
}

/* To the very host that the connection has, whichever others the URL names. */
static PGconn *connect_beside(const struct pg *pg)
{
    static const char *const keys[] = {
        "dbname", "host", "hostaddr", "port", "connect_timeout", "target_session_attrs", NULL};
    const char *values[] = {pg->url,
                            PQhost(pg->connection),
                            PQhostaddr(pg->connection),
                            PQport(pg->connection),
                            "3",
                            "any",
                            NULL};

    return PQconnectdbParams(keys, values, true);
}

/* Returns NULL if the server does not answer at once. */
static PGresult *inquire(const struct pg *pg, struct pg *second)
{
    char inquiry[sizeof INQUIRY + 3 * sizeof "-2147483648"];

    (void)snprintf(inquiry, sizeof inquiry, INQUIRY, pg->process);
    if (!PQsendQuery(second->connection, inquiry)) {
        return NULL;
    }
    while (PQisBusy(second->connection)) {
        if (!is_ready(second, POLLIN, SILENCE) || !PQconsumeInput(second->connection)) {
            return NULL;
        }
    }
    return PQgetResult(second->connection);
}

static bool session_is_working(struct pg *pg)
{
    struct pg second = {.connection = connect_beside(pg)};
    PGresult *answer = inquire(pg, &second);
    bool is_working = false;

    pg->lacks_standby = false;
    if (PQresultStatus(answer) == PGRES_TUPLES_OK) {
        pg->lacks_standby = strcmp(PQgetvalue(answer, 0, 2), "0") != 0;
        is_working = strcmp(PQgetvalue(answer, 0, 0), "0") != 0;
        if (strcmp(PQgetvalue(answer, 0, 1), "0") != 0) {
            log_warning("ended the session of a daemon that had stalled in mid-write");
        }
    }
    PQclear(answer);
    PQfinish(second.connection);
    return is_working;
}

/* Returns false once it has given up on the server. */
static bool wait_for_socket(struct pg *pg, short events)
{
    int doubts = 0;

    for (int64_t silence = SILENCE; !is_ready(pg, events, SILENCE); silence += SILENCE) {
        /* In case the answer had been held back after all: see pg_next_result(). */
        if (events == POLLIN && (!PQconsumeInput(pg->connection) || !PQisBusy(pg->connection))) {
            return true;
        }
        doubts = session_is_working(pg) ? 0 : doubts + 1;
        bool is_overdue = doubts >= MAX_DOUBTS || silence >= LONGEST_STATEMENT;
        if (is_overdue && !is_ready(pg, events, 0)) {
            pg->gave_up = true;
            return false;
        }
    }
    return true;
}

bool pg_flush(struct pg *pg)
{
    int unsent = pg->gave_up ? -1 : PQflush(pg->connection);

    /* The server may read no more until its answers have been read. */
    while (unsent > 0 && wait_for_socket(pg, POLLIN | POLLOUT) && PQconsumeInput(pg->connection)) {
        unsent = PQflush(pg->connection);
    }
    return unsent == 0;
}

/*
 * libpq may have read only a part of a TLS record, and poll() cannot see the rest. A read that
 * finds the socket empty takes that rest, so one must come before each wait.
 */
PGresult *pg_next_result(struct pg *pg)
{
    bool has_tls = PQsslInUse(pg->connection);
    bool may_hold_back = has_tls;

    while (PQisBusy(pg->connection)) {
        if (pg->gave_up || (!may_hold_back && !wait_for_socket(pg, POLLIN))) {
            return NULL;
        }
        may_hold_back = has_tls && is_ready(pg, POLLIN, 0);
        /* After a failure, libpq has a result that says why. */
        if (!PQconsumeInput(pg->connection) && PQstatus(pg->connection) != CONNECTION_OK) {
            break;
        }
    }
    return PQgetResult(pg->connection);
}
