/*
 * How the store's files run statements. A statement is written once, in SQL that both databases
 * understand, and reaches them unchanged. A query belongs to its transaction's thread.
 *
 *     sql_row(tx, SQL("SELECT id, name FROM builds WHERE id = $1", INT(id)),
 *             INTO(&build, id, name), arena, error)
 *
 * Values are always bound, as $1, $2 and so on. INTO() names a member of a struct for each column.
 * A member that is not an int64_t, a `const char *` or a span does not compile. A statement fails
 * with ERROR_STORAGE if it takes another number of values, gives another number of columns, or
 * gives a value of another type than its member's. NULL reads as 0 or as empty.
 */
#ifndef FLEETPROF_STORE_SQL_H
#define FLEETPROF_STORE_SQL_H

#include "store/store.h"

enum {
    SQL_MAX_VALUES = 16,
    SQL_MAX_COLUMNS = 13,
    SQL_AHEAD = 512 /* queries sent ahead at a time, which bounds the rows that wait in memory */
};

/* Each is the first letter of the type's name in the schema. */
enum sql_type {
    SQL_OTHER = '?',
    SQL_INTEGER = 'i',
    SQL_TEXT = 't',
    SQL_BLOB = 'b'
};

struct sql_value {
    enum sql_type type;
    bool is_null;
    int64_t integer;
    struct span bytes; /* text has a NUL after it */
};

struct sql {
    const char *text; /* statements are cached by this address, so it must outlive the connection */
    const struct sql_value *values;
    int count;
};

struct sql_column {
    enum sql_type type;
    size_t offset; /* of its member */
};

struct sql_shape {
    size_t size; /* of the row's struct */
    int count;
    const struct sql_column *columns;
};

struct sql_into {
    void *row;
    struct sql_shape shape;
};

struct sql_into_list {
    void *address_of_pointer;
    size_t *count;
    struct sql_shape shape;
};

/* A query whose answer has yet to be read. Only one of `row` and `list` has a destination. */
struct sql_question {
    const char *text;
    struct sql_into row;
    struct sql_into_list list;
    struct sql_column columns[SQL_MAX_COLUMNS]; /* of that one's shape */
    struct arena *arena;
};

/*
 * Ends a SELECT, to lock its rows on PostgreSQL. SQLite has one writer and no such clause. It does
 * not nest comments as PostgreSQL does, so to it the line ends at the dashes.
 */
#define LOCKED_FOR(mode) " /* /* */ -- */ FOR " mode "\n"

/* clang-format off */
#define SQL(...) SQL_ENDED(__VA_ARGS__, {0})
#define INT(value) {.type = SQL_INTEGER, .integer = (int64_t)+(value)} /* + refuses a pointer */
#define TEXT(value) {.type = SQL_TEXT, .bytes = span_of_text(value)}
#define BLOB(value) {.type = SQL_BLOB, .bytes = (value)}

/* A row goes into these members of *row, or into a single variable. */
#define INTO(row, ...) ((struct sql_into){(row), SQL_SHAPE(row, __VA_ARGS__)})
#define INTO_VALUE(value) ((struct sql_into){(value), SQL_VALUE_SHAPE(value)})
/* The same for all rows, and a list that ROWS_OF() declared. */
#define INTO_LIST(list, ...) \
    ((struct sql_into_list){&(list)->at, &(list)->count, SQL_SHAPE((list)->at, __VA_ARGS__)})
#define INTO_VALUE_LIST(list) \
    ((struct sql_into_list){&(list)->at, &(list)->count, SQL_VALUE_SHAPE((list)->at)})

/* The macros below only serve those above. C has no empty arrays, so values end in a spare one. */
#define SQL_ENDED(text, ...) ((struct sql){(text), (const struct sql_value[]){__VA_ARGS__}, \
                                           COUNT_OF(((struct sql_value[]){__VA_ARGS__})) - 1})
#define SQL_TYPE_AT(address) \
    _Generic((address), int64_t *: SQL_INTEGER, const char **: SQL_TEXT, struct span *: SQL_BLOB)
#define SQL_VALUE_SHAPE(value) \
    {sizeof *(value), 1, (const struct sql_column[]){{SQL_TYPE_AT(value), 0}}}
#define SQL_SHAPE(row, ...) \
    SQL_SHAPE_OF(SQL_COUNT(__VA_ARGS__, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0), row, __VA_ARGS__)
#define SQL_COUNT(a, b, c, d, e, f, g, h, i, j, k, l, m, n, count, ...) count
#define SQL_SHAPE_OF(count, row, ...) \
    {sizeof *(row), count, (const struct sql_column[]){SQL_COLUMNS(count)(row, __VA_ARGS__)}}
#define SQL_COLUMNS(count) SQL_##count
#define SQL_1(row, member) {SQL_TYPE_AT(&(row)->member), offsetof(__typeof__(*(row)), member)}
#define SQL_2(row, member, ...) SQL_1(row, member), SQL_1(row, __VA_ARGS__)
#define SQL_3(row, member, ...) SQL_1(row, member), SQL_2(row, __VA_ARGS__)
#define SQL_4(row, member, ...) SQL_1(row, member), SQL_3(row, __VA_ARGS__)
#define SQL_5(row, member, ...) SQL_1(row, member), SQL_4(row, __VA_ARGS__)
#define SQL_6(row, member, ...) SQL_1(row, member), SQL_5(row, __VA_ARGS__)
#define SQL_7(row, member, ...) SQL_1(row, member), SQL_6(row, __VA_ARGS__)
#define SQL_8(row, member, ...) SQL_1(row, member), SQL_7(row, __VA_ARGS__)
#define SQL_9(row, member, ...) SQL_1(row, member), SQL_8(row, __VA_ARGS__)
#define SQL_10(row, member, ...) SQL_1(row, member), SQL_9(row, __VA_ARGS__)
#define SQL_11(row, member, ...) SQL_1(row, member), SQL_10(row, __VA_ARGS__)
#define SQL_12(row, member, ...) SQL_1(row, member), SQL_11(row, __VA_ARGS__)
#define SQL_13(row, member, ...) SQL_1(row, member), SQL_12(row, __VA_ARGS__)
#define SQL_14(row, member, ...) SQL_1(row, member), SQL_13(row, __VA_ARGS__)
/* clang-format on */

/* Statements without rows */

/* These two need not wait. A later statement, or else the transaction, then reports a failure. */
bool sql_run(struct tx *tx, struct sql sql, struct error *error);
/* Fails with ERROR_CONFLICT unless the statement changes exactly one row. */
bool sql_change_one(struct tx *tx, struct sql sql, struct error *error);
/* How many rows the last statement inserted, updated or deleted. */
int64_t sql_changes(struct tx *tx);

/* Whole answers. Text and bytes are copied into the arena; only integers need none. */

/* These two read the first row, and leave zeros if there is none. */
bool sql_row(struct tx *tx, struct sql sql, struct sql_into into, struct arena *arena,
             struct error *error);
bool sql_integer(struct tx *tx, struct sql sql, int64_t *value, struct error *error);
/* Whether a "SELECT 1" finds a row. */
bool sql_exists(struct tx *tx, struct sql sql, bool *found, struct error *error);
/* Members without a column are zero. */
bool sql_rows(struct tx *tx, struct sql sql, struct sql_into_list into, struct arena *arena,
              struct error *error);

/*
 * Answers that can wait. These are as sql_row() and sql_rows(), but the answer is only sure to be
 * there after sql_await(), which takes one round trip for a few thousand. Open no other query
 * before that.
 */
bool sql_ask(struct tx *tx, struct sql sql, struct sql_into into, struct arena *arena,
             struct error *error);
bool sql_ask_rows(struct tx *tx, struct sql sql, struct sql_into_list into, struct arena *arena,
                  struct error *error);
bool sql_await(struct tx *tx, struct error *error);

/* One row at a time */

/* A failure ends the rows, and shows in sql_close(). The caller may set `failed` as well. */
struct sql_query {
    struct tx *tx;
    const char *text;
    void *statement;
    int columns;
    int row;
    struct error *error;
    bool failed;
};

struct sql_query sql_open(struct tx *tx, struct sql sql, struct error *error);
/*
 * Returns false after the last row. Without an arena, text and bytes last until the next call.
 * With one, a BLOB may also go into text, since its copy ends in a NUL.
 */
bool sql_next(struct sql_query *query, struct sql_into into, struct arena *arena);
bool sql_close(struct sql_query *query);
/*
 * Sends a query early, to spare a server's round trip for each of many. Those sent must be the next
 * to be opened, in their order and with text at the same address.
 */
bool sql_send_ahead(struct tx *tx, struct sql sql, struct error *error);

/*
 * Gives text values the form that is stored; see store.h. Every function above does this itself.
 * Values that change are copied into the arena.
 */
bool sql_escape_text(struct sql *sql, struct arena *arena, struct error *error);

#endif
