/*
 * Starts transactions with the locks of their scope, and holds claims.
 *
 * Every writer holds a shared lock on the table fleetprof_schema, which one that must be alone
 * takes for itself. Those that go in turn also take an advisory lock. Uploads and folds take
 * neither, and rely on the locks of the rows that they touch: see internal.h.
 */
#include "store/postgresql/postgresql.h"

#include <pthread.h>

#include "base/clock.h"

#define CLAIM "(hashtext(current_schema()), hashtext($1))"
/* The server ends a session that is silent for this long, and so its claim. It is new in 14. */
#define SET_IDLE_TIMEOUT                                                                           \
    "SELECT set_config('idle_session_timeout', $1, false)"                                         \
    " WHERE current_setting('idle_session_timeout', true) IS NOT NULL"
#define CLAIM_LIFETIME "10s"
#define RENEW_CLAIM_EVERY (2 * SECOND)

static bool check_schema(struct tx *tx, struct error *error)
{
    return pg_send(tx,
                   SQL("SELECT 1 FROM fleetprof_schema HAVING count(*) = $1", INT(schema_version)),
                   SEND_CHECKING_SCHEMA, error);
}

bool pg_begin(struct tx *tx, enum tx_scope scope, struct error *error)
{
    if (scope == SCOPE_GLANCE) {
        return true;
    }
    if (scope == SCOPE_READ) {
        return sql_run(tx, SQL("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"), error);
    }
    if (!sql_run(tx, SQL("BEGIN ISOLATION LEVEL READ COMMITTED"), error)) {
        return false;
    }
    if (scope != SCOPE_OWN_ROWS && !sql_run(tx, SQL(TAKE_TURN), error)) {
        return false;
    }
    const char *lock =
        scope == SCOPE_ALONE ? EXCLUDE_WRITERS : "LOCK fleetprof_schema IN ROW SHARE MODE";
    if (!sql_run(tx, SQL(lock), error)) {
        return false;
    }
    return check_schema(tx, error);
}

bool pg_check_writable(struct tx *tx, struct error *error)
{
    struct {
        int64_t is_read_only;
        int64_t lacks_standby;
    } server;

    if (!check_schema(tx, error)) {
        return false;
    }
    if (!sql_row(tx,
                 SQL("SELECT current_setting('default_transaction_read_only')::bool"
                     " OR pg_is_in_recovery(),"
                     " EXISTS (SELECT FROM pg_stat_activity WHERE " LACKS_STANDBY("5s") ")"),
                 INTO(&server, is_read_only, lacks_standby), NULL, error)) {
        return false;
    }
    if (server.is_read_only) {
        pg_of(tx)->is_spent = true;
        return error_set(error, ERROR_UNAVAILABLE, "the database is unavailable: it is read-only");
    }
    if (server.lacks_standby) {
        return error_set(error, ERROR_UNAVAILABLE, "the database is unavailable: " NO_STANDBY);
    }
    return true;
}

/* Keeps a claim's session from falling silent, unless the whole process freezes. */
struct renewal {
    struct tx *tx; /* its thread's, until that ends */
    pthread_mutex_t mutex;
    pthread_cond_t ending;
    bool is_over;
};

static void *renew_claim(void *argument)
{
    struct renewal *renewal = argument;
    struct error ignored; /* a claim that is lost only lets another daemon repeat the work */

    pthread_mutex_lock(&renewal->mutex);
    while (!renewal->is_over) {
        struct timespec next = steady_time_after(RENEW_CLAIM_EVERY);
        if (pthread_cond_timedwait(&renewal->ending, &renewal->mutex, &next) != 0) {
            tx_run_now(renewal->tx, SQL("SELECT 1"), &ignored);
        }
    }
    pthread_mutex_unlock(&renewal->mutex);
    return NULL;
}

static bool do_while_renewing(struct tx *tx, store_chore *chore, void *context, struct error *error)
{
    struct renewal renewal = {.tx = tx, .mutex = PTHREAD_MUTEX_INITIALIZER};
    pthread_t thread;
    bool ok;

    steady_cond_init(&renewal.ending);
    if (pthread_create(&thread, NULL, renew_claim, &renewal) != 0) {
        ok = error_no_memory(error);
    } else {
        ok = chore(context, error);
        pthread_mutex_lock(&renewal.mutex);
        renewal.is_over = true;
        pthread_cond_signal(&renewal.ending);
        pthread_mutex_unlock(&renewal.mutex);
        pthread_join(thread, NULL);
    }
    pthread_cond_destroy(&renewal.ending);
    return ok;
}

bool pg_do_alone(struct tx *tx, const char *name, store_chore *chore, void *context,
                 struct error *error)
{
    struct error ignored;
    int64_t claimed = 0;
    bool ok = sql_run(tx, SQL(SET_IDLE_TIMEOUT, TEXT(CLAIM_LIFETIME)), error);

    if (ok) {
        ok = sql_integer(tx, SQL("SELECT pg_try_advisory_lock" CLAIM, TEXT(name)), &claimed, error);
    }
    if (ok && claimed) {
        ok = do_while_renewing(tx, chore, context, error);
        sql_run(tx, SQL("SELECT pg_advisory_unlock" CLAIM, TEXT(name)), &ignored);
    }
    if (!tx_run_now(tx, SQL(SET_IDLE_TIMEOUT, TEXT("0")), &ignored)) {
        pg_of(tx)->is_spent = true; /* closing it ends the claim too */
    }
    return ok;
}
