/* A connection to a SQLite file. One thread at a time. */
#ifndef FLEETPROF_STORE_SQLITE_H
#define FLEETPROF_STORE_SQLITE_H

#include <sqlite3.h>

#include "store/backend.h"

struct cached_statement {
    const char *text;
    sqlite3_stmt *statement;
};

struct sqlite {
    struct tx tx;
    sqlite3 *db;
    VEC(struct cached_statement) statements;
    /* The log's size after the last commit; and at the last checkpoint, until it starts over. */
    int log_pages;
    int checkpointed_pages;
};

static inline struct sqlite *sqlite_of(struct tx *tx)
{
    return (struct sqlite *)tx;
}

/* Describes the connection's last failure. Returns false. */
bool sqlite_failed(struct tx *tx, struct error *error);

/* The back end's functions for statements. */
bool sqlite_send(struct tx *tx, struct sql sql, enum sending sending, struct error *error);
int64_t sqlite_changes(struct tx *tx);
void sqlite_open(struct query *query, struct sql sql);
bool sqlite_step(struct query *query);
struct sql_value sqlite_column(struct query *query, int column, char type);
void sqlite_close(struct query *query);

#endif
