/*
 * A backup is a SQLite file, whichever database it is of. A copy gets its name only once it is
 * whole and durable, and never takes another file's.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/utf8.h"
#include "store/backend.h"
#include <zlib.h>

/* The tables and columns are those that the SQLite side lists, in the order of their making. */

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

static bool copy_database(struct tx *from, struct tx *to, struct error *error)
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

static bool check_absent(const char *path, struct error *error)
{
    return access(path, F_OK) != 0 ||
           error_set(error, ERROR_CONFLICT, "%s exists already; move it away first", path);
}

static bool connect_to(struct location location, enum connect_mode mode, struct tx **tx,
                       struct error *error)
{
    return location.backend->connect(location.address, mode, tx, error);
}

static bool fill(struct tx *from, struct location target, struct error *error)
{
    struct tx *to = NULL;
    bool ok = connect_to(target, CONNECT_WRITER, &to, error) && copy_database(from, to, error);

    tx_disconnect(to);
    return ok;
}

static bool fill_file(struct tx *from, const char *path, struct error *error)
{
    struct tx *to = NULL;

    if (from->backend == &sqlite_backend) {
        return sql_run(from, SQL("VACUUM INTO ?1", TEXT(path)), error);
    }
    bool ok =
        sqlite_backend.connect(path, CONNECT_COPY, &to, error) && copy_database(from, to, error);
    tx_disconnect(to);
    return ok;
}

static bool write_file(struct tx *from, const char *target, struct error *error)
{
    char partial[PATH_MAX];

    if (!check_absent(target, error)) {
        return false;
    }
    (void)snprintf(partial, sizeof partial, "%s%s.XXXXXX", sqlite_path_prefix(target), target);
    int fd = mkostemp(partial, O_CLOEXEC);
    if (fd < 0) {
        return error_system(error, target);
    }
    bool ok = fill_file(from, partial, error) &&
              ((fsync(fd) == 0 && rename(partial, target) == 0) || error_system(error, target));
    close(fd);
    if (!ok) {
        unlink(partial);
    }
    return ok && folder_sync_entry(target, error);
}

bool store_backup(const char *place, const char *file, struct error *error)
{
    struct arena arena = {0};
    struct location location;
    struct tx *from = NULL;
    bool ok = locate(place, &arena, &location, error) &&
              connect_to(location, CONNECT_READER, &from, error) && write_file(from, file, error);

    tx_disconnect(from);
    arena_fini(&arena);
    return ok;
}

static bool restore_folder(struct tx *backup, const char *folder, const char *database,
                           struct arena *arena, struct error *error)
{
    /* SQLite would apply an old log to the new file. */
    const char *log = arena_printf(arena, "%s-wal", database);
    int lock = -1;
    bool ok = (log || error_no_memory(error)) && folder_claim(folder, &lock, error) &&
              check_absent(database, error) && check_absent(log, error) &&
              write_file(backup, database, error);

    if (lock >= 0) {
        close(lock);
    }
    return ok;
}

/* Rows are copied as they are, so an older release's backup is first migrated, in a copy. */
static bool fill_through_copy(struct tx *backup, struct location target, struct arena *arena,
                              struct error *error)
{
    const char *scratch = getenv("TMPDIR");
    char *folder = arena_printf(arena, "%s/fleetprof.XXXXXX", scratch ? scratch : P_tmpdir);

    if (!folder) {
        return error_no_memory(error);
    }
    if (!mkdtemp(folder)) {
        return error_system(error, folder);
    }
    const char *path = arena_printf(arena, "%s/copy", folder);
    struct tx *copy = NULL;
    bool ok = (path || error_no_memory(error)) && fill_file(backup, path, error);

    ok = ok && sqlite_backend.connect(path, CONNECT_WRITER, &copy, error);
    ok = ok && fill(copy, target, error);
    tx_disconnect(copy);
    if (path) {
        unlink(path);
    }
    rmdir(folder);
    return ok;
}

static bool restore_shared(struct tx *backup, struct location target, struct arena *arena,
                           struct error *error)
{
    int64_t version;

    if (!sql_integer(backup, SQL("PRAGMA user_version"), &version, error)) {
        return false;
    }
    return version == schema_version ? fill(backup, target, error)
                                     : fill_through_copy(backup, target, arena, error);
}

bool store_restore(const char *file, const char *place, struct error *error)
{
    struct arena arena = {0};
    const char *source = arena_printf(&arena, "%s%s", sqlite_path_prefix(file), file);
    bool shared = store_is_url(place);
    struct location location;
    struct tx *backup = NULL;

    bool ok = (source || error_no_memory(error)) && locate(place, &arena, &location, error) &&
              sqlite_backend.connect(source, CONNECT_BACKUP, &backup, error) &&
              store_check(backup, error) &&
              (shared ? restore_shared(backup, location, &arena, error)
                      : restore_folder(backup, place, location.address, &arena, error));
    tx_disconnect(backup);
    arena_fini(&arena);
    return ok;
}

bool store_move(const char *folder, const char *url, struct error *error)
{
    struct arena arena = {0};
    struct location location;
    int lock = -1;
    bool ok = locate(folder, &arena, &location, error) &&
              (access(location.address, F_OK) == 0 || error_system(error, location.address)) &&
              folder_claim(folder, &lock, error) && store_restore(location.address, url, error);

    if (lock >= 0) {
        close(lock);
    }
    arena_fini(&arena);
    return ok;
}
