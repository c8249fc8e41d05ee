/*
 * Backs up, restores and moves a database. A backup is a SQLite file, whichever database it is of.
 *
 * SQLite copies its own files. To or from PostgreSQL the rows are copied one by one, and read back
 * before the commit. A new file gets its name only once it is whole and durable, and never takes
 * another file's. So a failure leaves the target as it was.
 */
#include <assert.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "store/backend.h"

struct copied_table {
    const char *name;
    int64_t counts_ids;
    const char *columns; /* "id,name" */
    const char *types;   /* an enum sql_type for each */
    const char *marks;   /* "$1,$2" */
};
ROWS_OF(copied_tables, struct copied_table);

/* One pass over a table's rows. */
struct table_scan {
    const struct copied_table *table;
    struct tx *from;
    struct tx *to; /* NULL only to read */
    struct arena *arena;
    const char *insert;
    int64_t rows;
    uint64_t sum; /* of the rows' checksums, so their order does not count */
};

static uLong checksum_row(struct sql row)
{
    uLong crc = 0;

    for (int i = 0; i < row.count; i++) {
        struct sql_value value = row.values[i];
        int64_t head[] = {value.is_null, value.integer, (int64_t)value.bytes.size};
        crc = crc32_z(crc, (const Bytef *)head, sizeof head);
        crc = crc32_z(crc, value.bytes.data, value.bytes.size);
    }
    return crc;
}

static bool take_row(struct table_scan *scan, struct sql_query *query)
{
    struct sql_value values[SQL_MAX_VALUES];
    struct sql row = {scan->insert, values, (int)strlen(scan->table->types)};

    for (int i = 0; i < row.count; i++) {
        values[i] = scan->from->backend->column(query, i);
        values[i].type = (enum sql_type)scan->table->types[i]; /* a NULL may come without one */
    }
    /* An older release's SQLite file may hold text that is not escaped yet. */
    if (query->failed || !sql_escape_text(&row, scan->arena, query->error)) {
        return false;
    }
    scan->rows++;
    scan->sum += checksum_row(row);
    return !scan->to || sql_run(scan->to, row, query->error);
}

static bool take_rows(struct table_scan *scan, const char *select, struct error *error)
{
    struct sql_query query = sql_open(scan->from, SQL(select), error);

    while (!query.failed && scan->from->backend->step(&query)) {
        query.failed = !take_row(scan, &query);
    }
    return sql_close(&query);
}

static bool scan_table(struct table_scan *scan, struct error *error)
{
    const char *name = scan->table->name;
    const char *columns = scan->table->columns;
    const char *select = arena_printf(scan->arena, "SELECT %s FROM %s", columns, name);

    scan->insert = arena_printf(scan->arena, "INSERT INTO %s (%s) VALUES (%s)", name, columns,
                                scan->table->marks);
    if (!select || !scan->insert) {
        return error_no_memory(error);
    }
    if (!scan->from->backend->is_server) {
        return take_rows(scan, select, error);
    }
    const char *declare = arena_printf(scan->arena, "DECLARE all_%s CURSOR FOR %s", name, select);
    const char *fetch = arena_printf(scan->arena, "FETCH 32 FROM all_%s", name);
    if (!declare || !fetch) {
        return error_no_memory(error);
    }
    bool ok = sql_run(scan->from, SQL(declare), error);
    for (int64_t before = -1; ok && before < scan->rows;) {
        before = scan->rows;
        ok = take_rows(scan, fetch, error);
    }
    return ok;
}

static bool check_fillable(struct tx *tx, const struct copied_table *table, struct arena *arena,
                           struct error *error)
{
    const char *probe = arena_printf(arena, "SELECT 1 FROM %s LIMIT 1", table->name);
    bool has_rows;

    if (!probe) {
        return error_no_memory(error);
    }
    if (strlen(table->types) > SQL_MAX_VALUES) {
        return error_set(error, ERROR_CORRUPT, "the table %s has too many columns", table->name);
    }
    if (!sql_exists(tx, SQL(probe), &has_rows, error)) {
        return false;
    }
    if (has_rows) {
        return error_set(error, ERROR_CONFLICT,
                         "the database to fill has data already, in its table %s", table->name);
    }
    return true;
}

/* An id is never given out twice, even after its row is gone. */
static bool copy_last_id(struct tx *from, struct tx *to, const char *table, struct error *error)
{
    int64_t last;

    if (!sql_integer(from, SQL(from->backend->get_last_id, TEXT(table)), &last, error)) {
        return false;
    }
    return last == 0 || sql_run(to, SQL(to->backend->set_last_id, TEXT(table), INT(last)), error);
}

static bool copy_table(struct tx *from, struct tx *to, const struct copied_table *table,
                       struct arena *arena, struct error *error)
{
    struct table_scan copied = {.table = table, .from = from, .to = to, .arena = arena};
    struct table_scan read_back = {.table = table, .from = to, .arena = arena};

    if (table->counts_ids && !copy_last_id(from, to, table->name, error)) {
        return false;
    }
    if (!scan_table(&copied, error)) {
        return false;
    }
    if (!scan_table(&read_back, error)) {
        return false;
    }
    if (copied.rows != read_back.rows || copied.sum != read_back.sum) {
        return error_set(error, ERROR_CORRUPT, "the copy of the table %s differs from it",
                         table->name);
    }
    return true;
}

/* A daemon that has merely run on the target has filled these, and they are nobody's data. */
static bool clear_upkeep(struct tx *tx, struct error *error)
{
    if (!sql_run(tx, SQL("DELETE FROM uptime"), error)) {
        return false;
    }
    return sql_run(tx, SQL("DELETE FROM expiries"), error);
}

static bool copy_tables(struct tx *from, struct tx *to, struct arena *arena, struct error *error)
{
    struct tx *sqlite = from->backend == &sqlite_backend ? from : to;
    struct copied_tables tables;

    assert(sqlite->backend == &sqlite_backend);
    if (!from->backend->begin(from, SCOPE_READ, error)) {
        return false;
    }
    if (!to->backend->begin(to, SCOPE_ALONE, error)) {
        return false;
    }
    if (!clear_upkeep(to, error)) {
        return false;
    }
    /* In the order of their making, so that each row comes after those that it refers to. */
    if (!sql_rows(sqlite,
                  SQL("SELECT t.name, t.sql LIKE '%AUTOINCREMENT%', group_concat(c.name),"
                      " group_concat(lower(substr(c.type, 1, 1)), ''),"
                      " group_concat('$' || (c.cid + 1))"
                      " FROM sqlite_schema AS t, pragma_table_info(t.name) AS c"
                      " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"
                      " GROUP BY t.rowid ORDER BY t.rowid"),
                  INTO_LIST(&tables, name, counts_ids, columns, types, marks), arena, error)) {
        return false;
    }
    for (size_t i = 0; i < tables.count; i++) {
        if (!check_fillable(to, &tables.at[i], arena, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < tables.count; i++) {
        if (!copy_table(from, to, &tables.at[i], arena, error)) {
            return false;
        }
    }
    return tx_commit(to, error);
}

/* Afterwards `from` is only good for disconnecting, since its cached statements' text is gone. */
static bool copy_rows(struct tx *from, struct database_location target, enum connect_mode mode,
                      struct error *error)
{
    struct arena arena = {0};
    struct tx *to;

    if (!target.backend->connect(target.address, mode, &to, error)) {
        return false;
    }
    bool ok = copy_tables(from, to, &arena, error);
    tx_disconnect(to);
    arena_fini(&arena);
    return ok;
}

static bool fill_file(struct tx *from, const char *path, struct error *error)
{
    if (from->backend == &sqlite_backend) {
        /* A path may have any bytes, and text would be escaped. */
        return sql_run(from, SQL("VACUUM INTO CAST($1 AS TEXT)", BLOB(span_of_text(path))), error);
    }
    return copy_rows(from, (struct database_location){&sqlite_backend, path}, CONNECT_COPY, error);
}

static bool check_absent(const char *path, struct error *error)
{
    if (access(path, F_OK) == 0) {
        return error_set(error, ERROR_CONFLICT, "%s exists already; move it away first", path);
    }
    return true;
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
    bool ok = fill_file(from, partial, error);
    if (ok && (fsync(fd) != 0 || rename(partial, target) != 0)) {
        ok = error_system(error, target);
    }
    close(fd);
    if (!ok) {
        unlink(partial);
        return false;
    }
    return folder_sync_entry(target, error);
}

bool store_backup(const char *place, const char *file, struct error *error)
{
    struct arena arena = {0};
    struct database_location source;
    struct tx *from = NULL;
    bool ok = database_locate(place, &arena, &source, error);

    if (ok) {
        ok = source.backend->connect(source.address, CONNECT_READER, &from, error);
    }
    if (ok) {
        ok = write_file(from, file, error);
    }
    tx_disconnect(from);
    arena_fini(&arena);
    return ok;
}

/* What a restore or a move holds until it ends. */
struct restore {
    struct arena arena;
    struct tx *backup;
    struct database_location target;
    int lock; /* of the one data folder that takes part, or -1 */
};

static void restore_fini(struct restore *restore)
{
    tx_disconnect(restore->backup);
    if (restore->lock >= 0) {
        close(restore->lock);
    }
    arena_fini(&restore->arena);
}

static bool fill_folder(struct restore *restore, const char *folder, struct error *error)
{
    const char *database = restore->target.address;
    /* SQLite would apply an old log to the new file. */
    const char *log = arena_printf(&restore->arena, "%s-wal", database);

    if (!log) {
        return error_no_memory(error);
    }
    if (!folder_claim(folder, &restore->lock, error)) {
        return false;
    }
    if (!check_absent(database, error)) {
        return false;
    }
    if (!check_absent(log, error)) {
        return false;
    }
    return write_file(restore->backup, database, error);
}

static bool fill_through_copy(struct restore *restore, const char *path, struct error *error)
{
    struct tx *copy;

    if (!fill_file(restore->backup, path, error)) {
        return false;
    }
    if (!sqlite_backend.connect(path, CONNECT_WRITER, &copy, error)) {
        return false;
    }
    bool ok = copy_rows(copy, restore->target, CONNECT_WRITER, error);
    tx_disconnect(copy);
    return ok;
}

static bool fill_server(struct restore *restore, struct error *error)
{
    const char *scratch = getenv("TMPDIR");
    char path[PATH_MAX];
    int64_t version;

    if (!sql_integer(restore->backup, SQL("PRAGMA user_version"), &version, error)) {
        return false;
    }
    if (version == schema_version) {
        return copy_rows(restore->backup, restore->target, CONNECT_WRITER, error);
    }
    /* Rows are copied as they are, so an older release's backup is first migrated, in a copy. */
    char *folder =
        arena_printf(&restore->arena, "%s/fleetprof.XXXXXX", scratch ? scratch : P_tmpdir);
    if (!folder) {
        return error_no_memory(error);
    }
    if (!mkdtemp(folder)) {
        return error_system(error, folder);
    }
    (void)snprintf(path, sizeof path, "%s/copy", folder);
    bool ok = fill_through_copy(restore, path, error);
    unlink(path);
    rmdir(folder);
    return ok;
}

static bool restore_file(struct restore *restore, const char *file, const char *place,
                         struct error *error)
{
    const char *source = arena_printf(&restore->arena, "%s%s", sqlite_path_prefix(file), file);

    if (!source) {
        return error_no_memory(error);
    }
    if (!database_locate(place, &restore->arena, &restore->target, error)) {
        return false;
    }
    if (!sqlite_backend.connect(source, CONNECT_BACKUP, &restore->backup, error)) {
        return false;
    }
    if (!store_check(restore->backup, error)) {
        return false;
    }
    return store_is_url(place) ? fill_server(restore, error) : fill_folder(restore, place, error);
}

bool store_restore(const char *file, const char *place, struct error *error)
{
    struct restore restore = {.lock = -1};
    bool ok = restore_file(&restore, file, place, error);

    restore_fini(&restore);
    return ok;
}

static bool move_folder(struct restore *restore, const char *folder, const char *url,
                        struct error *error)
{
    struct database_location source;

    if (!database_locate(folder, &restore->arena, &source, error)) {
        return false;
    }
    if (access(source.address, F_OK) != 0) {
        return error_system(error, source.address);
    }
    if (!folder_claim(folder, &restore->lock, error)) {
        return false;
    }
    return store_restore(source.address, url, error);
}

bool store_move(const char *folder, const char *url, struct error *error)
{
    struct restore restore = {.lock = -1};
    bool ok = move_folder(&restore, folder, url, error);

    restore_fini(&restore);
    return ok;
}
