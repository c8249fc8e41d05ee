#include "faults/wire.h"

#include <fcntl.h>
#include <libpq-fe.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/suite.h"

enum {
    STATUS_SKIPPED = 77,       /* to Automake */
    MAX_ANSWER_BYTES = 1 << 16 /* of which a socket pair takes half without a reader */
};

static atomic_long syncs;
static atomic_long messages_left; /* the break comes as this reaches 0 */
static atomic_bool keeps_half;

__attribute__((constructor)) static void skip_without_server(void)
{
    if (!getenv("FLEETPROF_TEST_DATABASE")) {
        exit(STATUS_SKIPPED);
    }
}

/* Returns once the server has done all that it was sent, and ended the session. */
static size_t drain(int socket, uint8_t *answer)
{
    uint8_t rest[4096];
    size_t size = 0;
    ssize_t got;

    shutdown(socket, SHUT_WR);
    fcntl(socket, F_SETFL, 0);
    while (size < MAX_ANSWER_BYTES &&
           (got = read(socket, answer + size, MAX_ANSWER_BYTES - size)) > 0) {
        size += (size_t)got;
    }
    while (read(socket, rest, sizeof rest) > 0) {
    }
    return size;
}

/* Puts a socket that ends after the part of the answer in place of the connection's own. */
static void break_connection(PGconn *connection)
{
    static uint8_t answer[MAX_ANSWER_BYTES];
    int pair[2];

    PQflush(connection);
    size_t size = drain(PQsocket(connection), answer);
    size_t kept = keeps_half ? size / 2 : 0;
    ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair), 0);
    ck_assert_int_eq(write(pair[1], answer, kept), (ssize_t)kept);
    ck_assert_int_ge(dup2(pair[0], PQsocket(connection)), 0);
    close(pair[0]);
    close(pair[1]);
}

static int count_message(PGconn *connection, int sent)
{
    if (atomic_fetch_sub(&messages_left, 1) == 1) {
        break_connection(connection);
    }
    return sent;
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
__typeof__(PQsendQuery) __real_PQsendQuery, __wrap_PQsendQuery;
__typeof__(PQsendQueryPrepared) __real_PQsendQueryPrepared, __wrap_PQsendQueryPrepared;
__typeof__(PQpipelineSync) __real_PQpipelineSync, __wrap_PQpipelineSync;

int __wrap_PQsendQuery(PGconn *connection, const char *query)
{
    return count_message(connection, __real_PQsendQuery(connection, query));
}

int __wrap_PQsendQueryPrepared(PGconn *connection, const char *name, int count,
                               const char *const *values, const int *sizes, const int *formats,
                               int format)
{
    return count_message(connection, __real_PQsendQueryPrepared(connection, name, count, values,
                                                                sizes, formats, format));
}

int __wrap_PQpipelineSync(PGconn *connection)
{
    atomic_fetch_add(&syncs, 1);
    return count_message(connection, __real_PQpipelineSync(connection));
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

void wire_arm(long n, bool half)
{
    atomic_store(&keeps_half, half);
    atomic_store(&messages_left, n);
}

bool wire_disarm(void)
{
    return atomic_exchange(&messages_left, 0) <= 0;
}

long wire_take_round_trips(void)
{
    return atomic_exchange(&syncs, 0);
}
