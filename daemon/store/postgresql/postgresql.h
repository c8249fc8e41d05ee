/* A connection to PostgreSQL, in libpq's pipeline mode once it is set up. One thread at a time. */
#ifndef FLEETPROF_STORE_POSTGRESQL_H
#define FLEETPROF_STORE_POSTGRESQL_H

#include <libpq-fe.h>

#include "store/backend.h"

/* Advisory locks are the whole database's, which may hold several stores in its schemas. */
#define TAKE_TURN "SELECT pg_advisory_xact_lock(hashtext(current_schema()))"
/* The first key of the locks that last for a session: its stripe, and one that all share. */
#define SESSION_LOCKS "hashtext('sessions of ' || current_schema())"
#define EXCLUDE_WRITERS "LOCK fleetprof_schema IN EXCLUSIVE MODE"

/* Whether a session in pg_stat_activity has waited this long for its commit to be replicated. */
#define LACKS_STANDBY(time)                                                                        \
    "(wait_event IS NOT DISTINCT FROM 'SyncRep' AND state_change < now() - interval '" time "')"

#define NO_STANDBY "its commits wait for a standby server"

struct pg_statement {
    const char *text;
    bool prepared; /* or about to be */
};

/* A command whose result has yet to be read. */
struct pg_command {
    size_t statement;
    bool prepares;
    bool is_sync; /* the end of what was sent at once */
    enum sql_sending sending;
};

struct pg_rows {
    const char *text;
    PGresult *result;
};

struct pg {
    struct tx tx;
    PGconn *connection; /* never blocks; wait.c does the waiting */
    const char *url;    /* borrowed */
    int process;        /* the server's, for this session */
    VEC(struct pg_statement) statements;
    VEC(struct pg_command) sent;
    size_t unflushed_bytes;
    /* The rows of what was sent ahead, from `next_rows` on. */
    VEC(struct pg_rows) rows;
    size_t next_rows;
    size_t rows_expected; /* also counts those that have yet to arrive */
    int64_t changes;
    struct error failure; /* the first since the last pg_settle() */
    bool out_of_step;     /* results no longer match commands, so all that follows fails */
    bool gave_up;         /* on a server that stayed silent */
    bool lacks_standby;   /* which is why it did */
    bool is_spent;        /* it is not to be used for another transaction */
};

static inline struct pg *pg_of(struct tx *tx)
{
    return (struct pg *)tx;
}

/* Describes the result's failure, or else the connection's. Returns false. */
bool pg_failed(struct pg *pg, const PGresult *result, struct error *error);
/* Frees all but the connection. */
void pg_forget(struct pg *pg);

/* These two wait. If they fail, pg_failed() says why. */
bool pg_flush(struct pg *pg);
/* As PQgetResult(), once all is flushed. */
PGresult *pg_next_result(struct pg *pg);

/* The back end's functions for locks. */
bool pg_begin(struct tx *tx, enum tx_scope scope, struct error *error);
bool pg_check_writable(struct tx *tx, struct error *error);
bool pg_do_alone(struct tx *tx, const char *name, store_chore *chore, void *context,
                 struct error *error);

/* The back end's functions for statements. */
bool pg_commit(struct tx *tx, struct error *error);
void pg_roll_back(struct tx *tx);
bool pg_in_transaction(struct tx *tx);
bool pg_settle(struct tx *tx, struct error *error);
bool pg_send(struct tx *tx, struct sql sql, enum sql_sending sending, struct error *error);
int64_t pg_changes(struct tx *tx);
void pg_open(struct sql_query *query, struct sql sql);
bool pg_step(struct sql_query *query);
struct sql_value pg_column(struct sql_query *query, int column);
void pg_close(struct sql_query *query);

#endif
