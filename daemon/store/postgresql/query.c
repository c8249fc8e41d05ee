/*
 * Statements are prepared once and sent with binary parameters, one after another. Only a caller
 * that needs rows or an outcome waits, and then for all that was sent.
 */
#include "store/postgresql/postgresql.h"

#include <assert.h>
#include <endian.h>
#include <stdio.h>

#include "base/utf8.h"

enum {
    MAX_UNREAD_COMMANDS = 2048,
    BINARY = 1,
    /* From the server's catalog, where they never change. */
    OID_BYTEA = 17,
    OID_INT8 = 20,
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
        {"08", ERROR_UNAVAILABLE}, {"57P", ERROR_UNAVAILABLE}, {"25006", ERROR_UNAVAILABLE},
        {"53100", ERROR_NO_SPACE}, {"53200", ERROR_NO_MEMORY}, {"53300", ERROR_BUSY},
        {"55P03", ERROR_BUSY},     {"40", ERROR_BUSY},         {"54000", ERROR_TOO_LARGE},
        {"XX001", ERROR_CORRUPT},  {"XX002", ERROR_CORRUPT},
    };

    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        if (strncmp(state, codes[i].state, strlen(codes[i].state)) == 0) {
            return codes[i].code;
        }
    }
    return ERROR_STORAGE;
}

bool pg_failed(struct pg *pg, const PGresult *result, struct error *error)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);

    message = message ? message : PQerrorMessage(pg->connection);
    enum error_code code = state ? code_of(state) : ERROR_UNAVAILABLE;
    return error_set(error, code, "%s: %.*s",
                     code == ERROR_UNAVAILABLE ? "the database is unavailable" : "database",
                     (int)strcspn(message, "\n"), message);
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

static void read_result(struct pg *pg, struct pg_command command)
{
    PGresult *result = PQgetResult(pg->connection);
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
        if (command.sending == SEND_CHANGING_ONE_ROW && pg->changes != 1 && !pg->failure.code) {
            sql_lost_race(&pg->failure);
        }
    }
    PQclear(result);
    PQclear(PQgetResult(pg->connection)); /* the null that ends a command's results */
}

static void read_results(struct pg *pg)
{
    if (pg->sent.count == 0) {
        return;
    }
    bool ok = PQpipelineSync(pg->connection);
    for (size_t i = 0; ok && i < pg->sent.count; i++) {
        read_result(pg, pg->sent.at[i]);
        ok = PQstatus(pg->connection) == CONNECTION_OK;
    }
    pg->sent.count = 0;
    PGresult *end = ok ? PQgetResult(pg->connection) : NULL;
    if (PQresultStatus(end) != PGRES_PIPELINE_SYNC) {
        note_failure(pg, end);
        pg->out_of_step = true;
    }
    PQclear(end);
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
    pg->failure.code = pg->out_of_step ? pg->failure.code : ERROR_NONE;
    return ok;
}

struct parameters {
    int count;
    Oid types[SQL_MAX_VALUES];
    const char *values[SQL_MAX_VALUES];
    int sizes[SQL_MAX_VALUES];
    int formats[SQL_MAX_VALUES];
    uint64_t integers[SQL_MAX_VALUES];
    struct buffer texts[SQL_MAX_VALUES];
};

/* The server refuses text that is not UTF-8, which a message about a bad file may quote. */
static bool add_parameter(struct parameters *all, const struct sql_value *value)
{
    int at = all->count++;
    struct span bytes = value->bytes;

    assert(at < SQL_MAX_VALUES);
    all->types[at] = value->type == 'i' ? OID_INT8 : value->type == 't' ? OID_TEXT : OID_BYTEA;
    if (value->type == 'i') {
        all->integers[at] = htobe64((uint64_t)value->integer);
        bytes = (struct span){(const uint8_t *)&all->integers[at], sizeof(uint64_t)};
    } else if (value->type == 't') {
        utf8_append_printable(&all->texts[at], (const char *)bytes.data);
        bytes = buffer_span(&all->texts[at]);
    }
    all->values[at] = value->is_null ? NULL : bytes.size ? (const char *)bytes.data : "";
    all->sizes[at] = (int)MIN(bytes.size, INT32_MAX);
    all->formats[at] = BINARY;
    return !all->texts[at].failed;
}

static bool prepare(struct pg *pg, size_t number, const char *name, const struct parameters *all)
{
    char *text = strdup(pg->statements.at[number].text);

    for (char *mark = text; mark && (mark = strchr(mark, '?'));) {
        *mark = '$';
    }
    bool sent = text && PQsendPrepare(pg->connection, name, text, all->count, all->types);
    if (sent) {
        pg->statements.at[number].prepared = true;
        pg->sent.at[pg->sent.count++] = (struct pg_command){number, true, SEND_AND_FORGET};
    } else if (!text) {
        (void)error_no_memory(&pg->failure);
    }
    free(text);
    return sent;
}

static void send_statement(struct pg *pg, const char *text, const struct parameters *all,
                           enum sending sending)
{
    size_t number = 0;
    char name[24];

    while (number < pg->statements.count && pg->statements.at[number].text != text) {
        number++;
    }
    if ((number == pg->statements.count &&
         !vec_push(&pg->statements, (struct pg_statement){text, false})) ||
        !vec_reserve(&pg->sent, pg->sent.count + 2) ||
        !vec_reserve(&pg->rows, pg->rows_expected + 1)) {
        (void)error_no_memory(&pg->failure);
        return;
    }
    (void)snprintf(name, sizeof name, "s%zu", number);
    if ((pg->statements.at[number].prepared || prepare(pg, number, name, all)) &&
        PQsendQueryPrepared(pg->connection, name, all->count, all->values, all->sizes, all->formats,
                            BINARY)) {
        pg->sent.at[pg->sent.count++] = (struct pg_command){number, false, sending};
        pg->rows_expected += sending == SEND_AHEAD;
    } else {
        note_failure(pg, NULL);
    }
}

bool pg_send(struct tx *tx, struct sql sql, enum sending sending, struct error *error)
{
    struct pg *pg = pg_of(tx);
    struct parameters all = {0};

    if (pg->sent.count >= MAX_UNREAD_COMMANDS) {
        read_results(pg);
    }
    for (const struct sql_value *value = sql.values; !pg->failure.code && value->type; value++) {
        if (!add_parameter(&all, value)) {
            (void)error_no_memory(&pg->failure);
        }
    }
    if (!pg->failure.code) {
        send_statement(pg, sql.text, &all, sending);
    }
    for (int i = 0; i < all.count; i++) {
        buffer_fini(&all.texts[i]);
    }
    return report_failure(pg, error);
}

int64_t pg_changes(struct tx *tx)
{
    read_results(pg_of(tx));
    return pg_of(tx)->changes;
}

void pg_open(struct query *query, struct sql sql)
{
    struct pg *pg = pg_of(query->tx);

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
        query->row = -1;
    }
}

bool pg_step(struct query *query)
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

/* A sum. In 16 bits each: the count of digits, the first one's power, the sign, a scale, digits. */
static int64_t read_numeric(const uint8_t *bytes)
{
    int64_t digits = read_big_endian(bytes, 2);
    int64_t value = 0;

    for (int64_t i = 0, power = read_big_endian(bytes + 2, 2); i <= power; i++) {
        value = value * NUMERIC_BASE + (i < digits ? read_big_endian(bytes + 8 + 2 * i, 2) : 0);
    }
    return read_big_endian(bytes + 4, 2) ? -value : value;
}

struct sql_value pg_column(struct query *query, int column, char type)
{
    const PGresult *result = query->statement;
    struct sql_value value = {
        .type = type,
        .bytes = {(const uint8_t *)PQgetvalue(result, query->row, column),
                  (size_t)PQgetlength(result, query->row, column)},
        .is_null = PQgetisnull(result, query->row, column),
    };

    if (type == 'i' && !value.is_null) {
        value.integer = PQftype(result, column) == OID_NUMERIC
                            ? read_numeric(value.bytes.data)
                            : read_big_endian(value.bytes.data, value.bytes.size);
    }
    return value;
}

void pg_close(struct query *query)
{
    PQclear(query->statement);
}
