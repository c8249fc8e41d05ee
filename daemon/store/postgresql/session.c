/*
 * Connecting, migrating and locking. Writers of all daemons take turns on one advisory lock, as
 * SQLite's do on its file. So the shared statements need no row locks, and commits are in order.
 */
#include "store/postgresql/postgresql.h"

#include "base/log.h"

/* Advisory locks are the whole database's, which may hold several stores in its schemas. */
#define WRITE_LOCK "SELECT pg_advisory_xact_lock(hashtext(current_schema()))"
#define CLAIM "(hashtext(current_schema()), hashtext($1))"
#define ID_SEQUENCE "pg_get_serial_sequence($1, 'id')::regclass"

/* Plans are made once, perhaps while tables are small, and every statement has an index to use. */
static const char session_settings[] =
    "SET enable_seqscan = off; SET jit = off;"
    "SET plan_cache_mode = force_generic_plan;"
    "SET client_min_messages = error;"
    /* The server then frees a vanished daemon's claims. */
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;"
    "SET tcp_keepalives_count = 3;";
/* See take_write_lock(). */
static const char writer_settings[] = "SET lock_timeout = '10s';";

static bool has_numeric_ports(const PQconninfoOption *option)
{
    while (strcmp(option->keyword, "port") != 0) {
        option++;
    }
    return !option->val || !option->val[strspn(option->val, "0123456789,")];
}

/* libpq's messages quote a URL that it cannot parse, and a password that lands in another part. */
static bool check_url(const char *url, struct error *error)
{
    const char *authority = strstr(url, "://") + strlen("://");
    const char *at = strchr(authority, '@');
    /* Either means that a password has an @ or a / that is not percent-encoded. */
    bool ambiguous =
        at && (strchr(at + 1, '@') || memchr(authority, '/', (size_t)(at - authority)));
    PQconninfoOption *options = PQconninfoParse(url, NULL);
    bool parses = options && has_numeric_ports(options);

    PQconninfoFree(options);
    if (!parses || ambiguous) {
        return error_set(error, ERROR_INVALID,
                         "the database's URL is malformed; it has the form "
                         "postgresql://USER:PASSWORD@HOST:PORT/NAME, with any @, / or %% within a "
                         "part percent-encoded");
    }
    return true;
}

/* For use before the pipeline starts. Gives the first value of the last statement, or 0. */
static bool run_script(struct pg *pg, const char *script, int64_t *value, struct error *error)
{
    PGresult *result = PQexec(pg->connection, script);
    ExecStatusType status = PQresultStatus(result);
    /* A migration may have no statement for this database. */
    bool ok =
        status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_EMPTY_QUERY;

    if (!ok) {
        pg_failed(pg, result, error);
    }
    if (value) {
        *value = PQntuples(result) > 0 ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;
    }
    PQclear(result);
    return ok;
}

static bool read_version(struct pg *pg, enum connect_mode mode, int64_t *version,
                         struct error *error)
{
    int64_t has_table;

    *version = 0;
    if (!run_script(pg,
                    "SELECT count(*) FROM pg_tables"
                    " WHERE schemaname = current_schema() AND tablename = 'fleetprof_schema'",
                    &has_table, error)) {
        return false;
    }
    if (has_table && !run_script(pg, "SELECT count(*) FROM fleetprof_schema", version, error)) {
        return false;
    }
    return schema_check_version(*version, mode, error);
}

static bool migrate(struct pg *pg, struct error *error)
{
    int64_t first;

    if (!run_script(pg, "BEGIN ISOLATION LEVEL READ COMMITTED; " WRITE_LOCK, NULL, error)) {
        return false;
    }
    /* Again, since another daemon may have migrated while this one waited for the lock. */
    if (!read_version(pg, CONNECT_WRITER, &first, error)) {
        return false;
    }
    for (int64_t version = first; version < schema_version; version++) {
        if (!run_script(pg, schema_postgresql_migrations[version], NULL, error)) {
            return false;
        }
        if (!run_script(pg, "INSERT INTO fleetprof_schema DEFAULT VALUES", NULL, error)) {
            return false;
        }
    }
    if (!run_script(pg, "COMMIT", NULL, error)) {
        return false;
    }
    if (first < schema_version) {
        log_info("migrated the database from schema %d to %d", (int)first, schema_version);
    }
    return true;
}

static bool check_server(struct pg *pg, struct error *error)
{
    const char *encoding = PQparameterStatus(pg->connection, "server_encoding");
    PGresult *unsafe =
        PQexec(pg->connection, "SELECT name FROM pg_settings WHERE setting = 'off'"
                               " AND name IN ('fsync', 'synchronous_commit', 'full_page_writes')");

    for (int i = 0; i < PQntuples(unsafe); i++) {
        log_warning(
            "PostgreSQL's %s is off, so commits are not durable: a crash of its machine can "
            "lose uploads that were acknowledged",
            PQgetvalue(unsafe, i, 0));
    }
    PQclear(unsafe);
    if (encoding && strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0) {
        return error_set(error, ERROR_INVALID, "its encoding is %s; create it with UTF8", encoding);
    }
    return true;
}

static bool start_session(struct pg *pg, enum connect_mode mode, struct error *error)
{
    int64_t version;

    if (!run_script(pg, session_settings, NULL, error)) {
        return false;
    }
    if (!read_version(pg, mode, &version, error)) {
        return false;
    }
    if (mode != CONNECT_WRITER) {
        return true;
    }
    if (!check_server(pg, error)) {
        return false;
    }
    if (version != schema_version && !migrate(pg, error)) {
        return false;
    }
    return run_script(pg, writer_settings, NULL, error);
}

static bool set_up(struct pg *pg, enum connect_mode mode, struct error *error)
{
    if (PQstatus(pg->connection) != CONNECTION_OK) {
        return pg_failed(pg, NULL, error);
    }
    if (!start_session(pg, mode, error)) {
        if (error->code == ERROR_INVALID) {
            error_prefix(error, "database %s", PQdb(pg->connection));
        }
        return false;
    }
    if (!PQenterPipelineMode(pg->connection)) {
        return pg_failed(pg, NULL, error);
    }
    return true;
}

static void disconnect(struct tx *tx)
{
    pg_forget(pg_of(tx));
    PQfinish(pg_of(tx)->connection);
    free(tx);
}

/* libpq would print the notice of a server that shuts down, on several lines. */
static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static bool connect_to(const char *url, enum connect_mode mode, struct tx **tx, struct error *error)
{
    /* The URL overrides what stands before it. */
    static const char *const keys[] = {"connect_timeout",
                                       "tcp_user_timeout",
                                       "keepalives_idle",
                                       "keepalives_interval",
                                       "target_session_attrs",
                                       "fallback_application_name",
                                       "dbname",
                                       "client_encoding",
                                       NULL};
    const char *values[] = {"5", "15000", "5", "5", "primary", "fleetprof", url, "UTF8", NULL};

    *tx = NULL;
    if (!check_url(url, error)) {
        return false;
    }
    struct pg *pg = calloc(1, sizeof *pg);
    if (!pg) {
        return error_no_memory(error);
    }
    pg->tx.backend = &postgresql_backend;
    pg->connection = PQconnectdbParams(keys, values, true);
    PQsetNoticeProcessor(pg->connection, ignore_notice, NULL);
    if (!set_up(pg, mode, error)) {
        disconnect(&pg->tx);
        return false;
    }
    *tx = &pg->tx;
    return true;
}

/* A server that shuts down sends a message and then hangs up, which takes two reads to see. */
static bool is_alive(struct tx *tx)
{
    struct pg *pg = pg_of(tx);
    bool alive = !pg->out_of_step;

    for (int reads = 0; alive && reads < 2; reads++) {
        alive = PQconsumeInput(pg->connection);
    }
    return alive;
}

static bool try_write_lock(struct tx *tx, int64_t *version, struct error *error)
{
    if (!sql_run(tx, SQL("BEGIN ISOLATION LEVEL READ COMMITTED"), error)) {
        return false;
    }
    if (!sql_run(tx, SQL(WRITE_LOCK), error)) {
        return false;
    }
    return sql_integer(tx, SQL("SELECT count(*) FROM fleetprof_schema"), version, error);
}

/*
 * A daemon may freeze with the lock. None of the server's timeouts applies in mid-pipeline, so
 * whoever has waited long ends the session of a holder that has fallen silent.
 */
static bool take_write_lock(struct tx *tx, int64_t *version, struct error *error)
{
    int64_t ended;

    if (try_write_lock(tx, version, error)) {
        return true;
    }
    if (error->code != ERROR_BUSY || !tx_roll_back(tx)) {
        return false;
    }
    if (!sql_integer(tx,
                     SQL("SELECT count(pg_terminate_backend(pid))"
                         " FROM pg_locks JOIN pg_stat_activity USING (pid)"
                         " WHERE locktype = 'advisory' AND granted AND objsubid = 1"
                         " AND objid = hashtext(current_schema())::oid"
                         " AND datname = current_database() AND wait_event_type = 'Client'"
                         " AND state_change < now() - interval '8s'"),
                     &ended, error)) {
        return false;
    }
    if (!ended) {
        return error_set(error, ERROR_BUSY, "another daemon or tool is writing to the database");
    }
    log_warning("ended the session of a daemon that had stalled in mid-write");
    return try_write_lock(tx, version, error);
}

static bool begin(struct tx *tx, bool writing, struct error *error)
{
    int64_t version;

    if (!writing) {
        return sql_run(tx, SQL("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"), error);
    }
    if (!take_write_lock(tx, &version, error)) {
        return false;
    }
    if (version != schema_version) {
        return error_set(error, ERROR_UNAVAILABLE,
                         "a newer release has migrated the database; upgrade this daemon");
    }
    return true;
}

static bool in_transaction(struct tx *tx)
{
    PGTransactionStatusType status = PQtransactionStatus(pg_of(tx)->connection);
    return !pg_of(tx)->out_of_step && (status == PQTRANS_INTRANS || status == PQTRANS_INERROR);
}

static bool measure(struct tx *tx, struct usage *usage, struct error *error)
{
    return sql_integer(
        tx,
        SQL("SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r'"
            " AND relnamespace = (SELECT relnamespace FROM pg_class"
            " WHERE oid = 'fleetprof_schema'::regclass)"),
        &usage->database_bytes, error);
}

const struct backend postgresql_backend = {
    .connect = connect_to,
    .disconnect = disconnect,
    .is_alive = is_alive,
    .begin = begin,
    .in_transaction = in_transaction,
    .settle = pg_settle,
    .send = pg_send,
    .changes = pg_changes,
    .open = pg_open,
    .step = pg_step,
    .column = pg_column,
    .close = pg_close,
    .measure = measure,
    .try_claim = "SELECT pg_try_advisory_lock" CLAIM,
    .give_up_claim = "SELECT pg_advisory_unlock" CLAIM,
    .get_last_id = "SELECT pg_sequence_last_value(" ID_SEQUENCE ")",
    .set_last_id = "SELECT setval(" ID_SEQUENCE ", $2)",
    .needs_cursors = true,
};
