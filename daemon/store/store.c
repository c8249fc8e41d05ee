/* Opens the store, and hands out transactions. */
#include "store/store.h"

#include <semaphore.h>
#include <unistd.h>

#include "base/log.h"
#include "base/work_queue.h"
#include "store/backend.h"
#include "store/pool.h"
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

/* A commit costs as much as a few small uploads, so under load it pays to wait for company. */
static const struct timespec wait_for_followers = {.tv_nsec = 5000000};

struct writer {
    struct pool *pool;
    struct work_queue *queue;
    struct task commit; /* queued whenever `first` is set */
    pthread_mutex_t mutex;
    struct write *first;
    struct write **last;
    atomic_int_least64_t commits;
};

static bool run_and_wait(struct tx *tx, struct sql sql, struct error *error)
{
    return sql_run(tx, sql, error) && tx->backend->settle(tx, error);
}

/* False if the whole transaction is lost. */
static bool run_under_savepoint(struct tx *tx, struct write *write, struct error *error)
{
    if (!run_and_wait(tx, SQL("SAVEPOINT one_write"), error)) {
        return false;
    }
    write->ok = tx_run(tx, write->work, write->context, &write->error);
    if (!tx->backend->in_transaction(tx)) {
        *error = write->error;
        return false;
    }
    return (write->ok || sql_run(tx, SQL("ROLLBACK TO one_write"), error)) &&
           sql_run(tx, SQL("RELEASE one_write"), error);
}

static bool run_writes(struct tx *tx, struct write *group, bool savepoints, struct error *error)
{
    bool ok = tx->backend->begin(tx, true, error);

    for (struct write *write = group; ok && write; write = write->next) {
        ok = !write->work || (savepoints ? run_under_savepoint(tx, write, error)
                                         : tx_run(tx, write->work, write->context, error));
    }
    return ok;
}

/* A savepoint copies each page that changes. Failures are rare, so it pays to try without. */
static bool run_group(struct tx *tx, struct write *group, struct error *error)
{
    bool alone = !group->next;
    bool repeatable = true;

    for (const struct write *write = group; write; write = write->next) {
        repeatable &= write->repeatable;
    }
    bool ok = (alone || repeatable) && run_writes(tx, group, false, error);
    if (!ok && !alone) {
        tx_roll_back(tx);
        ok = run_writes(tx, group, true, error);
    }
    ok = ok && tx_commit(tx, error);
    tx_roll_back(tx);
    return ok;
}

static bool checkpoint(struct tx *tx, bool empty, struct error *error)
{
    return !tx->backend->checkpoint || tx->backend->checkpoint(tx, empty, error);
}

static void commit_waiting(struct task *task, size_t thread)
{
    struct writer *writer = CONTAINER_OF(task, struct writer, commit);
    struct error error;

    (void)thread;
    pthread_mutex_lock(&writer->mutex);
    if (writer->first->has_followers) {
        pthread_mutex_unlock(&writer->mutex);
        nanosleep(&wait_for_followers, NULL);
        pthread_mutex_lock(&writer->mutex);
    }
    struct write *group = writer->first;
    writer->first = NULL;
    writer->last = &writer->first;
    pthread_mutex_unlock(&writer->mutex);

    struct tx *tx = NULL;
    /* A commit whose outcome is unknown counts as failed, so its upload is sent again. */
    bool committed = pool_take(writer->pool, &tx, &error) && run_group(tx, group, &error);
    atomic_fetch_add(&writer->commits, 1);
    for (struct write *write = group, *next; write; write = next) {
        next = write->next;
        if (!committed) {
            write->ok = false;
            write->error = error;
        } else if (!write->work) {
            write->ok = checkpoint(tx, true, &write->error);
        }
        write->done(write);
    }
    if (tx && !checkpoint(tx, false, &error)) {
        log_warning("checkpoint: %s", error.message);
    }
    if (tx) {
        pool_give_back(writer->pool, tx);
    }
}

static bool writer_start(struct pool *pool, struct writer **writer, struct error *error)
{
    struct writer *made = calloc(1, sizeof *made);

    *writer = made;
    if (!made) {
        return error_no_memory(error);
    }
    made->pool = pool;
    made->commit.run = commit_waiting;
    made->last = &made->first;
    pthread_mutex_init(&made->mutex, NULL);
    return work_queue_start(&made->queue, "writer", 1, error);
}

static void writer_stop(struct writer *writer)
{
    if (writer) {
        work_queue_stop(writer->queue);
        pthread_mutex_destroy(&writer->mutex);
        free(writer);
    }
}

static void writer_push(struct writer *writer, struct write *write)
{
    write->ok = true;
    write->next = NULL;
    pthread_mutex_lock(&writer->mutex);
    if (!writer->first) {
        work_queue_push(writer->queue, &writer->commit);
    }
    *writer->last = write;
    writer->last = &write->next;
    pthread_mutex_unlock(&writer->mutex);
}

static int64_t writer_commit_count(struct writer *writer)
{
    return atomic_load(&writer->commits);
}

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
