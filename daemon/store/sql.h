/*
 * How the store's files run their statements, which every database must understand. Values are
 * always bound, as ?1, ?2 and so on.
 *
 * A shape has a letter for each column: i for int64_t, t for text and b for a span. The row's
 * struct starts with fields of those types, in that order. NULL reads as 0 or as empty.
 */
#ifndef FLEETPROF_STORE_SQL_H
#define FLEETPROF_STORE_SQL_H

#include "store/store.h"

enum {
    SQL_MAX_VALUES = 16,
    SQL_AHEAD = 512 /* queries at a time, which bounds the rows that wait in memory */
};

struct sql_value {
    char type; /* as in a shape; 0 ends a list */
    bool is_null;
    int64_t integer;
    struct span bytes; /* text has a NUL after it */
};

struct sql {
    const char *text; /* a literal, since statements are cached by its address */
    const struct sql_value *values;
};

/* clang-format off */
#define INT(value) {.type = 'i', .integer = (int64_t)(value)}
#define TEXT(value) {.type = 't', .bytes = span_of_text(value)}
#define BLOB(value) {.type = 'b', .bytes = (value)}
#define SQL(...) SQL_ENDED(__VA_ARGS__, {0})
#define SQL_ENDED(text, ...) ((struct sql){(text), (const struct sql_value[]){__VA_ARGS__}})
/* clang-format on */

/*
 * Whether the column contains ?1, in any ASCII case. LIKE would see wildcards in it. The empty
 * piece of the column lends ?1 its collation, by which PostgreSQL would otherwise fold more
 * letters.
 */
#define SQL_CONTAINS_FIRST(column)                                                                 \
    "(?1 = '' OR replace(lower(" column "), lower(substr(" column ", 1, 0) || ?1), '')"            \
    " <> lower(" column "))"

/* A running statement. A failure ends its rows, and shows in sql_close(). */
struct query {
    struct tx *tx;
    void *statement;
    int row;
    struct error *error;
    bool failed;
};

struct query sql_open(struct tx *tx, struct sql sql, struct error *error);
/*
 * Sends a query early, to spare a server's round trip for each of many. Those sent must be the next
 * to be opened, in their order and with the very same text.
 */
bool sql_send_ahead(struct tx *tx, struct sql sql, struct error *error);
/* False after the last row. Columns last until the next call. */
bool sql_step(struct query *query);
struct sql_value sql_column(struct query *query, int column, char type);
bool sql_close(struct query *query);
/* How many rows the last statement inserted, updated or deleted. */
int64_t sql_changes(struct tx *tx);

/* Steps, and fills `row`. Text and bytes are copied if there is an arena. */
bool sql_next(struct query *query, const char *shape, void *row, struct arena *arena);

/* These two need not wait. A later statement, or else the transaction, then reports a failure. */
bool sql_run(struct tx *tx, struct sql sql, struct error *error);
/* For a statement that changes one row, unless another writer came first. */
bool sql_change_one(struct tx *tx, struct sql sql, struct error *error);
#define sql_lost_race(error) error_format((error), ERROR_CONFLICT, "another writer came first")

/* These two leave zeros if there is no row. */
bool sql_integer(struct tx *tx, struct sql sql, int64_t *value, struct error *error);
#define sql_row(tx, sql, shape, arena, row, error)                                                 \
    (memset((row), 0, sizeof *(row)), sql_first_row((tx), (sql), (shape), (arena), (row), (error)))
/* Fills a struct made by ROWS_OF(). */
#define sql_rows(tx, sql, shape, arena, rows, error)                                               \
    sql_all_rows((tx), (sql), (shape), (arena), &(rows)->at, &(rows)->count, sizeof *(rows)->at,   \
                 (error))

bool sql_first_row(struct tx *tx, struct sql sql, const char *shape, struct arena *arena, void *row,
                   struct error *error);
bool sql_all_rows(struct tx *tx, struct sql sql, const char *shape, struct arena *arena,
                  void *address_of_pointer, size_t *count, size_t row_size, struct error *error);

/* The id of a sample or a tally: its member's or stream's, and then its slot. */
static inline int64_t slot_id(int64_t owner, int64_t slot)
{
    return (owner << SLOT_BITS) + slot;
}

/* Three values: the owner's first id, and where the shard's ids start and end. */
#define SHARD_RANGE(owner, shard)                                                                  \
    INT(slot_id((owner), 0)),                                                                      \
        INT(slot_id((owner), (shard) == ALL_SHARDS ? 0 : (shard)*SHARD_SLOTS)),                    \
        INT(slot_id((owner), (shard) == ALL_SHARDS ? SLOT_LIMIT : ((shard) + 1) * SHARD_SLOTS))

/* Visits the rows of a query whose columns are those of a struct blob_row, and closes it. */
bool sql_visit_blobs(struct query *query, blob_visitor *visit, void *context);
bool each_sample_in(struct tx *tx, int64_t member, int64_t shard, blob_visitor *visit,
                    void *context, struct error *error);

#endif
