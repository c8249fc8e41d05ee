/*
 * Statements are prepared once and sent with binary parameters, one after another. Only a caller
 * that needs rows or an outcome waits, and then for all that was sent.
 *
 * The first failure is kept, and fails all that follows until pg_settle() reports it.
 */
#include "store/postgresql/postgresql.h"

#include <assert.h>
#include <endian.h>
#include <stdio.h>

#define READ_ONLY "25006"
#define LOCK_TIMEOUT "55P03"

enum {
    MAX_UNREAD_COMMANDS = 8192,
    MAX_UNFLUSHED_BYTES = 1 << 20,
    BINARY = 1,
    /* From the server's catalog, where they never change. */
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_NUMERIC = 1700,
    NUMERIC_BASE = 10000,
};

static enum error_code code_of(const char *state)
{
    static const struct {
        const char *state; /* or its class */
        enum error_code code;
    } codes[] = {
        {"08", ERROR_UNAVAILABLE},  {"57P", ERROR_UNAVAILABLE}, {READ_ONLY, ERROR_UNAVAILABLE},
        {"53100", ERROR_NO_SPACE},  {"53200", ERROR_NO_MEMORY}, {"53300", ERROR_BUSY},
        {LOCK_TIMEOUT, ERROR_BUSY}, {"40", ERROR_CONFLICT}, /* a deadlock */
        {"23503", ERROR_CONFLICT}, /* another writer has deleted the row that this one refers to */
        {"23505", ERROR_CONFLICT}, /* or has made this very row */
        {"54000", ERROR_TOO_LARGE}, {"XX001", ERROR_CORRUPT},   {"XX002", ERROR_CORRUPT},
    };

    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strncmp(state, codes[i].state, strlen(codes[i].state)) == 0) {
            return codes[i].code;
        }
    }
    return ERROR_STORAGE;
}

/* The server files too few values under connection failures, but then does not end the session. */
static bool lacks_values(const PGresult *result, const char *state)
{
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    return strcmp(state, "08P01") == 0 && severity && strcmp(severity, "ERROR") == 0;
}

/* libpq gives a line for each host that it has tried, and indents its guesses at the cause. */
static void join_lines(const char *message, char *joined, size_t size)
{
    size_t used = 0;

    *joined = '\0';
    while (*message && used < size) {
        int length = (int)strcspn(message, "\n");
        /* It may have tried a host twice, with TLS and without. */
        if (*message != '\t' && !memmem(joined, used, message, (size_t)length)) {
            used += (size_t)snprintf(joined + used, size - used, "%s%.*s", used ? "; " : "", length,
                                     message);
        }
        message += length;
        message += strspn(message, "\n");
    }
}

bool pg_failed(struct pg *pg, const PGresult *result, struct error *error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    enum error_code code = state ? code_of(state) : ERROR_UNAVAILABLE;
    char joined[sizeof error->message];

    if (state && lacks_values(result, state)) {
        code = ERROR_STORAGE;
    }
    /* A new connection may find the server that has taken over. */
    if (state && strcmp(state, READ_ONLY) == 0) {
        pg->is_spent = true;
    }
    if (state && strcmp(state, LOCK_TIMEOUT) == 0) {
        message = "another write has held a lock for 20 s; /readyz says if the server is the cause";
    }
    if (!message && pg->gave_up) {
        message = pg->lacks_standby ? NO_STANDBY : "the server does not answer";
    }
    if (!message) {
        message = PQerrorMessage(pg->connection);
    }
    join_lines(message, joined, sizeof joined);
    return error_set(error, code, "%s: %s",
                     code == ERROR_UNAVAILABLE ? "the database is unavailable" : "database",
                     joined);
}

static void note_failure(struct pg *pg, const PGresult *result)
{
    if (!pg->failure.code) {
        pg_failed(pg, result, &pg->failure);
    }
}

static bool report_failure(const struct pg *pg, struct error *error)
{
    if (pg->failure.code) {
        *error = pg->failure;
    }
    return !pg->failure.code;
}

static void check_changes(struct pg *pg, enum sql_sending sending)
{
    if (pg->changes == 1 || pg->failure.code) {
        return;
    }
    if (sending == SEND_CHANGING_ONE_ROW) {
        (void)sql_lost_race(&pg->failure);
    } else if (sending == SEND_CHECKING_SCHEMA) {
        error_format(&pg->failure, ERROR_UNAVAILABLE,
                     "a newer release has migrated the database; upgrade this daemon");
    }
}

static bool read_result(struct pg *pg, struct pg_command command)
{
    PGresult *result = pg_next_result(pg);
    ExecStatusType status = PQresultStatus(result);
    struct pg_statement *statement = &pg->statements.at[command.statement];

    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
        note_failure(pg, result);
        statement->prepared &= !command.prepares;
    } else if (command.sending == SEND_AHEAD) {
        pg->rows.at[pg->rows.count++] = (struct pg_rows){statement->text, result};
        result = NULL;
    } else if (!command.prepares) {
        pg->changes = strtoll(PQcmdTuples(result), NULL, 10);
        check_changes(pg, command.sending);
    }
    PQclear(result);
    PQclear(pg_next_result(pg)); /* the null that ends a command's results */
    return PQstatus(pg->connection) == CONNECTION_OK && !pg->gave_up;
}

static bool read_sync(struct pg *pg)
{
    PGresult *result = pg_next_result(pg);
    bool ok = PQresultStatus(result) == PGRES_PIPELINE_SYNC;

    if (!ok) {
        note_failure(pg, result);
    }
    PQclear(result);
    return ok;
}

static void lose_step(struct pg *pg)
{
    note_failure(pg, NULL);
    pg->out_of_step = true;
    pg->sent.count = 0;
}

/* Makes the server run all that was sent. send_statement() has left room for the note of it. */
static void send_sync(struct pg *pg)
{
    if (pg->sent.count == 0 || vec_last(&pg->sent)->is_sync) {
        return;
    }
    pg->sent.at[pg->sent.count++] = (struct pg_command){.is_sync = true};
    pg->unflushed_bytes = 0;
    if (!PQpipelineSync(pg->connection) || !pg_flush(pg)) {
        lose_step(pg);
    }
}

static void read_results(struct pg *pg)
{
    send_sync(pg);
    for (size_t i = 0; i < pg->sent.count; i++) {
        struct pg_command command = pg->sent.at[i];
        if (!(command.is_sync ? read_sync(pg) : read_result(pg, command))) {
            lose_step(pg);
        }
    }
    pg->sent.count = 0;
}

static void drop_rows(struct pg *pg)
{
    for (size_t i = pg->next_rows; i < pg->rows.count; i++) {
        PQclear(pg->rows.at[i].result);
    }
    pg->rows.count = pg->next_rows = pg->rows_expected = 0;
}

void pg_forget(struct pg *pg)
{
    drop_rows(pg);
    vec_free(&pg->rows);
    vec_free(&pg->sent);
    vec_free(&pg->statements);
}

bool pg_settle(struct tx *tx, struct error *error)
{
    struct pg *pg = pg_of(tx);

    read_results(pg);
    drop_rows(pg);
    bool ok = report_failure(pg, error);
    if (!pg->out_of_step) {
        pg->failure.code = ERROR_NONE;
    }
    return ok;
}

/* A statement's values, as libpq takes them. */
struct pg_parameters {
    Oid types[SQL_MAX_VALUES];
    const char *values[SQL_MAX_VALUES];
    int sizes[SQL_MAX_VALUES];
    int formats[SQL_MAX_VALUES];
    uint64_t integers[SQL_MAX_VALUES];
};

static void set_parameter(struct pg_parameters *all, int at, const struct sql_value *value)
{
    struct span bytes = value->bytes;

    all->types[at] = value->type == SQL_TEXT ? OID_TEXT : OID_BYTEA;
    if (value->type == SQL_INTEGER) {
        all->types[at] = OID_INT8;
        all->integers[at] = htobe64((uint64_t)value->integer);
        bytes = (struct span){(const uint8_t *)&all->integers[at], sizeof(uint64_t)};
    }
    /* A null pointer sends NULL. */
    if (!value->is_null) {
        all->values[at] = bytes.size ? (const char *)bytes.data : "";
    }
    all->sizes[at] = (int)MIN(bytes.size, INT32_MAX);
    all->formats[at] = BINARY;
}

/* The server refuses too few values, but would ignore spare ones. */
static bool names_last_value(struct sql sql)
{
    char name[16];

    (void)snprintf(name, sizeof name, "$%d", sql.count);
    return sql.count == 0 || strstr(sql.text, name);
}

/* Finds the statement's number, and makes the room that sending it needs. */
static bool make_room(struct pg *pg, const char *text, size_t *number)
{
    *number = 0;
    while (*number < pg->statements.count && pg->statements.at[*number].text != text) {
        ++*number;
    }
    bool is_new = *number == pg->statements.count;
    if (is_new && !vec_push(&pg->statements, (struct pg_statement){text, false})) {
        return false;
    }
    if (!vec_reserve(&pg->sent, pg->sent.count + 3)) {
        return false;
    }
    return vec_reserve(&pg->rows, pg->rows_expected + 1);
}

static void send_statement(struct pg *pg, struct sql sql, enum sql_sending sending)
{
    struct pg_parameters all = {0};
    size_t number;
    char name[24];

    if (!make_room(pg, sql.text, &number)) {
        (void)error_no_memory(&pg->failure);
        return;
    }
    for (int i = 0; i < sql.count; i++) {
        set_parameter(&all, i, &sql.values[i]);
        pg->unflushed_bytes += (size_t)all.sizes[i];
    }
    (void)snprintf(name, sizeof name, "s%zu", number);
    if (!pg->statements.at[number].prepared) {
        if (!names_last_value(sql)) {
            (void)sql_wrong_values(sql, &pg->failure);
            return;
        }
        if (!PQsendPrepare(pg->connection, name, sql.text, sql.count, all.types)) {
            note_failure(pg, NULL);
            return;
        }
        pg->statements.at[number].prepared = true;
        pg->sent.at[pg->sent.count++] = (struct pg_command){.statement = number, .prepares = true};
    }
    if (!PQsendQueryPrepared(pg->connection, name, sql.count, all.values, all.sizes, all.formats,
                             BINARY)) {
        note_failure(pg, NULL);
        return;
    }
    pg->sent.at[pg->sent.count++] = (struct pg_command){.statement = number, .sending = sending};
    pg->rows_expected += sending == SEND_AHEAD;
}

bool pg_send(struct tx *tx, struct sql sql, enum sql_sending sending, struct error *error)
{
    struct pg *pg = pg_of(tx);

    if (pg->sent.count >= MAX_UNREAD_COMMANDS) {
        read_results(pg);
    }
    if (!pg->failure.code) {
        send_statement(pg, sql, sending);
    }
    /* libpq would keep all that the server is too slow to take. */
    if (pg->unflushed_bytes >= MAX_UNFLUSHED_BYTES) {
        pg->unflushed_bytes = 0;
        if (!pg_flush(pg)) {
            lose_step(pg);
        }
    }
    return report_failure(pg, error);
}

/* Whether a result is unread that may be a failure to this side, although not to the server. */
static bool awaits_check(const struct pg *pg)
{
    for (size_t i = 0; i < pg->sent.count; i++) {
        if (pg->sent.at[i].sending != SEND_AND_FORGET) {
            return true;
        }
    }
    return false;
}

/* After a failure of its own the server skips the commit, which can so go with the statements. */
bool pg_commit(struct tx *tx, struct error *error)
{
    struct pg *pg = pg_of(tx);

    if (awaits_check(pg)) {
        read_results(pg);
    }
    pg_send(tx, SQL("COMMIT"), SEND_AND_FORGET, error);
    return pg_settle(tx, error);
}

bool pg_in_transaction(struct tx *tx)
{
    PGTransactionStatusType status = PQtransactionStatus(pg_of(tx)->connection);
    return !pg_of(tx)->out_of_step && (status == PQTRANS_INTRANS || status == PQTRANS_INERROR);
}

/* The answer is read along with the next transaction's first, which spares a round trip. */
void pg_roll_back(struct tx *tx)
{
    struct pg *pg = pg_of(tx);
    struct error ignored;

    /* Only a rollback is ever left unread like this. */
    bool is_rolling_back = pg->sent.count > 0 && vec_last(&pg->sent)->is_sync;
    if (is_rolling_back && !pg->failure.code) {
        return;
    }
    pg_settle(tx, &ignored);
    if (!pg_in_transaction(tx)) {
        return;
    }
    if (!pg_send(tx, SQL("ROLLBACK"), SEND_AND_FORGET, &ignored)) {
        pg->is_spent = true;
    }
    send_sync(pg);
}

int64_t pg_changes(struct tx *tx)
{
    read_results(pg_of(tx));
    return pg_of(tx)->changes;
}

void pg_open(struct sql_query *query, struct sql sql)
{
    struct pg *pg = pg_of(query->tx);

    /* Unless it was sent ahead, it is sent now. */
    if (pg->next_rows == pg->rows_expected) {
        drop_rows(pg);
        pg_send(query->tx, sql, SEND_AHEAD, query->error);
    }
    if (pg->next_rows == pg->rows.count) {
        read_results(pg);
    }
    query->failed = !report_failure(pg, query->error);
    if (!query->failed) {
        assert(pg->rows.at[pg->next_rows].text == sql.text);
        query->statement = pg->rows.at[pg->next_rows++].result;
        query->columns = PQnfields(query->statement);
        query->row = -1;
    }
}

bool pg_step(struct sql_query *query)
{
    return ++query->row < PQntuples(query->statement);
}

static int64_t read_big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t value = size > 0 && bytes[0] & 0x80 ? UINT64_MAX : 0;

    for (size_t i = 0; i < size; i++) {
        value = value << 8 | bytes[i];
    }
    return (int64_t)value;
}

/*
 * Sums have this type. It holds, in 16 bits each, the count of digits, the first digit's power, the
 * sign, a scale, and then the digits.
 */
static int64_t read_numeric(const uint8_t *bytes)
{
    int64_t digits = read_big_endian(bytes, 2);
    int64_t value = 0;

    for (int64_t i = 0, power = read_big_endian(bytes + 2, 2); i <= power; i++) {
        value = value * NUMERIC_BASE + (i < digits ? read_big_endian(bytes + 8 + 2 * i, 2) : 0);
    }
    return read_big_endian(bytes + 4, 2) ? -value : value;
}

static enum sql_type type_of(Oid type)
{
    switch (type) {
    case OID_BOOL:
    case OID_INT4:
    case OID_INT8:
    case OID_NUMERIC:
        return SQL_INTEGER;
    case OID_TEXT:
        return SQL_TEXT;
    case OID_BYTEA:
        return SQL_BLOB;
    default:
        return SQL_OTHER;
    }
}

struct sql_value pg_column(struct sql_query *query, int column)
{
    const PGresult *result = query->statement;
    Oid type = PQftype(result, column);
    struct span bytes = {(const uint8_t *)PQgetvalue(result, query->row, column),
                         (size_t)PQgetlength(result, query->row, column)};
    struct sql_value value = {
        .type = type_of(type), .is_null = PQgetisnull(result, query->row, column), .bytes = bytes};

    if (value.type == SQL_INTEGER && !value.is_null) {
        value.bytes = span_of_text("");
        value.integer = type == OID_NUMERIC ? read_numeric(bytes.data)
                                            : read_big_endian(bytes.data, bytes.size);
    }
    return value;
}

void pg_close(struct sql_query *query)
{
    PQclear(query->statement);
}
