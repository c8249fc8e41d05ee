/*
 * Opens the store, and runs work in transactions.
 *
 * A read borrows a connection on the caller's thread. A write joins a list. The writer's thread
 * takes the whole list as a group, runs it in one transaction, commits, and tells each write its
 * outcome, so the group shares the cost of one sync.
 *
 * A write that fails is undone alone, to a savepoint. If the transaction or its commit fails, so
 * does the whole group.
 */
#include "store/store.h"

#include <assert.h>
#include <semaphore.h>
#include <time.h>
#include <unistd.h>

#include "base/log.h"
#include "base/work_queue.h"
#include "store/pool.h"

/* A commit costs as much as a few small uploads, so under load it pays to wait for more of them. */
static const struct timespec wait_for_followers = {.tv_nsec = 5000000};

struct store {
    struct arena arena;
    int lock; /* of the data folder */
    atomic_uint connects;
    struct connection_pool readers;
    struct connection_pool writing; /* has one connection at most */

    struct work_queue *writer; /* one thread; NULL for an onlooker */
    struct task commit;        /* queued whenever `first` is set */
    atomic_int_least64_t commits;
    pthread_mutex_t mutex; /* for the list of waiting writes */
    struct write *first;
    struct write **last;
};

/* Returns false only if the whole transaction is lost. */
static bool run_under_savepoint(struct tx *tx, struct write *write, struct error *error)
{
    if (!tx_run_now(tx, SQL("SAVEPOINT one_write"), error)) {
        return false;
    }
    write->ok = tx_run(tx, write->work, write->context, &write->error);
    if (!tx->backend->in_transaction(tx)) {
        *error = write->error;
        return false;
    }
    if (!write->ok && !sql_run(tx, SQL("ROLLBACK TO one_write"), error)) {
        return false;
    }
    return sql_run(tx, SQL("RELEASE one_write"), error);
}

static bool run_writes(struct tx *tx, struct write *group, bool savepoints, struct error *error)
{
    bool ok = tx->backend->begin(tx, true, error);

    for (struct write *write = group; ok && write; write = write->next) {
        if (write->work) {
            ok = savepoints ? run_under_savepoint(tx, write, error)
                            : tx_run(tx, write->work, write->context, error);
        }
    }
    return ok;
}

static bool run_group(struct tx *tx, struct write *group, struct error *error)
{
    bool repeatable = true;

    if (!group->next) {
        return run_writes(tx, group, false, error);
    }
    for (const struct write *write = group; write; write = write->next) {
        repeatable &= write->repeatable;
    }
    /* A savepoint copies each page that changes. Failures are rare, so it pays to try without. */
    if (repeatable && run_writes(tx, group, false, error)) {
        return true;
    }
    tx_roll_back(tx);
    return run_writes(tx, group, true, error);
}

/* A commit whose outcome is unknown counts as failed, so its uploads are sent again. */
static bool commit_group(struct tx *tx, struct write *group, struct error *error)
{
    bool ok = run_group(tx, group, error);

    if (ok) {
        ok = tx_commit(tx, error);
    }
    tx_roll_back(tx);
    return ok;
}

static bool checkpoint(struct tx *tx, bool empty, struct error *error)
{
    return !tx->backend->checkpoint || tx->backend->checkpoint(tx, empty, error);
}

static struct write *take_group(struct store *store)
{
    pthread_mutex_lock(&store->mutex);
    assert(store->first);
    if (store->first->has_followers) {
        pthread_mutex_unlock(&store->mutex);
        nanosleep(&wait_for_followers, NULL);
        pthread_mutex_lock(&store->mutex);
    }
    struct write *group = store->first;
    store->first = NULL;
    store->last = &store->first;
    pthread_mutex_unlock(&store->mutex);
    return group;
}

static void commit_waiting(struct task *task, size_t thread)
{
    struct store *store = CONTAINER_OF(task, struct store, commit);
    struct write *group = take_group(store);
    struct tx *tx = NULL;
    struct error error;
    bool committed = false;

    (void)thread;
    if (pool_take(&store->writing, &tx, &error)) {
        committed = commit_group(tx, group, &error);
    }
    atomic_fetch_add(&store->commits, 1);
    for (struct write *write = group, *next; write; write = next) {
        next = write->next; /* its owner may free it in done() */
        if (!committed) {
            write->ok = false;
            write->error = error;
        } else if (!write->work) {
            write->ok = checkpoint(tx, true, &write->error);
        }
        write->done(write);
    }
    if (!tx) {
        return;
    }
    /* Only now that the writes are acknowledged, so that they do not wait for it. */
    if (!checkpoint(tx, false, &error)) {
        log_warning("checkpoint: %s", error.message);
    }
    pool_give_back(&store->writing, tx);
}

void store_write_later(struct store *store, struct write *write)
{
    assert(store->writer);
    write->ok = true;
    write->next = NULL;
    pthread_mutex_lock(&store->mutex);
    if (!store->first) {
        work_queue_push(store->writer, &store->commit);
    }
    *store->last = write;
    store->last = &write->next;
    pthread_mutex_unlock(&store->mutex);
}

int64_t store_write_count(struct store *store)
{
    return atomic_load(&store->commits);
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

/* A write without work asks the writer to empty the log. */
bool store_checkpoint(struct store *store, struct error *error)
{
    return store_write(store, NULL, NULL, error);
}

bool store_read(struct store *store, store_work *work, void *context, struct error *error)
{
    struct tx *tx;

    if (!pool_take(&store->readers, &tx, error)) {
        return false;
    }
    bool ok = tx->backend->begin(tx, false, error);
    if (ok) {
        ok = tx_run(tx, work, context, error);
    }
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
    bool ok = sql_integer(tx, SQL(backend->try_claim, TEXT(name)), &claimed, error);
    if (ok && claimed) {
        ok = chore(context, error);
    }
    if (claimed && !sql_integer(tx, SQL(backend->give_up_claim, TEXT(name)), &claimed, &ignored)) {
        tx_disconnect(tx); /* which ends the claim too */
    } else {
        pool_give_back(&store->readers, tx);
    }
    return ok;
}

static bool try_connection(struct connection_pool *pool, struct error *error)
{
    struct tx *tx;

    if (!pool_take(pool, &tx, error)) {
        return false;
    }
    pool_give_back(pool, tx);
    return true;
}

static bool become_owner(struct store *store, const char *place, struct error *error)
{
    if (!store_is_url(place) && !folder_claim(place, &store->lock, error)) {
        return false;
    }
    /* The writer's connection creates or migrates the database, so it comes before any reader. */
    if (!try_connection(&store->writing, error)) {
        return false;
    }
    return work_queue_start(&store->writer, "writer", 1, error);
}

bool store_open(const char *place, enum store_access access, struct store **store,
                struct error *error)
{
    struct store *made = calloc(1, sizeof *made);
    struct database_location location = {0};

    *store = NULL;
    if (!made) {
        return error_no_memory(error);
    }
    made->lock = -1;
    made->commit.run = commit_waiting;
    made->last = &made->first;
    pthread_mutex_init(&made->mutex, NULL);
    bool ok = database_locate(place, &made->arena, &location, error);
    pool_init(&made->readers, location.backend, location.address, CONNECT_READER, &made->connects);
    pool_init(&made->writing, location.backend, location.address, CONNECT_WRITER, &made->connects);
    if (ok && access == STORE_OWNER) {
        ok = become_owner(made, place, error);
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
    struct database_location unused;

    assert(store->lock < 0);
    if (!database_locate(folder, &store->arena, &unused, error)) {
        return false;
    }
    if (!folder_claim(folder, &store->lock, error)) {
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
    work_queue_stop(store->writer);
    pthread_mutex_destroy(&store->mutex);
    pool_fini(&store->readers);
    pool_fini(&store->writing);
    if (store->lock >= 0) {
        close(store->lock);
    }
    arena_fini(&store->arena);
    free(store);
}

bool store_usage(struct tx *tx, struct usage *usage, struct error *error)
{
    if (!sql_row(tx, SQL("SELECT max(id), count(*), sum(size) FROM journal"),
                 INTO(usage, newest_journal_row, journal_rows, journal_bytes), NULL, error)) {
        return false;
    }
    return tx->backend->measure(tx, usage, error);
}

bool store_ping(struct tx *tx, struct error *error)
{
    int64_t build;
    return sql_integer(tx, SQL("SELECT max(id) FROM builds"), &build, error);
}

static bool compact(struct tx *tx, void *more, struct error *error)
{
    return !tx->backend->compact || tx->backend->compact(tx, more, error);
}

bool store_compact(struct store *store, bool *more, struct error *error)
{
    *more = false;
    return store_write(store, compact, more, error);
}

bool store_check(struct tx *tx, struct error *error)
{
    return !tx->backend->check || tx->backend->check(tx, error);
}
