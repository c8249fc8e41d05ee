/* Connects, checks the server, migrates, and gives a session its settings and its stripe. */
#include "store/postgresql/postgresql.h"

#include "base/log.h"

/* A row's lock would not do: while uploads share it without a pause, nobody gets it alone. */
#define BUILD_LOCK "(hashtext('builds of ' || current_schema()), hashtext($1))"
#define ID_SEQUENCE "pg_get_serial_sequence($1, 'id')::regclass"

/* Plans are made once, perhaps while tables are small, and every statement has an index to use. */
static const char session_settings[] =
    "SET enable_seqscan = off; SET jit = off;"
    "SET plan_cache_mode = force_generic_plan;"
    "SET client_min_messages = error;"
    /* The server then frees a vanished daemon's locks. */
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;"
    "SET tcp_keepalives_count = 3;"
    /* By this, wait.c knows the sessions that it may end. */
    "SELECT pg_advisory_lock_shared(" SESSION_LOCKS ", -1);";
/* The timeout is longer than wait.c takes to end a frozen session. It takes the lowest stripe. */
static const char writer_settings[] =
    "SET lock_timeout = '20s';"
    "SELECT stripe FROM generate_series(0, 9999) AS stripe"
    " WHERE pg_try_advisory_lock(" SESSION_LOCKS ", stripe) LIMIT 1;";

static bool has_numeric_ports(const PQconninfoOption *option)
{
    while (strcmp(option->keyword, "port") != 0) {
        option++;
    }
    return !option->val || !option->val[strspn(option->val, "0123456789,")];
}

/* Whether libpq can read the first `size` bytes of the URL. */
static bool is_readable(const char *url, size_t size)
{
    char *start = strndup(url, size);
    PQconninfoOption *options = start ? PQconninfoParse(start, NULL) : NULL;
    bool readable = options && has_numeric_ports(options);

    PQconninfoFree(options);
    free(start);
    return readable;
}

/* libpq's messages quote a URL that it cannot parse, and a password that lands in another part. */
static bool check_url(const char *url, struct error *error)
{
    const char *authority = strstr(url, "://") + strlen("://");
    const char *at = strchr(authority, '@');
    /* Either means that a password has an @ or a / that is not percent-encoded. */
    bool ambiguous =
        at && (strchr(at + 1, '@') || memchr(authority, '/', (size_t)(at - authority)));

    if (!ambiguous && is_readable(url, strlen(url))) {
        return true;
    }
    if (!ambiguous && is_readable(url, strcspn(url, "?"))) {
        return error_set(error, ERROR_INVALID,
                         "the database's URL is malformed after its ?; each parameter there must "
                         "be NAME=VALUE, with a name that libpq knows, such as sslmode");
    }
    return error_set(error, ERROR_INVALID,
                     "the database's URL is malformed; it has the form "
                     "postgresql://USER:PASSWORD@HOST:PORT/NAME, with any @, / or %% within a "
                     "part percent-encoded");
}

/* Returns the last statement's result, or that of the one that failed. For before the pipeline. */
static PGresult *run_to_end(struct pg *pg, const char *script)
{
    PGresult *last = NULL;

    if (!PQsendQuery(pg->connection, script) || !pg_flush(pg)) {
        return NULL;
    }
    for (PGresult *next = pg_next_result(pg); next; next = pg_next_result(pg)) {
        PQclear(last);
        last = next;
        if (PQstatus(pg->connection) != CONNECTION_OK) {
            break;
        }
    }
    if (pg->gave_up) {
        PQclear(last);
        return NULL;
    }
    return last;
}

/* Gives the first value of the last statement, or 0. */
static bool run_script(struct pg *pg, const char *script, int64_t *value, struct error *error)
{
    PGresult *result = run_to_end(pg, script);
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

    if (!run_script(pg, "BEGIN ISOLATION LEVEL READ COMMITTED; " TAKE_TURN, NULL, error)) {
        return false;
    }
    /* Again, since another daemon may have migrated while this one waited for the lock. */
    if (!read_version(pg, CONNECT_WRITER, &first, error)) {
        return false;
    }
    bool has_older_writers = first > 0 && first < schema_version;
    if (has_older_writers && !run_script(pg, EXCLUDE_WRITERS, NULL, error)) {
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
        run_to_end(pg, "SELECT name FROM pg_settings WHERE setting = 'off'"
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

/* libpq would print the notice of a server that shuts down, on several lines. */
static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

static bool read_process(struct pg *pg, struct error *error)
{
    int64_t process;

    if (!run_script(pg, "SELECT pg_backend_pid()", &process, error)) {
        return false;
    }
    pg->process = (int)process;
    return true;
}

/* Even after a failure, the connection needs PQfinish(). */
static bool open_connection(struct pg *pg, struct error *error)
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
    const char *values[] = {"5",         "15000", "5",    "5", "read-write",
                            "fleetprof", pg->url, "UTF8", NULL};

    pg->connection = PQconnectdbParams(keys, values, true);
    if (PQstatus(pg->connection) != CONNECTION_OK || PQsetnonblocking(pg->connection, true) != 0) {
        return pg_failed(pg, NULL, error);
    }
    PQsetNoticeProcessor(pg->connection, ignore_notice, NULL);
    pg->process = PQbackendPID(pg->connection);
    return read_process(pg, error);
}

/* A pooler that lends a session for each transaction gives it to two clients, or one client two. */
static bool check_own_session(struct pg *pg, struct error *error)
{
    struct pg other = {.url = pg->url};
    int first = pg->process;

    /* Only a pooler, of whatever sort, makes up the number that it tells a client at the start. */
    if (first == PQbackendPID(pg->connection)) {
        return true;
    }
    bool ok = open_connection(&other, error);
    bool is_shared = ok && other.process == first;
    PQfinish(other.connection);
    for (int i = 0; ok && !is_shared && i < 2; i++) {
        ok = read_process(pg, error);
        is_shared = ok && pg->process != first;
    }
    if (is_shared) {
        return error_set(error, ERROR_INVALID,
                         "it is behind a pooler in transaction mode, which would lose the daemon's "
                         "locks and statements; connect directly, or use session mode (in "
                         "PgBouncer, pool_mode = session)");
    }
    return ok;
}

static bool start_session(struct pg *pg, enum connect_mode mode, struct error *error)
{
    bool is_first_writer = mode == CONNECT_WRITER;
    int64_t version;

    /* First, so that no setting stays behind in a session that others use. */
    if (mode != CONNECT_LANE && !check_own_session(pg, error)) {
        return false;
    }
    if (!run_script(pg, session_settings, NULL, error)) {
        return false;
    }
    if (!read_version(pg, mode, &version, error)) {
        return false;
    }
    if (is_first_writer && !check_server(pg, error)) {
        return false;
    }
    if (is_first_writer && version != schema_version && !migrate(pg, error)) {
        return false;
    }
    if (is_first_writer || mode == CONNECT_LANE) {
        return run_script(pg, writer_settings, &pg->tx.stripe, error);
    }
    return true;
}

static bool set_up(struct pg *pg, enum connect_mode mode, struct error *error)
{
    if (!open_connection(pg, error)) {
        return false;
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

static bool connect_to(const char *url, enum connect_mode mode, struct tx **tx, struct error *error)
{
    *tx = NULL;
    if (!check_url(url, error)) {
        return false;
    }
    struct pg *pg = calloc(1, sizeof *pg);
    if (!pg) {
        return error_no_memory(error);
    }
    pg->tx.backend = &postgresql_backend;
    pg->url = url;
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
    bool alive = !pg->out_of_step && !pg->is_spent;

    for (int reads = 0; alive && reads < 2; reads++) {
        alive = PQconsumeInput(pg->connection);
    }
    return alive;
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
    .begin = pg_begin,
    .commit = pg_commit,
    .roll_back = pg_roll_back,
    .in_transaction = pg_in_transaction,
    .settle = pg_settle,
    .send = pg_send,
    .changes = pg_changes,
    .open = pg_open,
    .step = pg_step,
    .column = pg_column,
    .close = pg_close,
    .measure = measure,
    .check_writable = pg_check_writable,
    .do_alone = pg_do_alone,
    .share_build = "SELECT pg_advisory_xact_lock_shared" BUILD_LOCK,
    .lock_build = "SELECT pg_advisory_xact_lock" BUILD_LOCK,
    .try_lock_build = "SELECT pg_try_advisory_xact_lock" BUILD_LOCK,
    .reserve_member = "SELECT nextval('members_id_seq')",
    .reserve_device = "SELECT nextval('devices_id_seq')"
                      " WHERE NOT EXISTS (SELECT 1 FROM devices WHERE name = $1)",
    .get_last_id = "SELECT pg_sequence_last_value(" ID_SEQUENCE ")",
    .set_last_id = "SELECT setval(" ID_SEQUENCE ", $2)",
    .is_server = true,
};
