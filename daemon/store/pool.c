/* Keeps connections for reuse, and remembers for a moment that the server was away. */
#include "store/pool.h"

#include "base/clock.h"
#include "base/log.h"

/* Finding that a server is away takes seconds. Requests that queued meanwhile share the answer. */
#define OUTAGE_MEMORY (SECOND / 5)

void pool_init(struct connection_pool *pool, const struct backend *backend, const char *address,
               enum connect_mode mode, struct pool_counts *counts)
{
    *pool = (struct connection_pool){
        .backend = backend, .address = address, .mode = mode, .counts = counts};
    pthread_mutex_init(&pool->mutex, NULL);
}

void pool_fini(struct connection_pool *pool)
{
    for (struct tx *tx = pool->idle, *next; tx; tx = next) {
        next = tx->next_idle;
        tx_disconnect(tx);
    }
    pthread_mutex_destroy(&pool->mutex);
}

static struct tx *take_idle(struct connection_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    struct tx *tx = pool->idle;
    pool->idle = tx ? tx->next_idle : NULL;
    pthread_mutex_unlock(&pool->mutex);
    return tx;
}

/* A connection by any pool ends the outage, or /readyz could say ready while uploads fail. */
static bool check_no_outage(struct connection_pool *pool, struct error *error)
{
    pthread_mutex_lock(&pool->mutex);
    bool lasts =
        pool->outage.code && pool->connects_before_outage == atomic_load(&pool->counts->connects);
    bool recent = lasts && llabs(clock_now() - pool->outage_time) < OUTAGE_MEMORY;
    if (recent) {
        *error = pool->outage;
    }
    pthread_mutex_unlock(&pool->mutex);
    return !recent;
}

static void note_attempt(struct connection_pool *pool, unsigned connects_before, bool ok,
                         struct error *error)
{
    pthread_mutex_lock(&pool->mutex);
    /* The address worked before, so the database has changed, as by a newer release's migration. */
    if (!ok && pool->has_connected && error->code == ERROR_INVALID) {
        error->code = ERROR_UNAVAILABLE;
    }
    pool->has_connected |= ok;
    if (ok && pool->outage.code && pool->mode == CONNECT_READER) {
        log_info("the database is back");
    }
    pool->outage = !ok && error->code == ERROR_UNAVAILABLE ? *error : (struct error){0};
    pool->outage_time = clock_now();
    pool->connects_before_outage = connects_before;
    atomic_fetch_add(&pool->counts->connects, ok);
    pthread_mutex_unlock(&pool->mutex);
}

bool pool_take(struct connection_pool *pool, struct tx **tx, struct error *error)
{
    unsigned losses = atomic_load(&pool->counts->losses);

    /* Each idle connection to a server that has frozen or stepped down would fail a request. */
    for (*tx = take_idle(pool); *tx; *tx = take_idle(pool)) {
        if ((*tx)->losses_before == losses && pool->backend->is_alive(*tx)) {
            return true;
        }
        tx_disconnect(*tx);
    }
    if (!check_no_outage(pool, error)) {
        return false;
    }
    unsigned connects_before = atomic_load(&pool->counts->connects);
    bool ok = pool->backend->connect(pool->address, pool->mode, tx, error);
    note_attempt(pool, connects_before, ok, error);
    if (ok) {
        (*tx)->losses_before = losses;
    }
    return ok;
}

void pool_give_back(struct connection_pool *pool, struct tx *tx)
{
    tx_roll_back(tx);
    if (!pool->backend->is_alive(tx)) {
        /* Others that were in use meanwhile are lost for the same cause, which counts once. */
        unsigned losses = tx->losses_before;
        atomic_compare_exchange_strong(&pool->counts->losses, &losses, losses + 1);
        tx_disconnect(tx);
        return;
    }
    pthread_mutex_lock(&pool->mutex);
    tx->next_idle = pool->idle;
    pool->idle = tx;
    pthread_mutex_unlock(&pool->mutex);
}

bool pool_try(struct connection_pool *pool, struct error *error)
{
    struct tx *tx;

    if (!pool_take(pool, &tx, error)) {
        return false;
    }
    pool_give_back(pool, tx);
    return true;
}
