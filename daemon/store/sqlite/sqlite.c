/*
 * The SQLite back end: first its statements, and then the file itself, with its settings, its
 * migrations, its log and its free space. Every call waits, so nothing is ever left to settle.
 */
#include "store/sqlite/sqlite.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "store/sqlite/functions.h"
#include "store/sqlite/scrub.h"

static enum error_code code_of(int status)
{
    switch (status == SQLITE_IOERR_NOMEM ? SQLITE_NOMEM : status & 0xff) {
    case SQLITE_NOMEM:
        return ERROR_NO_MEMORY;
    case SQLITE_FULL:
        return ERROR_NO_SPACE;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return ERROR_CORRUPT;
    case SQLITE_BUSY:
        return ERROR_BUSY;
    case SQLITE_TOOBIG:
        return ERROR_TOO_LARGE;
    default:
        return ERROR_STORAGE;
    }
}

/* Describes the connection's last failure. Returns false. */
static bool sqlite_failed(struct tx *tx, struct error *error)
{
    sqlite3 *db = sqlite_of(tx)->db;
    enum error_code code = code_of(sqlite3_extended_errcode(db));
    int primary = sqlite3_errcode(db);
    int cause = sqlite3_system_errno(db);

    if (!cause && primary == SQLITE_IOERR) { /* as after a commit */
        sqlite3_file_control(db, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    }
    /* "disk I/O error" alone does not tell a full disk from a broken one. */
    bool is_io = primary == SQLITE_IOERR || primary == SQLITE_CANTOPEN;
    if (code == ERROR_STORAGE && is_io && cause) {
        errno = cause;
        error_system(error, sqlite3_errmsg(db));
        error->code = error->code == ERROR_NOT_FOUND ? ERROR_STORAGE : error->code;
        return error_wrap(error, "database");
    }
    return error_set(error, code, "database: %s", sqlite3_errmsg(db));
}

/* To SQLite "$2" is a name, and names are numbered in the order in which they first appear. */
static void find_parameters(struct sqlite_statement *statement)
{
    statement->values = sqlite3_bind_parameter_count(statement->prepared);
    for (int i = 0; i < MIN(statement->values, SQL_MAX_VALUES); i++) {
        char name[16];
        (void)snprintf(name, sizeof name, "$%d", i + 1);
        statement->indexes[i] = sqlite3_bind_parameter_index(statement->prepared, name);
        if (statement->indexes[i] == 0) {
            statement->values = -1;
        }
    }
}

/* These tables have most of the bytes, but no packages' names, and no deletion cascades from them.
 */
static bool deletes_bulk(const char *text)
{
    static const char *const starts[] = {"DELETE FROM samples ", "DELETE FROM journal ",
                                         "DELETE FROM tallies ", "DELETE FROM dex_entries "};

    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (span_has_prefix(span_of_text(text), starts[i])) {
            return true;
        }
    }
    return false;
}

/*
 * A freed page that is not zeroed keeps its bytes, even past the end of a blob that it is reused
 * for. But zeroing writes each page of a deleted blob, and holds its old bytes in memory until the
 * statement ends. Deleted rows are zeroed either way.
 */
static bool zero_freed_pages(struct sqlite *sqlite, bool wanted, struct error *error)
{
    const char *setting = wanted ? "PRAGMA secure_delete = ON" : "PRAGMA secure_delete = FAST";

    if (wanted == sqlite->zeroes_freed_pages) {
        return true;
    }
    /* The setting may take effect even if the call fails. */
    sqlite->zeroes_freed_pages = false;
    if (sqlite3_exec(sqlite->db, setting, NULL, NULL, NULL) != SQLITE_OK) {
        return sqlite_failed(&sqlite->tx, error);
    }
    sqlite->zeroes_freed_pages = wanted;
    return true;
}

/* The result lasts until the next call. Returns NULL on failure. */
static const struct sqlite_statement *prepare(struct sqlite *sqlite, const char *text,
                                              struct error *error)
{
    struct sqlite_statement statement = {.text = text};

    for (size_t i = 0; i < sqlite->statements.count; i++) {
        if (sqlite->statements.at[i].text == text) {
            return &sqlite->statements.at[i];
        }
    }
    if (sqlite3_prepare_v3(sqlite->db, text, -1, SQLITE_PREPARE_PERSISTENT, &statement.prepared,
                           NULL) != SQLITE_OK) {
        sqlite_failed(&sqlite->tx, error);
        return NULL;
    }
    find_parameters(&statement);
    statement.deletes_bulk = deletes_bulk(text);
    if (!vec_push(&sqlite->statements, statement)) {
        sqlite3_finalize(statement.prepared);
        (void)error_no_memory(error);
        return NULL;
    }
    return vec_last(&sqlite->statements);
}

static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    /* A null pointer would bind NULL. */
    const void *data = value->bytes.size ? (const void *)value->bytes.data : "";

    if (value->is_null) {
        return sqlite3_bind_null(statement, index);
    }
    if (value->type == SQL_INTEGER) {
        return sqlite3_bind_int64(statement, index, value->integer);
    }
    if (value->type == SQL_TEXT) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLITE_TRANSIENT is such a cast
        return sqlite3_bind_text64(statement, index, data, value->bytes.size, SQLITE_TRANSIENT,
                                   SQLITE_UTF8);
    }
    return sqlite3_bind_blob64(statement, index, data, value->bytes.size, SQLITE_STATIC);
}

static void fail(struct sql_query *query)
{
    sqlite_failed(query->tx, query->error);
    query->failed = true;
}

static void open_query(struct sql_query *query, struct sql sql)
{
    const struct sqlite_statement *statement =
        prepare(sqlite_of(query->tx), sql.text, query->error);

    if (!statement) {
        query->failed = true;
        return;
    }
    if (statement->values != sql.count) {
        (void)sql_wrong_values(sql, query->error);
        query->failed = true;
        return;
    }
    bool writes = !sqlite3_stmt_readonly(statement->prepared);
    if (writes && !zero_freed_pages(sqlite_of(query->tx), !statement->deletes_bulk, query->error)) {
        query->failed = true;
        return;
    }
    assert(!sqlite3_stmt_busy(statement->prepared)); /* a visitor must not run its own query */
    query->statement = statement->prepared;
    query->columns = sqlite3_column_count(statement->prepared);
    for (int i = 0; !query->failed && i < sql.count; i++) {
        if (bind_value(statement->prepared, statement->indexes[i], &sql.values[i]) != SQLITE_OK) {
            fail(query);
        }
    }
}

static bool step_query(struct sql_query *query)
{
    int status = sqlite3_step(query->statement);

    if (status != SQLITE_ROW && status != SQLITE_DONE) {
        fail(query);
    }
    return status == SQLITE_ROW;
}

static struct sql_value read_column(struct sql_query *query, int column)
{
    struct sql_value value = {.type = SQL_OTHER, .bytes = span_of_text("")};
    int type = sqlite3_column_type(query->statement, column);
    const uint8_t *data;

    switch (type) {
    case SQLITE_INTEGER:
        value.type = SQL_INTEGER;
        value.integer = sqlite3_column_int64(query->statement, column);
        return value;
    case SQLITE_TEXT:
        value.type = SQL_TEXT;
        data = sqlite3_column_text(query->statement, column);
        break;
    case SQLITE_BLOB:
        value.type = SQL_BLOB;
        data = sqlite3_column_blob(query->statement, column);
        break;
    default:
        value.is_null = type == SQLITE_NULL;
        return value;
    }
    /* No data means an empty blob, or that memory ran out. */
    if (data) {
        value.bytes = (struct span){data, (size_t)sqlite3_column_bytes(query->statement, column)};
    } else if (sqlite3_errcode(sqlite_of(query->tx)->db) == SQLITE_NOMEM) {
        fail(query);
    }
    return value;
}

static void close_query(struct sql_query *query)
{
    if (sqlite3_reset(query->statement) != SQLITE_OK && !query->failed) {
        fail(query);
    }
}

static int64_t count_changes(struct tx *tx)
{
    return sqlite3_changes64(sqlite_of(tx)->db);
}

/* With no server to wait for, a statement runs at once, and a query when it is opened. */
static bool send_statement(struct tx *tx, struct sql sql, enum sql_sending sending,
                           struct error *error)
{
    struct sql_query query = {.tx = tx, .error = error};

    if (sending == SEND_AHEAD) {
        return true;
    }
    open_query(&query, sql);
    while (!query.failed && step_query(&query)) {
    }
    if (!sql_close(&query)) {
        return false;
    }
    if (sending == SEND_CHANGING_ONE_ROW && count_changes(tx) != 1) {
        return sql_lost_race(error);
    }
    return true;
}

enum {
    APPLICATION_ID = 0x46507266, /* "FPrf" */
    PAGE_BYTES = 16384,
    LONG_LOG_PAGES = (32 << 20) / PAGE_BYTES,
    SHRINK_PAGES = 512, /* at a time, as in the statement below */
    BUSY_MILLISECONDS = 5000,
    CHECKPOINT_PATIENCE_MILLISECONDS = 100,
};

static const char shrink_statement[] = "PRAGMA incremental_vacuum(512)";

/* On an old file these would change nothing, but still write: a full disk would prevent a start. */
static const char new_file_settings[] = "PRAGMA page_size = 16384;"
                                        "PRAGMA auto_vacuum = INCREMENTAL;";
static const char writer_settings[] = "PRAGMA journal_mode = WAL;"
                                      "PRAGMA synchronous = FULL;"
                                      "PRAGMA foreign_keys = ON;"
                                      "PRAGMA secure_delete = FAST;"
                                      "PRAGMA journal_size_limit = 134217728;"
                                      "PRAGMA cache_size = -8192;";

static bool run_script(struct tx *tx, const char *script, struct error *error)
{
    if (sqlite3_exec(sqlite_of(tx)->db, script, NULL, NULL, NULL) != SQLITE_OK) {
        return sqlite_failed(tx, error);
    }
    return true;
}

static bool read_version(struct tx *tx, int64_t *version, struct error *error)
{
    int64_t application;
    int64_t tables;

    if (!sql_integer(tx, SQL("PRAGMA user_version"), version, error)) {
        return false;
    }
    if (!sql_integer(tx, SQL("PRAGMA application_id"), &application, error)) {
        return false;
    }
    if (!sql_integer(tx, SQL("SELECT count(*) FROM sqlite_schema"), &tables, error)) {
        return false;
    }
    bool is_new = tables == 0 && *version == 0;
    if (*version < 0 || (application != APPLICATION_ID && !is_new)) {
        return error_set(error, ERROR_INVALID, "it is not a fleetprof database");
    }
    return true;
}

/* Freed pages are not zeroed here, so a migration that moves names adds a row to stale_names. */
static bool migrate(struct tx *tx, int64_t version, struct error *error)
{
    char mark[96];

    if (!run_script(tx, "BEGIN IMMEDIATE", error)) {
        return false;
    }
    for (; version < schema_version; version++) {
        if (!run_script(tx, schema_sqlite_migrations[version], error)) {
            return false;
        }
    }
    (void)snprintf(mark, sizeof mark,
                   "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT", APPLICATION_ID,
                   schema_version);
    return run_script(tx, mark, error);
}

/* This replaces SQLite's own checkpoints, which would come between a commit and its answer. */
static int note_log_size(void *context, sqlite3 *db, const char *name, int pages)
{
    struct sqlite *sqlite = context;

    (void)db;
    (void)name;
    if (pages < sqlite->log_pages) {
        sqlite->checkpointed_pages = 0;
    }
    sqlite->log_pages = pages;
    return SQLITE_OK;
}

/* Only a file that a restore has just made lacks a log, and none of its pages was scrubbed. */
static bool notice_restore(struct tx *tx, struct error *error)
{
    bool has_log;

    if (!sql_exists(tx, SQL("SELECT 1 FROM pragma_journal_mode WHERE journal_mode = 'wal'"),
                    &has_log, error)) {
        return false;
    }
    return has_log || run_script(tx, "INSERT OR IGNORE INTO stale_names VALUES (1)", error);
}

static bool set_up(struct sqlite *sqlite, enum connect_mode mode, struct error *error)
{
    struct tx *tx = &sqlite->tx;
    int64_t version;

    if (functions_register(sqlite->db) != SQLITE_OK) {
        return sqlite_failed(tx, error);
    }
    sqlite3_busy_timeout(sqlite->db, BUSY_MILLISECONDS);
    /* Or else a statement is compiled again for each value that a partial index might fit. */
    sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_ENABLE_QPSG, 1, NULL);
    /* Closing would otherwise write to a file that turns out not to be ours. */
    sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (!read_version(tx, &version, error)) {
        return false;
    }
    if (!schema_check_version(version, mode, error)) {
        return false;
    }
    if (!run_script(tx, "PRAGMA temp_store = MEMORY", error)) {
        return false;
    }
    if (mode == CONNECT_READER || mode == CONNECT_BACKUP) {
        return true;
    }
    if (mode == CONNECT_WRITER) {
        sqlite3_db_config(sqlite->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
        sqlite3_wal_hook(sqlite->db, note_log_size, sqlite);
    }
    if (version == 0 && !run_script(tx, new_file_settings, error)) {
        return false;
    }
    if (version > 0 && !notice_restore(tx, error)) {
        return false;
    }
    /* A copy has no log, so that its one file is all of it, and is written only once. */
    const char *settings = mode == CONNECT_COPY ? "PRAGMA journal_mode = OFF" : writer_settings;
    if (!run_script(tx, settings, error)) {
        return false;
    }
    return version == schema_version || migrate(tx, version, error);
}

static void disconnect(struct tx *tx)
{
    struct sqlite *sqlite = sqlite_of(tx);

    for (size_t i = 0; i < sqlite->statements.count; i++) {
        sqlite3_finalize(sqlite->statements.at[i].prepared);
    }
    vec_free(&sqlite->statements);
    sqlite3_close(sqlite->db);
    free(sqlite);
}

static void configure_library(void)
{
    /* These statistics would put a lock around every allocation. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    scrub_register();
}

static bool connect_to(const char *path, enum connect_mode mode, struct tx **tx,
                       struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int flags = mode == CONNECT_WRITER || mode == CONNECT_COPY ? SQLITE_OPEN_READWRITE
                                                               : SQLITE_OPEN_READONLY;
    struct sqlite *sqlite = calloc(1, sizeof *sqlite);

    *tx = NULL;
    if (!sqlite) {
        return error_no_memory(error);
    }
    pthread_once(&once, configure_library);
    if (mode == CONNECT_WRITER) {
        /* SQLite would let everyone read a new file. Its log gets the same mode. */
        mknod(path, S_IFREG | S_IRUSR | S_IWUSR, 0);
        flags |= SQLITE_OPEN_CREATE;
    }
    sqlite->tx.backend = &sqlite_backend;
    const char *vfs = mode == CONNECT_WRITER ? SCRUB_VFS : NULL;
    bool opened = sqlite3_open_v2(path, &sqlite->db, flags | SQLITE_OPEN_NOMUTEX, vfs) == SQLITE_OK;
    if (!opened) {
        sqlite_failed(&sqlite->tx, error);
    } else if (set_up(sqlite, mode, error)) {
        *tx = &sqlite->tx;
        return true;
    }
    disconnect(&sqlite->tx);
    return error_wrap(error, "%s", path);
}

static bool is_alive(struct tx *tx)
{
    return sqlite3_get_autocommit(sqlite_of(tx)->db); /* or else it could not be rolled back */
}

/* There is one writer at a time, whatever its scope. */
static bool begin(struct tx *tx, enum tx_scope scope, struct error *error)
{
    bool reads = scope == SCOPE_READ || scope == SCOPE_GLANCE;

    return sql_run(tx, reads ? SQL("BEGIN") : SQL("BEGIN IMMEDIATE"), error);
}

static bool commit(struct tx *tx, struct error *error)
{
    struct sqlite *sqlite = sqlite_of(tx);
    bool shrinks = sqlite->shrinks_at_commit;

    /* Last, or a page that it moves away could be reused with the rows that it had. */
    sqlite->shrinks_at_commit = false;
    if (shrinks && !sql_run(tx, SQL(shrink_statement), error)) {
        return false;
    }
    return sql_run(tx, SQL("COMMIT"), error);
}

static bool in_transaction(struct tx *tx)
{
    return !sqlite3_get_autocommit(sqlite_of(tx)->db);
}

static void roll_back(struct tx *tx)
{
    struct error ignored;

    sqlite_of(tx)->shrinks_at_commit = false;
    if (in_transaction(tx)) {
        sql_run(tx, SQL("ROLLBACK"), &ignored);
    }
}

static bool settle(struct tx *tx, struct error *error)
{
    (void)tx, (void)error;
    return true;
}

static bool checkpoint(struct tx *tx, bool empty, struct error *error)
{
    struct sqlite *sqlite = sqlite_of(tx);

    if (!empty && sqlite->log_pages - sqlite->checkpointed_pages < LONG_LOG_PAGES) {
        return true;
    }
    /* Readers that overlap keep the log from starting over, unless the writer waits for them. */
    int mode =
        sqlite->checkpointed_pages > 0 ? SQLITE_CHECKPOINT_RESTART : SQLITE_CHECKPOINT_PASSIVE;
    sqlite->checkpointed_pages = sqlite->log_pages;

    sqlite3_busy_timeout(sqlite->db, CHECKPOINT_PATIENCE_MILLISECONDS);
    int status = sqlite3_wal_checkpoint_v2(sqlite->db, NULL,
                                           empty ? SQLITE_CHECKPOINT_TRUNCATE : mode, NULL, NULL);
    bool ok = status == SQLITE_OK || status == SQLITE_BUSY; /* a later one will catch up */
    if (!ok) {
        sqlite_failed(tx, error);
    }
    sqlite3_busy_timeout(sqlite->db, BUSY_MILLISECONDS);
    /* The cached pages are not scrubbed, and would take their stale rows into the next log. */
    if (empty) {
        sqlite3_db_release_memory(sqlite->db);
    }
    return ok;
}

static bool measure(struct tx *tx, struct usage *usage, struct error *error)
{
    struct stat log;

    if (stat(sqlite3_filename_wal(sqlite3_db_filename(sqlite_of(tx)->db, "main")), &log) == 0) {
        usage->log_bytes = log.st_size;
    }
    return sql_integer(
        tx, SQL("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"),
        &usage->database_bytes, error);
}

#define REWRITE(table)                                                                             \
    "CREATE TEMP TABLE kept AS SELECT * FROM " table "; DELETE FROM " table ";"                    \
    "INSERT INTO " table " SELECT * FROM kept; DROP TABLE kept;"

/*
 * Gives the tables with packages' names new pages, in place of those that were never scrubbed. A
 * file needs that once at most. Receipts only save time, and can simply go.
 */
static bool erase_stale_names(struct tx *tx, struct error *error)
{
    if (!zero_freed_pages(sqlite_of(tx), true, error)) {
        return false;
    }
    sqlite3_db_config(sqlite_of(tx)->db, SQLITE_DBCONFIG_ENABLE_FKEY, 0, NULL);
    bool ok = run_script(tx,
                         REWRITE("slots") REWRITE("streams")
                             REWRITE("jobs") "DELETE FROM receipts; DELETE FROM stale_names",
                         error);
    sqlite3_db_config(sqlite_of(tx)->db, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
    return ok;
}

static bool compact(struct tx *tx, bool *more, struct error *error)
{
    int64_t free_pages;
    bool stale;

    if (!sql_exists(tx, SQL("SELECT 1 FROM stale_names"), &stale, error)) {
        return false;
    }
    if (stale && !erase_stale_names(tx, error)) {
        return false;
    }
    if (!sql_integer(tx, SQL("PRAGMA freelist_count"), &free_pages, error)) {
        return false;
    }
    sqlite_of(tx)->shrinks_at_commit = true;
    *more = free_pages > SHRINK_PAGES;
    return true;
}

static bool check_with(struct tx *tx, struct arena *arena, struct error *error)
{
    const char *verdict;
    struct {
        const char *table;
        int64_t row;
        const char *parent;
        int64_t key;
    } broken;

    if (!sql_row(tx, SQL("PRAGMA integrity_check(1)"), INTO_VALUE(&verdict), arena, error)) {
        return false;
    }
    if (strcmp(verdict, "ok") != 0) {
        return error_set(error, ERROR_CORRUPT, "the database is damaged: %s", verdict);
    }
    if (!sql_row(tx, SQL("PRAGMA foreign_key_check"), INTO(&broken, table, row, parent, key), arena,
                 error)) {
        return false;
    }
    if (broken.table) {
        return error_set(error, ERROR_CORRUPT, "a row of %s refers to one that is gone",
                         broken.table);
    }
    return true;
}

static bool check(struct tx *tx, struct error *error)
{
    struct arena arena = {0};
    bool ok = check_with(tx, &arena, error);

    arena_fini(&arena);
    return ok;
}

const struct backend sqlite_backend = {
    .connect = connect_to,
    .disconnect = disconnect,
    .is_alive = is_alive,
    .begin = begin,
    .commit = commit,
    .roll_back = roll_back,
    .in_transaction = in_transaction,
    .settle = settle,
    .send = send_statement,
    .changes = count_changes,
    .open = open_query,
    .step = step_query,
    .column = read_column,
    .close = close_query,
    .measure = measure,
    .compact = compact,
    .check = check,
    .checkpoint = checkpoint,
    .get_last_id = "SELECT seq FROM sqlite_sequence WHERE name = $1",
    .set_last_id = "INSERT INTO sqlite_sequence VALUES ($1, $2)",
};
