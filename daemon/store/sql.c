/* What running a statement takes on any database: escaping its text, and checking its rows. */
#include "store/sql.h"

#include <assert.h>

#include "base/budget.h"
#include "base/utf8.h"
#include "store/backend.h"

enum {
    MAX_QUESTIONS = 2048
};

static bool escape_value(struct sql_value *value, struct arena *arena, struct error *error)
{
    struct buffer escaped = {0};

    utf8_append_printable(&escaped, (const char *)value->bytes.data);
    value->bytes = buffer_span(&escaped);
    bool ok = buffer_check(&escaped, error);
    if (ok) {
        ok = arena_keep(arena, &value->bytes, error);
    }
    buffer_fini(&escaped);
    return ok;
}

static bool needs_escaping(const struct sql_value *value)
{
    struct error ignored;
    return value->type == SQL_TEXT && !printable_check((const char *)value->bytes.data, &ignored);
}

bool sql_escape_text(struct sql *sql, struct arena *arena, struct error *error)
{
    assert(sql->count <= SQL_MAX_VALUES);
    for (int i = 0; i < sql->count; i++) {
        if (!needs_escaping(&sql->values[i])) {
            continue;
        }
        struct sql_value *copy = arena_copy(arena, sql->values, sql->count * sizeof *copy);
        if (!copy) {
            return error_no_memory(error);
        }
        if (!escape_value(&copy[i], arena, error)) {
            return false;
        }
        sql->values = copy;
    }
    return true;
}

static bool send_statement(struct tx *tx, struct sql sql, enum sql_sending sending,
                           struct error *error)
{
    struct arena arena = {0};
    bool ok = sql_escape_text(&sql, &arena, error);

    if (ok) {
        ok = tx->backend->send(tx, sql, sending, error);
    }
    arena_fini(&arena);
    return ok;
}

bool sql_run(struct tx *tx, struct sql sql, struct error *error)
{
    return send_statement(tx, sql, SEND_AND_FORGET, error);
}

bool sql_change_one(struct tx *tx, struct sql sql, struct error *error)
{
    return send_statement(tx, sql, SEND_CHANGING_ONE_ROW, error);
}

bool sql_send_ahead(struct tx *tx, struct sql sql, struct error *error)
{
    return send_statement(tx, sql, SEND_AHEAD, error);
}

int64_t sql_changes(struct tx *tx)
{
    return tx->backend->changes(tx);
}

struct sql_query sql_open(struct tx *tx, struct sql sql, struct error *error)
{
    struct sql_query query = {.tx = tx, .text = sql.text, .error = error};
    struct arena arena = {0};

    query.failed = !sql_escape_text(&sql, &arena, error);
    if (!query.failed) {
        tx->backend->open(&query, sql);
    }
    arena_fini(&arena);
    return query;
}

bool sql_close(struct sql_query *query)
{
    query->tx->backend->close(query);
    return !query->failed;
}

static bool read_column(struct sql_query *query, int number, struct sql_into into,
                        struct arena *arena)
{
    struct sql_column column = into.shape.columns[number];
    struct sql_value value = query->tx->backend->column(query, number);
    void *member = (char *)into.row + column.offset;
    bool blob_as_text = arena && value.type == SQL_BLOB && column.type == SQL_TEXT;

    if (query->failed) {
        return false;
    }
    if (!value.is_null && value.type != column.type && !blob_as_text) {
        return error_set(query->error, ERROR_STORAGE,
                         "database: column %d of \"%.80s\" has another type than its member",
                         number + 1, query->text);
    }
    if (column.type == SQL_INTEGER) {
        *(int64_t *)member = value.integer;
        return true;
    }
    if (arena && !arena_keep(arena, &value.bytes, query->error)) {
        return false;
    }
    if (column.type == SQL_TEXT) {
        *(const char **)member = (const char *)value.bytes.data;
    } else {
        *(struct span *)member = value.bytes;
    }
    return true;
}

bool sql_next(struct sql_query *query, struct sql_into into, struct arena *arena)
{
    /* Before the step, so that the mistake shows even if there are no rows. */
    if (!query->failed && query->columns != into.shape.count) {
        error_format(query->error, ERROR_STORAGE, "database: \"%.80s\" gives %d columns, not %d",
                     query->text, query->columns, into.shape.count);
        query->failed = true;
    }
    if (!query->failed) {
        query->failed = !budget_check(query->error);
    }
    if (query->failed || !query->tx->backend->step(query)) {
        return false;
    }
    for (int i = 0; i < into.shape.count && !query->failed; i++) {
        query->failed = !read_column(query, i, into, arena);
    }
    return !query->failed;
}

bool sql_row(struct tx *tx, struct sql sql, struct sql_into into, struct arena *arena,
             struct error *error)
{
    struct sql_query query = sql_open(tx, sql, error);

    for (int i = 0; i < into.shape.count; i++) {
        assert(arena || into.shape.columns[i].type == SQL_INTEGER);
    }
    memset(into.row, 0, into.shape.size);
    sql_next(&query, into, arena);
    return sql_close(&query);
}

bool sql_integer(struct tx *tx, struct sql sql, int64_t *value, struct error *error)
{
    return sql_row(tx, sql, INTO_VALUE(value), NULL, error);
}

bool sql_exists(struct tx *tx, struct sql sql, bool *found, struct error *error)
{
    int64_t one = 0;
    bool ok = sql_integer(tx, sql, &one, error);

    *found = one != 0;
    return ok;
}

static bool gather_rows(struct sql_query *query, struct sql_shape shape, struct arena *arena,
                        struct buffer *rows)
{
    for (;;) {
        uint8_t *row = buffer_reserve(rows, shape.size);
        if (!row) {
            return error_no_memory(query->error);
        }
        memset(row, 0, shape.size);
        if (!sql_next(query, (struct sql_into){row, shape}, arena)) {
            return !query->failed;
        }
        rows->size += shape.size;
    }
}

bool sql_rows(struct tx *tx, struct sql sql, struct sql_into_list into, struct arena *arena,
              struct error *error)
{
    struct sql_query query = sql_open(tx, sql, error);
    struct buffer rows = {0};
    void *kept = NULL;

    if (!query.failed) {
        query.failed = !gather_rows(&query, into.shape, arena, &rows);
    }
    if (sql_close(&query)) {
        kept = arena_copy(arena, rows.data, rows.size);
        if (!kept) {
            (void)error_no_memory(error);
        }
    }
    memcpy(into.address_of_pointer, &kept, sizeof kept);
    *into.count = kept ? rows.size / into.shape.size : 0;
    buffer_fini(&rows);
    return kept != NULL;
}

static bool ask(struct tx *tx, struct sql sql, struct sql_question question, struct sql_shape shape,
                struct error *error)
{
    /* Each answer that waits takes some kilobytes, however small it is. */
    if (tx->asked.count == MAX_QUESTIONS && !sql_await(tx, error)) {
        return false;
    }
    /* The caller's own columns last only until the end of its block. */
    memcpy(question.columns, shape.columns, shape.count * sizeof *shape.columns);
    question.text = sql.text;
    if (!vec_push(&tx->asked, question)) {
        return error_no_memory(error);
    }
    return sql_send_ahead(tx, sql, error);
}

bool sql_ask(struct tx *tx, struct sql sql, struct sql_into into, struct arena *arena,
             struct error *error)
{
    if (!tx->backend->is_server) {
        return sql_row(tx, sql, into, arena, error);
    }
    return ask(tx, sql, (struct sql_question){.row = into, .arena = arena}, into.shape, error);
}

bool sql_ask_rows(struct tx *tx, struct sql sql, struct sql_into_list into, struct arena *arena,
                  struct error *error)
{
    if (!tx->backend->is_server) {
        return sql_rows(tx, sql, into, arena, error);
    }
    return ask(tx, sql, (struct sql_question){.list = into, .arena = arena}, into.shape, error);
}

static bool read_answer(struct tx *tx, struct sql_question *question, struct error *error)
{
    struct sql sent = {.text = question->text};

    question->row.shape.columns = question->columns;
    question->list.shape.columns = question->columns;
    if (question->row.row) {
        return sql_row(tx, sent, question->row, question->arena, error);
    }
    return sql_rows(tx, sent, question->list, question->arena, error);
}

bool sql_await(struct tx *tx, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < tx->asked.count; i++) {
        ok = read_answer(tx, &tx->asked.at[i], error);
    }
    tx->asked.count = 0;
    return ok;
}
