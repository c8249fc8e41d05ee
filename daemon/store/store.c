/* Opens the store, and hands out transactions. */
#include "store/store.h"

#include <semaphore.h>
#include <unistd.h>

#include "base/log.h"
#include "base/work_queue.h"
#include "store/folder.h"
#include "store/location.h"
#include "store/writer.h"

struct store {
    struct arena arena;
    int lock; /* of the data folder */
    atomic_uint connects;
    struct pool readers;
    struct pool writing; /* has one connection at most */
    struct writer *writer;
};

static bool try_connection(struct pool *pool, struct error *error)
{
    struct tx *tx;
    bool ok = pool_take(pool, &tx, error);

    if (ok) {
        pool_give_back(pool, tx);
    }
    return ok;
}

bool store_open(const char *place, enum store_access access, struct store **store,
                struct error *error)
{
    struct store *made = calloc(1, sizeof *made);
    struct location location = {0};

    *store = NULL;
    if (!made) {
        return error_no_memory(error);
    }
    made->lock = -1;
    bool ok = locate(place, &made->arena, &location, error);
    pool_init(&made->readers, location.backend, location.address, CONNECT_READER, &made->connects);
    pool_init(&made->writing, location.backend, location.address, CONNECT_WRITER, &made->connects);
    if (ok && access == STORE_OWNER) {
        ok = (store_is_url(place) || folder_claim(place, &made->lock, error)) &&
             try_connection(&made->writing, error) &&
             writer_start(&made->writing, &made->writer, error);
    }
    if (!ok || !try_connection(&made->readers, error)) {
        store_close(made);
        return false;
    }
    *store = made;
    return true;
}

bool store_claim_folder(struct store *store, const char *folder, struct error *error)
{
    struct location unused;

    if (!locate(folder, &store->arena, &unused, error) ||
        !folder_claim(folder, &store->lock, error)) {
        return false;
    }
    if (access(unused.address, F_OK) == 0) {
        log_warning("ignoring the SQLite database %s, since the configuration names PostgreSQL",
                    unused.address);
    }
    return true;
}

void store_close(struct store *store)
{
    if (!store) {
        return;
    }
    writer_stop(store->writer);
    pool_fini(&store->readers);
    pool_fini(&store->writing);
    if (store->lock >= 0) {
        close(store->lock);
    }
    arena_fini(&store->arena);
    free(store);
}

bool store_read(struct store *store, store_work *work, void *context, struct error *error)
{
    struct tx *tx;

    if (!pool_take(&store->readers, &tx, error)) {
        return false;
    }
    bool ok = tx->backend->begin(tx, false, error) && tx_run(tx, work, context, error);
    pool_give_back(&store->readers, tx);
    return ok;
}

bool store_alone(struct store *store, const char *name, store_chore *chore, void *context,
                 struct error *error)
{
    const struct backend *backend = store->readers.backend;
    struct error ignored;
    struct tx *tx;
    int64_t claimed = 0;

    if (!backend->try_claim) {
        return chore(context, error);
    }
    if (!pool_take(&store->readers, &tx, error)) {
        return false;
    }
    bool ok = sql_integer(tx, SQL(backend->try_claim, TEXT(name)), &claimed, error) &&
              (!claimed || chore(context, error));
    if (claimed && !sql_integer(tx, SQL(backend->give_up_claim, TEXT(name)), &claimed, &ignored)) {
        tx_disconnect(tx);
    } else {
        pool_give_back(&store->readers, tx);
    }
    return ok;
}

void store_write_later(struct store *store, struct write *write)
{
    writer_push(store->writer, write);
}

int64_t store_write_count(struct store *store)
{
    return writer_commit_count(store->writer);
}

struct awaited_write {
    struct write write;
    sem_t finished;
};

static void wake_waiter(struct write *write)
{
    sem_post(&CONTAINER_OF(write, struct awaited_write, write)->finished);
}

bool store_write(struct store *store, store_work *work, void *context, struct error *error)
{
    struct awaited_write awaited = {
        .write = {.work = work, .done = wake_waiter, .context = context}};

    sem_init(&awaited.finished, 0, 0);
    store_write_later(store, &awaited.write);
    while (sem_wait(&awaited.finished) != 0) {
    }
    sem_destroy(&awaited.finished);
    if (!awaited.write.ok) {
        *error = awaited.write.error;
    }
    return awaited.write.ok;
}

bool store_checkpoint(struct store *store, struct error *error)
{
    return store_write(store, NULL, NULL, error);
}
