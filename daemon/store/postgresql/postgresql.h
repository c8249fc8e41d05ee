/* A connection to PostgreSQL, in libpq's pipeline mode once it is set up. One thread at a time. */
#ifndef FLEETPROF_STORE_POSTGRESQL_H
#define FLEETPROF_STORE_POSTGRESQL_H

#include <libpq-fe.h>

#include "store/backend.h"

struct pg_statement {
    const char *text;
    bool prepared; /* or about to be */
};

/* A command whose result has yet to be read. */
struct pg_command {
    size_t statement;
    bool prepares;
    enum sql_sending sending;
};

struct pg_rows {
    const char *text;
    PGresult *result;
};

struct pg {
    struct tx tx;
    PGconn *connection;
    VEC(struct pg_statement) statements;
    VEC(struct pg_command) sent;
    /* The rows of what was sent ahead, from `next_rows` on. */
    VEC(struct pg_rows) rows;
    size_t next_rows;
    size_t rows_expected; /* also counts those that have yet to arrive */
    int64_t changes;
    struct error failure; /* the first since the last pg_settle() */
    bool out_of_step;     /* results no longer match commands, so the connection is useless */
};

static inline struct pg *pg_of(struct tx *tx)
{
    return (struct pg *)tx;
}

/* Describes the result's failure, or else the connection's. Returns false. */
bool pg_failed(struct pg *pg, const PGresult *result, struct error *error);
/* Frees all but the connection. */
void pg_forget(struct pg *pg);

/* The back end's functions for statements. */
bool pg_settle(struct tx *tx, struct error *error);
bool pg_send(struct tx *tx, struct sql sql, enum sql_sending sending, struct error *error);
int64_t pg_changes(struct tx *tx);
void pg_open(struct sql_query *query, struct sql sql);
bool pg_step(struct sql_query *query);
struct sql_value pg_column(struct sql_query *query, int column);
void pg_close(struct sql_query *query);

#endif
