/* The tables and columns are those that the SQLite side lists, in the order of their making. */
#include "store/copy.h"

#include <zlib.h>

#include "base/utf8.h"

struct table {
    const char *name;
    int64_t counts_ids;
    const char *columns;
    const char *shape;
    const char *marks; /* "?1,?2" */
};
ROWS_OF(tables, struct table);

/* Of a table's rows, in any order. */
struct summary {
    int64_t rows;
    uint64_t sum;
};

struct scan {
    const struct table *table;
    struct tx *from;
    struct tx *to; /* NULL only to read */
    struct arena *arena;
    const char *insert;
    struct buffer text;
    struct summary summary;
};

static bool take_row(struct scan *scan, struct query *query)
{
    struct sql_value values[SQL_MAX_VALUES + 1] = {0};
    uLong crc = 0;

    for (int i = 0; scan->table->shape[i]; i++) {
        struct sql_value value = values[i] = sql_column(query, i, scan->table->shape[i]);
        if (value.type == 't') { /* as PostgreSQL would store it */
            scan->text.size = 0;
            utf8_append_printable(&scan->text, (const char *)value.bytes.data);
            value.bytes = buffer_span(&scan->text);
        }
        int64_t head[] = {value.is_null,
                          value.type == 'i' ? value.integer : (int64_t)value.bytes.size};
        crc = crc32_z(crc, (const Bytef *)head, sizeof head);
        crc = value.type != 'i' && value.bytes.size
                  ? crc32_z(crc, value.bytes.data, value.bytes.size)
                  : crc;
    }
    scan->summary.rows++;
    scan->summary.sum += crc;
    return !query->failed && buffer_check(&scan->text, query->error) &&
           (!scan->to || sql_run(scan->to, (struct sql){scan->insert, values}, query->error));
}

static bool take_rows(struct scan *scan, const char *select, struct error *error)
{
    struct query query = sql_open(scan->from, SQL(select), error);
    bool ok = true;

    while (ok && sql_step(&query)) {
        ok = take_row(scan, &query);
    }
    return sql_close(&query) && ok;
}

static bool scan_table(struct scan *scan, struct error *error)
{
    const struct table *table = scan->table;
    struct arena *arena = scan->arena;
    const char *select = arena_printf(arena, "SELECT %s FROM %s", table->columns, table->name);
    const char *declare =
        select ? arena_printf(arena, "DECLARE all_%s CURSOR FOR %s", table->name, select) : NULL;
    const char *fetch = arena_printf(arena, "FETCH 32 FROM all_%s", table->name);

    scan->insert = arena_printf(arena, "INSERT INTO %s (%s) VALUES (%s)", table->name,
                                table->columns, table->marks);
    bool ok = (declare && fetch && scan->insert) || error_no_memory(error);
    if (ok && scan->from->backend->needs_cursors) {
        ok = sql_run(scan->from, SQL(declare), error);
        for (int64_t before = -1; ok && before < scan->summary.rows;) {
            before = scan->summary.rows;
            ok = take_rows(scan, fetch, error);
        }
    } else if (ok) {
        ok = take_rows(scan, select, error);
    }
    buffer_fini(&scan->text);
    return ok;
}

static bool check_empty(struct tx *tx, const struct table *table, struct arena *arena,
                        struct error *error)
{
    const char *probe = arena_printf(arena, "SELECT 1 FROM %s LIMIT 1", table->name);
    int64_t any;

    return (probe || error_no_memory(error)) && sql_integer(tx, SQL(probe), &any, error) &&
           (!any ||
            error_set(error, ERROR_CONFLICT,
                      "the database to fill has data already, in its table %s", table->name));
}

/* An id is never given out twice, even after its row is gone. */
static bool copy_last_id(struct tx *from, struct tx *to, const struct table *table,
                         struct error *error)
{
    int64_t last = 0;

    return (!table->counts_ids ||
            sql_integer(from, SQL(from->backend->get_last_id, TEXT(table->name)), &last, error)) &&
           (!last ||
            sql_run(to, SQL(to->backend->set_last_id, TEXT(table->name), INT(last)), error));
}

static bool copy_table(struct tx *from, struct tx *to, const struct table *table,
                       struct arena *arena, struct error *error)
{
    struct scan copied = {.table = table, .from = from, .to = to, .arena = arena};
    struct scan read_back = {.table = table, .from = to, .arena = arena};

    return copy_last_id(from, to, table, error) && scan_table(&copied, error) &&
           scan_table(&read_back, error) &&
           ((copied.summary.rows == read_back.summary.rows &&
             copied.summary.sum == read_back.summary.sum) ||
            error_set(error, ERROR_CORRUPT, "the copy of the table %s differs from it",
                      table->name));
}

bool copy_database(struct tx *from, struct tx *to, struct error *error)
{
    struct arena arena = {0};
    struct tables tables = {0};
    bool ok = from->backend->begin(from, false, error) && to->backend->begin(to, true, error) &&
              sql_rows(from->backend == &sqlite_backend ? from : to,
                       SQL("SELECT t.name, t.sql LIKE '%AUTOINCREMENT%', group_concat(c.name),"
                           " group_concat(lower(substr(c.type, 1, 1)), ''),"
                           " group_concat('?' || (c.cid + 1))"
                           " FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"
                           " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"
                           " GROUP BY t.rowid ORDER BY t.rowid"),
                       "tittt", &arena, &tables, error);

    for (size_t i = 0; ok && i < tables.count; i++) {
        ok = check_empty(to, &tables.at[i], &arena, error);
    }
    for (size_t i = 0; ok && i < tables.count; i++) {
        ok = copy_table(from, to, &tables.at[i], &arena, error);
    }
    ok = ok && tx_commit(to, error);
    arena_fini(&arena);
    return ok;
}
