/* A connection to a SQLite file. One thread at a time. */
#ifndef FLEETPROF_STORE_SQLITE_H
#define FLEETPROF_STORE_SQLITE_H

#include <sqlite3.h>

#include "store/backend.h"

struct sqlite_statement {
    const char *text;
    sqlite3_stmt *prepared;
    int values;                  /* how many it takes; -1 if they are not $1 up to $n */
    int indexes[SQL_MAX_VALUES]; /* SQLite's own number for each */
    bool deletes_bulk;
};

struct sqlite {
    struct tx tx;
    sqlite3 *db;
    VEC(struct sqlite_statement) statements;
    /* The log's size after the last commit; and at the last checkpoint, until it starts over. */
    int log_pages;
    int checkpointed_pages;
    bool zeroes_freed_pages;
    bool shrinks_at_commit;
};

static inline struct sqlite *sqlite_of(struct tx *tx)
{
    return (struct sqlite *)tx;
}

#endif
