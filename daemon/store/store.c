/*
 * Opens the store, and runs work in transactions.
 *
 * A read borrows a connection on the caller's thread. A write goes to the writer. On a server,
 * uploads and other writes of one device go to the lanes instead, which commit side by side.
 */
#include "store/store.h"

#include <assert.h>
#include <semaphore.h>
#include <unistd.h>

#include "base/log.h"
#include "base/work_queue.h"
#include "store/writer.h"

struct store {
    struct arena arena;
    int lock; /* of the data folder */
    struct pool_counts counts;
    struct connection_pool readers;
    struct writer *writer; /* NULL for an onlooker */
    struct writer *lanes;  /* NULL for SQLite too */
};

void store_write_later(struct store *store, struct write *write)
{
    assert(store->writer);
    writer_add(store->lanes && write_device(write) ? store->lanes : store->writer, write);
}

int64_t store_write_count(struct store *store)
{
    return writer_commits(store->writer) + writer_commits(store->lanes);
}

struct awaited_write {
    struct write write;
    sem_t finished;
};

static void wake_waiter(struct write *write)
{
    sem_post(&CONTAINER_OF(write, struct awaited_write, write)->finished);
}

bool store_write_now(struct store *store, const struct write *write, struct error *error)
{
    struct awaited_write awaited = {.write = *write};

    awaited.write.done = wake_waiter;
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

bool store_write(struct store *store, store_work *work, void *context, struct error *error)
{
    return store_write_now(store, &(struct write){.work = work, .context = context}, error);
}

/* A write without work asks the writer to empty the log. */
bool store_checkpoint(struct store *store, struct error *error)
{
    return store_write(store, NULL, NULL, error);
}

static bool read_through(struct connection_pool *pool, enum tx_scope scope, store_work *work,
                         void *context, struct error *error)
{
    struct tx *tx;

    if (!pool_take(pool, &tx, error)) {
        return false;
    }
    bool ok = tx->backend->begin(tx, scope, error);
    if (ok) {
        ok = tx_run(tx, work, context, error);
    }
    pool_give_back(pool, tx);
    return ok;
}

bool store_read(struct store *store, store_work *work, void *context, struct error *error)
{
    return read_through(&store->readers, SCOPE_READ, work, context, error);
}

bool store_glance(struct store *store, store_work *work, void *context, struct error *error)
{
    return read_through(&store->readers, SCOPE_GLANCE, work, context, error);
}

bool store_await(struct tx *tx, struct error *error)
{
    return sql_await(tx, error);
}

bool store_alone(struct store *store, const char *name, store_chore *chore, void *context,
                 struct error *error)
{
    const struct backend *backend = store->readers.backend;
    struct tx *tx;

    if (!backend->do_alone) {
        return chore(context, error);
    }
    if (!pool_take(&store->readers, &tx, error)) {
        return false;
    }
    bool ok = backend->do_alone(tx, name, chore, context, error);
    pool_give_back(&store->readers, tx);
    return ok;
}

static bool start_writer(struct store *store, enum connect_mode mode, struct writer **writer,
                         struct error *error)
{
    struct database_location location = {store->readers.backend, store->readers.address};

    return writer_start(location, mode, &store->counts, writer, error);
}

static bool become_owner(struct store *store, const char *place, struct error *error)
{
    if (!store_is_url(place) && !folder_claim(place, &store->lock, error)) {
        return false;
    }
    /* The writer's connection creates or migrates the database, so it comes before any other. */
    if (!start_writer(store, CONNECT_WRITER, &store->writer, error)) {
        return false;
    }
    if (!store->readers.backend->is_server) {
        return true;
    }
    return start_writer(store, CONNECT_LANE, &store->lanes, error);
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
    bool ok = database_locate(place, &made->arena, &location, error);
    pool_init(&made->readers, location.backend, location.address, CONNECT_READER, &made->counts);
    if (ok && access == STORE_OWNER) {
        ok = become_owner(made, place, error);
    }
    if (!ok || !pool_try(&made->readers, error)) {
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
    writer_stop(store->lanes);
    /* SQLite's last connection moves the log into the file, which only the writer's can. */
    pool_fini(&store->readers);
    writer_stop(store->writer);
    if (store->lock >= 0) {
        close(store->lock);
    }
    arena_fini(&store->arena);
    free(store);
}

bool store_journal_usage(struct tx *tx, struct usage *usage, struct error *error)
{
    return sql_row(tx, SQL("SELECT max(id), count(*), sum(size) FROM journal"),
                   INTO(usage, newest_journal_row, journal_rows, journal_bytes), NULL, error);
}

bool store_usage(struct tx *tx, struct usage *usage, struct error *error)
{
    if (!store_journal_usage(tx, usage, error)) {
        return false;
    }
    return tx->backend->measure(tx, usage, error);
}

static bool ping(struct tx *tx, void *context, struct error *error)
{
    int64_t build;

    (void)context;
    return sql_integer(tx, SQL("SELECT max(id) FROM builds"), &build, error);
}

static bool check_writable(struct tx *tx, void *context, struct error *error)
{
    (void)context;
    return tx->backend->check_writable(tx, error);
}

/* An upload needs a connection of each sort. */
bool store_check_ready(struct store *store, struct error *error)
{
    if (store->lanes &&
        !read_through(writer_pool(store->lanes), SCOPE_GLANCE, check_writable, NULL, error)) {
        return false;
    }
    return store_glance(store, ping, NULL, error);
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
