#include "store/sqlite/sqlite.h"

#include <assert.h>
#include <errno.h>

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

bool sqlite_failed(struct tx *tx, struct error *error)
{
    sqlite3 *db = sqlite_of(tx)->db;
    enum error_code code = code_of(sqlite3_extended_errcode(db));
    int primary = sqlite3_errcode(db);
    int cause = sqlite3_system_errno(db);

    if (!cause && primary == SQLITE_IOERR) { /* as after a commit */
        sqlite3_file_control(db, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    }
    /* "disk I/O error" alone does not tell a full disk from a broken one. */
    if (code == ERROR_STORAGE && cause && (primary == SQLITE_IOERR || primary == SQLITE_CANTOPEN)) {
        errno = cause;
        error_system(error, sqlite3_errmsg(db));
        error->code = error->code == ERROR_NOT_FOUND ? ERROR_STORAGE : error->code;
        return error_wrap(error, "database");
    }
    return error_set(error, code, "database: %s", sqlite3_errmsg(db));
}

static sqlite3_stmt *prepare(struct sqlite *sqlite, const char *text, struct error *error)
{
    struct cached_statement cached = {text, NULL};

    for (size_t i = 0; i < sqlite->statements.count; i++) {
        if (sqlite->statements.at[i].text == text) {
            return sqlite->statements.at[i].statement;
        }
    }
    if (sqlite3_prepare_v3(sqlite->db, text, -1, SQLITE_PREPARE_PERSISTENT, &cached.statement,
                           NULL) != SQLITE_OK) {
        sqlite_failed(&sqlite->tx, error);
        return NULL;
    }
    if (!vec_push(&sqlite->statements, cached)) {
        sqlite3_finalize(cached.statement);
        (void)error_no_memory(error);
        return NULL;
    }
    return cached.statement;
}

static int bind_value(sqlite3_stmt *statement, int number, const struct sql_value *value)
{
    /* A null pointer would bind NULL. */
    const void *data = value->bytes.size ? (const void *)value->bytes.data : "";

    switch (value->is_null ? 0 : value->type) {
    case 0:
        return sqlite3_bind_null(statement, number);
    case 'i':
        return sqlite3_bind_int64(statement, number, value->integer);
    case 't':
        return sqlite3_bind_text64(statement, number, data, value->bytes.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    default:
        return sqlite3_bind_blob64(statement, number, data, value->bytes.size, SQLITE_STATIC);
    }
}

static void fail(struct query *query)
{
    sqlite_failed(query->tx, query->error);
    query->failed = true;
}

void sqlite_open(struct query *query, struct sql sql)
{
    query->statement = prepare(sqlite_of(query->tx), sql.text, query->error);
    query->failed = !query->statement;
    assert(!sqlite3_stmt_busy(query->statement));
    for (int i = 0; !query->failed && sql.values[i].type; i++) {
        if (bind_value(query->statement, i + 1, &sql.values[i]) != SQLITE_OK) {
            fail(query);
        }
    }
}

bool sqlite_step(struct query *query)
{
    int status = sqlite3_step(query->statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE) {
        fail(query);
    }
    return status == SQLITE_ROW;
}

struct sql_value sqlite_column(struct query *query, int column, char type)
{
    struct sql_value value = {
        .type = type, .is_null = sqlite3_column_type(query->statement, column) == SQLITE_NULL};

    if (type == 'i') {
        value.integer = sqlite3_column_int64(query->statement, column);
        return value;
    }
    value.bytes.data = type == 't' ? sqlite3_column_text(query->statement, column)
                                   : sqlite3_column_blob(query->statement, column);
    if (value.bytes.data) {
        value.bytes.size = (size_t)sqlite3_column_bytes(query->statement, column);
    } else {
        value.bytes = span_of_text("");
        if (sqlite3_errcode(sqlite_of(query->tx)->db) == SQLITE_NOMEM) {
            fail(query);
        }
    }
    return value;
}

void sqlite_close(struct query *query)
{
    if (sqlite3_reset(query->statement) != SQLITE_OK && !query->failed) {
        fail(query);
    }
}

int64_t sqlite_changes(struct tx *tx)
{
    return sqlite3_changes64(sqlite_of(tx)->db);
}

/* With no server to wait for, a statement runs at once, and a query when it is opened. */
bool sqlite_send(struct tx *tx, struct sql sql, enum sending sending, struct error *error)
{
    if (sending == SEND_AHEAD) {
        return true;
    }
    struct query query = sql_open(tx, sql, error);
    while (sql_step(&query)) {
    }
    if (sql_close(&query) && sending == SEND_CHANGING_ONE_ROW && sqlite_changes(tx) != 1) {
        sql_lost_race(error);
        return false;
    }
    return !query.failed;
}
