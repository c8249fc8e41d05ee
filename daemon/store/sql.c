#include "store/sql.h"

#include <stdalign.h>

#include "base/nearest.h"
#include "store/backend.h"
#include "store/internal.h"

struct query sql_open(struct tx *tx, struct sql sql, struct error *error)
{
    struct query query = {.tx = tx, .error = error};

    tx->backend->open(&query, sql);
    return query;
}

bool sql_step(struct query *query)
{
    return !query->failed && query->tx->backend->step(query);
}

struct sql_value sql_column(struct query *query, int column, char type)
{
    return query->tx->backend->column(query, column, type);
}

bool sql_close(struct query *query)
{
    query->tx->backend->close(query);
    return !query->failed;
}

int64_t sql_changes(struct tx *tx)
{
    return tx->backend->changes(tx);
}

bool sql_send_ahead(struct tx *tx, struct sql sql, struct error *error)
{
    return tx->backend->send(tx, sql, SEND_AHEAD, error);
}

bool sql_change_one(struct tx *tx, struct sql sql, struct error *error)
{
    return tx->backend->send(tx, sql, SEND_CHANGING_ONE_ROW, error);
}

/* Copies a value to its place after `offset` in a struct, and returns where that ends. */
static size_t put_field(void *row, size_t offset, const void *value, size_t size, size_t alignment)
{
    offset = (offset + alignment - 1) / alignment * alignment;
    memcpy((char *)row + offset, value, size);
    return offset + size;
}

#define PUT_FIELD(row, offset, value, type)                                                        \
    put_field((row), (offset), &(value), sizeof(type), alignof(type))

bool sql_next(struct query *query, const char *shape, void *row, struct arena *arena)
{
    size_t offset = 0;

    if (!sql_step(query)) {
        return false;
    }
    for (int column = 0; shape[column] && !query->failed; column++) {
        struct sql_value value = sql_column(query, column, shape[column]);
        if (value.type != 'i' && arena && !arena_keep(arena, &value.bytes, query->error)) {
            query->failed = true;
        } else if (value.type == 'i') {
            offset = PUT_FIELD(row, offset, value.integer, int64_t);
        } else if (value.type == 't') {
            offset = PUT_FIELD(row, offset, value.bytes.data, const char *);
        } else {
            offset = PUT_FIELD(row, offset, value.bytes, struct span);
        }
    }
    return !query->failed;
}

bool sql_run(struct tx *tx, struct sql sql, struct error *error)
{
    return tx->backend->send(tx, sql, SEND_AND_FORGET, error);
}

bool sql_first_row(struct tx *tx, struct sql sql, const char *shape, struct arena *arena, void *row,
                   struct error *error)
{
    struct query query = sql_open(tx, sql, error);
    sql_next(&query, shape, row, arena);
    return sql_close(&query);
}

bool sql_integer(struct tx *tx, struct sql sql, int64_t *value, struct error *error)
{
    return sql_row(tx, sql, "i", NULL, value, error);
}

bool sql_all_rows(struct tx *tx, struct sql sql, const char *shape, struct arena *arena,
                  void *address_of_pointer, size_t *count, size_t row_size, struct error *error)
{
    struct query query = sql_open(tx, sql, error);
    struct buffer rows = {0};

    for (uint8_t *row; (row = buffer_reserve(&rows, row_size)); rows.size += row_size) {
        memset(row, 0, row_size);
        if (!sql_next(&query, shape, row, arena)) {
            break;
        }
    }
    bool ok = sql_close(&query) && buffer_check(&rows, error);
    void *kept = ok ? arena_copy(arena, rows.data, rows.size) : NULL;
    memcpy(address_of_pointer, &kept, sizeof kept);
    *count = kept ? rows.size / row_size : 0;
    buffer_fini(&rows);
    return ok && (kept || error_no_memory(error));
}

bool sql_visit_blobs(struct query *query, blob_visitor *visit, void *context)
{
    struct blob_row row;
    bool ok = true;

    while (ok && sql_next(query, "iiib", &row, NULL)) {
        ok = visit(context, &row, query->error);
    }
    return sql_close(query) && ok;
}

bool no_such_name(struct tx *tx, const char *what, const char *name, struct sql names,
                  const char *advice, struct error *error)
{
    struct query query = sql_open(tx, names, error);
    struct nearest nearest;
    const char *other;

    nearest_init(&nearest, name);
    while (sql_next(&query, "t", (void *)&other, NULL)) {
        nearest_offer(&nearest, other);
    }
    if (!sql_close(&query)) {
        return false;
    }
    error_format(error, ERROR_NOT_FOUND, "there is no %s \"%s\"%s%s", what, name,
                 nearest.count ? "" : "; ", nearest.count ? "" : advice);
    return nearest_suggest(&nearest, error);
}
