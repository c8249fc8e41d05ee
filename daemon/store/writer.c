/*
 * A write joins a list. The writer's thread takes the first and those like it as a group, runs them
 * in one transaction, commits, and tells each write its outcome. So the group shares one sync.
 *
 * Uploads are run as one batch, which refuses single ones before it has changed anything. Other
 * work that fails is undone alone, to a savepoint. If the transaction or its commit fails, so does
 * the whole group. That includes a commit whose outcome is unknown, so its uploads are sent again.
 */
#include "store/writer.h"

#include <assert.h>
#include <time.h>

#include "base/log.h"
#include "base/work_queue.h"
#include "store/internal.h"

/* A commit costs as much as a few small uploads, so under load it pays to wait for more of them. */
static const struct timespec wait_for_followers = {.tv_nsec = 5000000};

enum {
    /* Others wait while a group holds its locks. Ingest limits the bytes of the uploads. */
    MAX_GROUP_UPLOADS = 128,
    MAX_GROUP_WORKS = 16,
};

struct writer {
    struct connection_pool pool; /* has one connection at most */
    struct work_queue *thread;
    struct task commit; /* queued whenever `first` is set */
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
    /* Several would lock their rows in no order, and could deadlock with other daemons. */
    bool locks_rows = first->scope == SCOPE_OWN_ROWS && writer->pool.backend->is_server;
    return locks_rows ? 1 : MAX_GROUP_WORKS;
}

static bool are_alike(const struct write *one, const struct write *other)
{
    return !one->upload == !other->upload && one->scope == other->scope;
}

/* The list is locked, and not empty. */
static struct write *unlink_group(struct writer *writer)
{
    const struct write *first = writer->first;
    size_t room = most_in_group(writer, first);
    struct write *group = NULL;
    struct write **group_end = &group;
    struct write **link = &writer->first;

    while (*link && room > 0) {
        struct write *write = *link;
        if (!are_alike(first, write)) {
            link = &write->next;
            continue;
        }
        *link = write->next;
        *group_end = write;
        group_end = &write->next;
        room--;
    }
    if (!*link) {
        writer->last = link;
    }
    *group_end = NULL;
    return group;
}

static struct write *take_group(struct writer *writer)
{
    pthread_mutex_lock(&writer->mutex);
    assert(writer->first);
    if (writer->first->has_followers) {
        pthread_mutex_unlock(&writer->mutex);
        nanosleep(&wait_for_followers, NULL);
        pthread_mutex_lock(&writer->mutex);
    }
    struct write *group = unlink_group(writer);
    if (writer->first) {
        writer->first->has_followers = false; /* it has waited already */
        work_queue_push(writer->thread, &writer->commit);
    }
    pthread_mutex_unlock(&writer->mutex);
    return group;
}

static void commit_waiting(struct task *task, size_t thread)
{
    struct writer *writer = CONTAINER_OF(task, struct writer, commit);
    struct write *group = take_group(writer);
    struct tx *tx = NULL;
    struct error error;
    bool committed = false;

    (void)thread;
    if (pool_take(&writer->pool, &tx, &error)) {
        committed =
            group->upload ? commit_uploads(tx, group, &error) : commit_works(tx, group, &error);
        tx_roll_back(tx);
    }
    atomic_fetch_add(&writer->commits, 1);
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

void writer_add(struct writer *writer, struct write *write)
{
    write->ok = true;
    write->next = NULL;
    pthread_mutex_lock(&writer->mutex);
    if (!writer->first) {
        work_queue_push(writer->thread, &writer->commit);
    }
    *writer->last = write;
    writer->last = &write->next;
    pthread_mutex_unlock(&writer->mutex);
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
    pool_init(&made->pool, location.backend, location.address, mode, counts);
    bool ok = is_lane || pool_try(&made->pool, error);
    if (!ok || !work_queue_start(&made->thread, is_lane ? "lane" : "writer", 1, error)) {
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
    work_queue_stop(writer->thread);
    pthread_mutex_destroy(&writer->mutex);
    pool_fini(&writer->pool);
    free(writer);
}
