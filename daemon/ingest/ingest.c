/*
 * The normal path of an upload: ingest_submit() → prepare() on a worker → commit() on the writer →
 * committed() → finish(), which starts the next upload of its queue.
 *
 * A bad file or a failed read goes from prepare() straight to finish(). A commit that lost a race
 * goes back to prepare(); any other failed commit goes to finish().
 *
 * A small file can claim to be huge, so the workers keep to light limits. What exceeds those starts
 * again in prepare_heavy(), one at a time, and memory does not grow with the number of workers.
 */
#include "ingest/ingest.h"

#include <malloc.h>
#include <pthread.h>
#include <search.h>

#include "base/work_queue.h"
#include "ingest/draft.h"

enum {
    /* Each lost race is another daemon's upload of the same device. */
    MAX_ATTEMPTS = 64,
    /* Past this the workers wait for the writer, so that a slow disk does not fill the memory. */
    MAX_UNWRITTEN_BYTES = 16 << 20,
    /* After a draft this large, a worker gives its memory back. */
    LARGE_DRAFT_BYTES = 16 << 20,
    /* With this many uploads not yet at the writer, the workers stay busy while it waits. */
    MANY_FOLLOWERS = 16,
};

/* An upload in hand. Of those that may change the same samples, the rest queue behind the first. */
struct turn {
    const char *device;
    const char *app; /* empty unless the upload can only go to that app's own stream */
    struct ingest *ingest;
    struct upload *upload;
    struct turn *next;
    struct turn *last; /* of the queue; only in its first */
    struct task task;
    struct task heavy_task;
    struct write write;
    struct draft draft;
    int attempts;
};

struct ingest {
    struct store *store;
    struct work_queue *workers;
    struct work_queue *heavy_worker;
    VEC(struct worker_scratch) scratches;
    pthread_mutex_t mutex;
    pthread_cond_t progress;
    void *turns; /* a tsearch() tree of each queue's first turn */
    size_t in_hand;
    size_t queues;
    size_t unwritten;
    size_t unwritten_bytes;
};

static int compare_turns(const void *left, const void *right)
{
    const struct turn *a = left;
    const struct turn *b = right;
    int order = strcmp(a->device, b->device);

    return order ? order : strcmp(a->app, b->app);
}

static void finish(struct turn *turn)
{
    struct ingest *ingest = turn->ingest;

    pthread_mutex_lock(&ingest->mutex);
    if (turn->next) {
        turn->next->last = turn->last;
        *(struct turn **)tfind(turn, &ingest->turns, compare_turns) = turn->next;
        work_queue_push(ingest->workers, &turn->next->task);
    } else {
        tdelete(turn, &ingest->turns, compare_turns);
        ingest->queues--;
    }
    pthread_mutex_unlock(&ingest->mutex);

    draft_fini(&turn->draft);
    turn->upload->done(turn->upload);
    free(turn);

    pthread_mutex_lock(&ingest->mutex);
    if (--ingest->in_hand == 0) {
        pthread_cond_broadcast(&ingest->progress);
    }
    pthread_mutex_unlock(&ingest->mutex);
}

static bool commit(struct tx *tx, void *context, struct error *error)
{
    return store_commit_upload(tx, &((struct turn *)context)->draft.record, error);
}

static void conclude(struct turn *turn)
{
    struct write *write = &turn->write;

    if (!write->ok && write->error.code == ERROR_CONFLICT) {
        if (++turn->attempts < MAX_ATTEMPTS) {
            draft_fini(&turn->draft);
            work_queue_push(turn->ingest->workers, &turn->task);
            return;
        }
        write->error.code = ERROR_BUSY;
    }
    turn->upload->ok = write->ok;
    if (!write->ok) {
        turn->upload->error = write->error;
    }
    finish(turn);
}

static void committed(struct write *write)
{
    struct turn *turn = write->context;
    struct ingest *ingest = turn->ingest;

    pthread_mutex_lock(&ingest->mutex);
    ingest->unwritten--;
    ingest->unwritten_bytes -= turn->draft.arena.total;
    pthread_cond_broadcast(&ingest->progress);
    pthread_mutex_unlock(&ingest->mutex);
    conclude(turn);
}

/* It waits for the writer, so that only one heavy draft is ever in memory. */
static void prepare_heavy(struct task *task, size_t thread)
{
    struct turn *turn = CONTAINER_OF(task, struct turn, heavy_task);
    struct store *store = turn->ingest->store;
    struct worker_scratch worker = {.heavy = true};
    struct error *error = &turn->write.error;

    (void)thread;
    bool ok = draft_prepare(&turn->draft, turn->upload, store, &worker, error);
    worker_scratch_fini(&worker);
    malloc_trim(0);
    turn->write.ok = ok && store_write(store, commit, turn, error);
    conclude(turn);
    malloc_trim(0);
}

static bool prepare_lightly(struct turn *turn, struct worker_scratch *worker)
{
    struct upload *upload = turn->upload;
    const struct upload_policy *policy = upload->policy;
    struct upload_policy light = *policy;

    light.limits.inflated_bytes = MIN(light.limits.inflated_bytes, (size_t)LIGHT_INFLATED_BYTES);
    light.limits.items = MIN(light.limits.items, (size_t)LIGHT_ITEMS);
    upload->policy = &light;
    bool ok = draft_prepare(&turn->draft, upload, turn->ingest->store, worker, &upload->error);
    upload->policy = policy;
    return ok;
}

static void prepare(struct task *task, size_t thread)
{
    struct turn *turn = CONTAINER_OF(task, struct turn, task);
    struct ingest *ingest = turn->ingest;
    struct worker_scratch *worker = &ingest->scratches.at[thread];

    bool ok = prepare_lightly(turn, worker);
    /* A buffer that once ran out of memory stays failed. */
    if (!ok || turn->draft.arena.total > LARGE_DRAFT_BYTES) {
        worker_scratch_fini(worker);
    }
    if (!ok && turn->upload->error.code == ERROR_TOO_LARGE) {
        draft_fini(&turn->draft);
        work_queue_push(ingest->heavy_worker, &turn->heavy_task);
        return;
    }
    if (!ok) {
        finish(turn);
        return;
    }
    pthread_mutex_lock(&ingest->mutex);
    while (ingest->unwritten_bytes > MAX_UNWRITTEN_BYTES) {
        pthread_cond_wait(&ingest->progress, &ingest->mutex);
    }
    ingest->unwritten++;
    ingest->unwritten_bytes += turn->draft.arena.total;
    bool has_followers = ingest->queues - ingest->unwritten >= MANY_FOLLOWERS;
    pthread_mutex_unlock(&ingest->mutex);

    turn->write = (struct write){.work = commit,
                                 .done = committed,
                                 .context = turn,
                                 .repeatable = true,
                                 .has_followers = has_followers};
    store_write_later(ingest->store, &turn->write);
}

static bool join_queue(struct ingest *ingest, struct turn *turn)
{
    pthread_mutex_lock(&ingest->mutex);
    struct turn **first = tsearch(turn, &ingest->turns, compare_turns);
    if (first) {
        ingest->in_hand++;
        if (*first == turn) {
            ingest->queues++;
            work_queue_push(ingest->workers, &turn->task);
        } else {
            (*first)->last->next = turn;
            (*first)->last = turn;
        }
    }
    pthread_mutex_unlock(&ingest->mutex);
    return first != NULL;
}

void ingest_submit(struct ingest *ingest, struct upload *upload)
{
    struct turn *turn = calloc(1, sizeof *turn);

    upload->ok = false;
    if (turn) {
        turn->device = upload->device;
        turn->app = upload->package && profile_looks_regular(upload->body) ? upload->package : "";
        turn->ingest = ingest;
        turn->upload = upload;
        turn->last = turn;
        turn->task.run = prepare;
        turn->heavy_task.run = prepare_heavy;
    }
    if (!turn || !join_queue(ingest, turn)) {
        free(turn);
        (void)error_no_memory(&upload->error);
        upload->done(upload);
    }
}

bool ingest_start(struct store *store, size_t workers, struct ingest **ingest, struct error *error)
{
    struct ingest *made = calloc(1, sizeof *made);

    *ingest = NULL;
    if (!made) {
        return error_no_memory(error);
    }
    made->store = store;
    pthread_mutex_init(&made->mutex, NULL);
    pthread_cond_init(&made->progress, NULL);
    if (!(vec_zeroed(&made->scratches, workers) || error_no_memory(error)) ||
        !work_queue_start(&made->workers, "ingest", workers, error) ||
        !work_queue_start(&made->heavy_worker, "heavy-ingest", 1, error)) {
        ingest_stop(made);
        return false;
    }
    *ingest = made;
    return true;
}

void ingest_stop(struct ingest *ingest)
{
    if (!ingest) {
        return;
    }
    pthread_mutex_lock(&ingest->mutex);
    while (ingest->in_hand > 0) {
        pthread_cond_wait(&ingest->progress, &ingest->mutex);
    }
    pthread_mutex_unlock(&ingest->mutex);

    work_queue_stop(ingest->workers);
    work_queue_stop(ingest->heavy_worker);
    for (size_t i = 0; i < ingest->scratches.count; i++) {
        worker_scratch_fini(&ingest->scratches.at[i]);
    }
    vec_free(&ingest->scratches);
    pthread_cond_destroy(&ingest->progress);
    pthread_mutex_destroy(&ingest->mutex);
    free(ingest);
}
