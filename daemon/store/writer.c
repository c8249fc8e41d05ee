/*
 * A write joins a list. A free thread takes the first and those like it as a group, runs them
 * in one transaction, commits, and tells each write its outcome. So the group shares one sync.
 *
 * A write waits while another lane has its device, so no lane waits for another's lock on one.
 *
 * Uploads are run as one batch, which refuses single ones before it has changed anything. Other
 * work that fails is undone alone, to a savepoint. If the transaction or its commit fails, so does
 * the whole group. That includes a commit whose outcome is unknown, so its uploads are sent again.
 */
#include "store/writer.h"

#include <assert.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/work_queue.h"
#include "store/internal.h"

/* A commit costs as much as a few small uploads, so it pays to wait for those on their way. */
#define WAIT_FOR_FOLLOWERS (SECOND / 200)

enum {
    /* Others wait while a group holds its locks. Ingest limits the bytes of the uploads. */
    MAX_GROUP_UPLOADS = 128,
    MAX_GROUP_WORKS = 64,
    MANY_UPLOADS = 16,
    /* More would wait less for the server, but make smaller groups and need more connections. */
    LANES = 4,
    /* Devices are told apart by a hash, so one now and then waits for a stranger. */
    DEVICE_HASHES = 1 << 14,
};

struct writer {
    struct connection_pool pool;
    struct work_queue *threads;
    struct task commit;
    atomic_int_least64_t commits;

    pthread_mutex_t mutex; /* for the rest */
    struct write *first;
    struct write **last;
    size_t waiting;
    bool expects_more;            /* the last write said so */
    pthread_cond_t complete;      /* it no longer does, or a whole group waits */
    bool is_queued;               /* `commit` is, or a thread is about to take a group */
    bool is_taken[DEVICE_HASHES]; /* by a group that is under way */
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

/* Its last statements are not waited for, so that they share a round trip with the commit. */
static bool run_alone(struct tx *tx, struct write *write, struct error *error)
{
    if (!write->work || write->work(tx, write->context, error)) {
        return true;
    }
    /* A statement that failed unnoticed misled the work, so its error replaces the work's. */
    tx->backend->settle(tx, error);
    return false;
}

static bool commit_works(struct tx *tx, struct write *group, struct error *error)
{
    bool ok = tx->backend->begin(tx, group->scope, error);

    if (ok && !group->next) {
        ok = run_alone(tx, group, error);
        return ok && tx_commit(tx, error);
    }
    for (struct write *write = group; ok && write; write = write->next) {
        ok = !write->work || run_under_savepoint(tx, write, error);
    }
    return ok && tx_commit(tx, error);
}

static bool checkpoint(struct tx *tx, bool empty, struct error *error)
{
    return !tx->backend->checkpoint || tx->backend->checkpoint(tx, empty, error);
}

static size_t most_in_group(const struct writer *writer, const struct write *first)
{
    if (first->upload) {
        return MAX_GROUP_UPLOADS;
    }
    /* Several would lock their rows in no order, and each savepoint would take a round trip. */
    return writer->pool.backend->is_server ? 1 : MAX_GROUP_WORKS;
}

static bool are_alike(const struct write *one, const struct write *other)
{
    return !one->upload == !other->upload && one->scope == other->scope;
}

const char *write_device(const struct write *write)
{
    return write->upload ? write->upload->device : write->device;
}

/* Returns NULL if the write locks no device. */
static bool *taken_flag(struct writer *writer, const struct write *write)
{
    const char *device = write_device(write);

    if (!device) {
        return NULL;
    }
    return &writer->is_taken[crc32_z(0, (const Bytef *)device, strlen(device)) % DEVICE_HASHES];
}

/* The mutex is held for this function and the next five. */
static bool must_wait(struct writer *writer, const struct write *write)
{
    const bool *is_taken = taken_flag(writer, write);
    return is_taken && *is_taken;
}

static void mark_devices(struct writer *writer, const struct write *group, bool taken)
{
    for (const struct write *write = group; write; write = write->next) {
        bool *is_taken = taken_flag(writer, write);
        if (is_taken) {
            *is_taken = taken;
        }
    }
}

static void call_a_thread(struct writer *writer)
{
    if (writer->first && !writer->is_queued) {
        writer->is_queued = true;
        work_queue_push(writer->threads, &writer->commit);
    }
}

/* Returns NULL if each write must wait. */
static struct write *unlink_group(struct writer *writer)
{
    struct write *group = NULL;
    struct write **group_end = &group;
    struct write **link = &writer->first;

    for (size_t count = 0; *link && (!group || count < most_in_group(writer, group));) {
        struct write *write = *link;
        if (must_wait(writer, write) || (group && !are_alike(group, write))) {
            link = &write->next;
            continue;
        }
        *link = write->next;
        *group_end = write;
        group_end = &write->next;
        count++;
        writer->waiting--;
    }
    if (!*link) {
        writer->last = link;
    }
    *group_end = NULL;
    return group;
}

static bool is_worth_waiting(const struct writer *writer)
{
    return writer->expects_more && writer->waiting < MAX_GROUP_UPLOADS;
}

static void wait_for_followers(struct writer *writer)
{
    struct timespec end = steady_time_after(WAIT_FOR_FOLLOWERS);

    while (is_worth_waiting(writer) &&
           pthread_cond_timedwait(&writer->complete, &writer->mutex, &end) == 0) {
    }
}

/* Returns NULL if there is nothing that this thread could do. */
static struct write *take_group(struct writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    assert(writer->first && writer->is_queued);
    wait_for_followers(writer);
    struct write *group = unlink_group(writer);
    writer->is_queued = false;
    /* Otherwise the groups that are under way call one as they end. */
    if (group) {
        mark_devices(writer, group, true);
        call_a_thread(writer);
    }
    pthread_mutex_unlock(&writer->mutex);
    return group;
}

static void end_group(struct writer *writer, const struct write *group)
{
    pthread_mutex_lock(&writer->mutex);
    mark_devices(writer, group, false);
    call_a_thread(writer);
    pthread_mutex_unlock(&writer->mutex);
    atomic_fetch_add(&writer->commits, 1);
}

static void commit_waiting(struct task *task, size_t thread)
{
    struct writer *writer = CONTAINER_OF(task, struct writer, commit);
    struct write *group = take_group(writer);
    struct tx *tx = NULL;
    struct error error;
    bool committed = false;

    (void)thread;
    if (!group) {
        return;
    }
    if (pool_take(&writer->pool, &tx, &error)) {
        committed =
            group->upload ? commit_uploads(tx, group, &error) : commit_works(tx, group, &error);
        tx_roll_back(tx);
    }
    end_group(writer, group);
    for (struct write *write = group, *next; write; write = next) {
        next = write->next; /* its owner may free it in done() */
        if (!committed) {
            write->ok = false;
            write->error = error;
        } else if (!write->work && !write->upload) {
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
    pool_give_back(&writer->pool, tx);
}

/*
 * Whether the write should wait for others. Even a small commit writes a dozen of SQLite's pages,
 * so any company is worth it. A server's commits cost less, and run side by side.
 */
static bool has_company(const struct writer *writer, const struct write *write)
{
    size_t least = writer->pool.backend->is_server ? MANY_UPLOADS : 1;

    return write->has_followers || write->being_prepared >= least;
}

void writer_add(struct writer *writer, struct write *write)
{
    write->ok = true;
    write->next = NULL;
    pthread_mutex_lock(&writer->mutex);
    *writer->last = write;
    writer->last = &write->next;
    writer->waiting++;
    writer->expects_more = has_company(writer, write);
    if (!is_worth_waiting(writer)) {
        pthread_cond_signal(&writer->complete);
    }
    call_a_thread(writer);
    pthread_mutex_unlock(&writer->mutex);
}

struct connection_pool *writer_pool(struct writer *writer)
{
    return &writer->pool;
}

int64_t writer_commits(struct writer *writer)
{
    return writer ? atomic_load(&writer->commits) : 0;
}

bool writer_start(struct database_location location, enum connect_mode mode,
                  struct pool_counts *counts, struct writer **writer, struct error *error)
{
    struct writer *made = calloc(1, sizeof *made);
    bool is_lane = mode == CONNECT_LANE;

    *writer = NULL;
    if (!made) {
        return error_no_memory(error);
    }
    made->commit.run = commit_waiting;
    made->last = &made->first;
    pthread_mutex_init(&made->mutex, NULL);
    steady_cond_init(&made->complete);
    pool_init(&made->pool, location.backend, location.address, mode, counts);
    bool ok = is_lane || pool_try(&made->pool, error);
    if (!ok || !work_queue_start(&made->threads, "writer", is_lane ? LANES : 1, error)) {
        writer_stop(made);
        return false;
    }
    *writer = made;
    return true;
}

void writer_stop(struct writer *writer)
{
    if (!writer) {
        return;
    }
    work_queue_stop(writer->threads);
    pthread_cond_destroy(&writer->complete);
    pthread_mutex_destroy(&writer->mutex);
    pool_fini(&writer->pool);
    free(writer);
}
