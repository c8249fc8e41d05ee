/*
 * The normal path of an upload: ingest_submit() → make_ready() → prepare() on a worker → drafted()
 * → the store's writer → committed() → finish(), which starts the next upload of its queue.
 *
 * A worker takes all the small uploads that are ready, so that they share its reads of the store.
 * A bad file or a failed read goes from drafted() straight to finish(). A commit that lost a race
 * goes back to make_ready(); any other failed commit goes to finish().
 *
 * A small file can claim to be huge, so the workers keep to light limits. What exceeds those starts
 * again in prepare_heavy(), one at a time, and memory does not grow with the number of workers.
 */
#include "ingest/ingest.h"

#include <assert.h>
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
    /* A worker takes further uploads up to this size in all, and leaves the rest to the others. */
    BATCH_BYTES = 512 << 10,
};

/* An upload in hand. Of those that may change the same samples, the rest queue behind the first. */
struct pending_upload {
    const char *device;
    const char *app; /* empty unless the upload can only go to that app's own stream */
    struct ingest *ingest;
    struct pending_upload *next;
    struct pending_upload *last; /* of the queue; only in its first */
    struct pending_upload *next_ready;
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
    /* Those that wait for a worker. `preparing` is queued whenever there are any. */
    struct pending_upload *ready;
    struct pending_upload **ready_end;
    struct task preparing;
    void *firsts; /* a tsearch() tree of each queue's first upload */
    size_t in_hand;
    size_t queues;
    size_t heavy; /* uploads that the heavy worker has, or has yet to take */
    size_t unwritten;
    size_t unwritten_bytes;
};

static int compare_queues(const void *left, const void *right)
{
    const struct pending_upload *a = left;
    const struct pending_upload *b = right;
    int order = strcmp(a->device, b->device);

    return order ? order : strcmp(a->app, b->app);
}

/* The mutex is held. */
static void make_ready(struct pending_upload *pending)
{
    struct ingest *ingest = pending->ingest;

    if (!ingest->ready) {
        ingest->ready_end = &ingest->ready;
        work_queue_push(ingest->workers, &ingest->preparing);
    }
    pending->next_ready = NULL;
    *ingest->ready_end = pending;
    ingest->ready_end = &pending->next_ready;
}

static void finish(struct pending_upload *pending)
{
    struct ingest *ingest = pending->ingest;

    pthread_mutex_lock(&ingest->mutex);
    if (pending->next) {
        /* The next has the same key, so it can take this one's place in the tree. */
        struct pending_upload **first = tfind(pending, &ingest->firsts, compare_queues);
        assert(first && *first == pending);
        *first = pending->next;
        pending->next->last = pending->last;
        make_ready(pending->next);
    } else {
        tdelete(pending, &ingest->firsts, compare_queues);
        ingest->queues--;
    }
    pthread_mutex_unlock(&ingest->mutex);

    draft_fini(&pending->draft);
    pending->draft.upload->done(pending->draft.upload);
    free(pending);

    pthread_mutex_lock(&ingest->mutex);
    assert(ingest->in_hand > 0);
    ingest->in_hand--;
    if (ingest->in_hand == 0) {
        pthread_cond_broadcast(&ingest->progress);
    }
    pthread_mutex_unlock(&ingest->mutex);
}

static void conclude(struct pending_upload *pending)
{
    struct write *write = &pending->write;

    if (!write->ok && write->error.code == ERROR_CONFLICT) {
        /* The samples have changed since they were read, so the union must be made again. */
        pending->attempts++;
        if (pending->attempts < MAX_ATTEMPTS) {
            draft_fini(&pending->draft);
            pthread_mutex_lock(&pending->ingest->mutex);
            make_ready(pending);
            pthread_mutex_unlock(&pending->ingest->mutex);
            return;
        }
        write->error.code = ERROR_BUSY;
    }
    pending->draft.upload->ok = write->ok;
    if (!write->ok) {
        pending->draft.upload->error = write->error;
    }
    finish(pending);
}

static void committed(struct write *write)
{
    struct pending_upload *pending = write->context;
    struct ingest *ingest = pending->ingest;

    pthread_mutex_lock(&ingest->mutex);
    ingest->unwritten--;
    ingest->unwritten_bytes -= draft_bytes(&pending->draft);
    pthread_cond_broadcast(&ingest->progress);
    pthread_mutex_unlock(&ingest->mutex);
    conclude(pending);
}

static void count_heavy(struct ingest *ingest, int change)
{
    pthread_mutex_lock(&ingest->mutex);
    ingest->heavy += (size_t)change;
    pthread_mutex_unlock(&ingest->mutex);
}

static void note_heavy_draft(struct draft *draft, bool ok)
{
    struct write *write = &CONTAINER_OF(draft, struct pending_upload, draft)->write;

    *write = (struct write){.upload = &draft->record, .ok = ok, .error = draft->upload->error};
}

/* It waits for the writer, so that only one heavy draft is ever in memory. */
static void prepare_heavy(struct task *task, size_t thread)
{
    struct pending_upload *pending = CONTAINER_OF(task, struct pending_upload, heavy_task);
    struct store *store = pending->ingest->store;
    struct worker_scratch worker = {.heavy = true};
    struct draft *draft = &pending->draft;
    struct write *write = &pending->write;

    (void)thread;
    drafts_prepare(&draft, 1, store, &worker, note_heavy_draft);
    worker_scratch_fini(&worker);
    malloc_trim(0);
    if (write->ok) {
        write->ok = store_write_now(store, write, &write->error);
    }
    count_heavy(pending->ingest, -1);
    conclude(pending);
    malloc_trim(0);
}

static void drafted(struct draft *draft, bool ok)
{
    struct pending_upload *pending = CONTAINER_OF(draft, struct pending_upload, draft);
    struct ingest *ingest = pending->ingest;

    if (!ok && draft->upload->error.code == ERROR_TOO_LARGE) {
        draft_fini(draft);
        count_heavy(ingest, 1);
        work_queue_push(ingest->heavy_worker, &pending->heavy_task);
        return;
    }
    if (!ok) {
        finish(pending);
        return;
    }
    pthread_mutex_lock(&ingest->mutex);
    while (ingest->unwritten_bytes > MAX_UNWRITTEN_BYTES) {
        pthread_cond_wait(&ingest->progress, &ingest->mutex);
    }
    ingest->unwritten++;
    ingest->unwritten_bytes += draft_bytes(&pending->draft);
    assert(ingest->unwritten + ingest->heavy <= ingest->queues);
    size_t being_prepared = ingest->queues - ingest->unwritten - ingest->heavy;
    pthread_mutex_unlock(&ingest->mutex);

    pending->write = (struct write){.upload = &draft->record,
                                    .done = committed,
                                    .context = pending,
                                    .has_followers = draft->has_followers,
                                    .being_prepared = being_prepared};
    store_write_later(ingest->store, &pending->write);
}

/* The mutex is held, and an upload is ready. Returns how many it took. */
static size_t take_ready(struct ingest *ingest, struct draft *drafts[MAX_DRAFTS_AT_ONCE])
{
    size_t count = 0;
    size_t bytes = 0;

    while (ingest->ready && count < MAX_DRAFTS_AT_ONCE) {
        bytes += ingest->ready->draft.upload->body.size;
        if (count > 0 && bytes > BATCH_BYTES) {
            break;
        }
        drafts[count++] = &ingest->ready->draft;
        ingest->ready = ingest->ready->next_ready;
    }
    if (ingest->ready) {
        work_queue_push(ingest->workers, &ingest->preparing);
    }
    return count;
}

static void prepare(struct task *task, size_t thread)
{
    struct ingest *ingest = CONTAINER_OF(task, struct ingest, preparing);
    struct draft *drafts[MAX_DRAFTS_AT_ONCE];

    pthread_mutex_lock(&ingest->mutex);
    size_t count = take_ready(ingest, drafts);
    pthread_mutex_unlock(&ingest->mutex);
    drafts_prepare(drafts, count, ingest->store, &ingest->scratches.at[thread], drafted);
}

static bool join_queue(struct ingest *ingest, struct pending_upload *pending)
{
    pthread_mutex_lock(&ingest->mutex);
    struct pending_upload **first = tsearch(pending, &ingest->firsts, compare_queues);
    if (first) {
        ingest->in_hand++;
        if (*first == pending) {
            ingest->queues++;
            make_ready(pending);
        } else {
            (*first)->last->next = pending;
            (*first)->last = pending;
        }
    }
    pthread_mutex_unlock(&ingest->mutex);
    return first != NULL;
}

static bool is_of_one_app(const struct upload *upload)
{
    for (size_t i = 0; upload->package && stream_kinds[i]; i++) {
        if (stream_kinds[i]->is_of_one_app && stream_kinds[i]->is_of_one_app(upload->body)) {
            return true;
        }
    }
    return false;
}

void ingest_submit(struct ingest *ingest, struct upload *upload)
{
    struct pending_upload *pending = calloc(1, sizeof *pending);

    upload->ok = false;
    if (pending) {
        pending->device = upload->device;
        pending->app = is_of_one_app(upload) ? upload->package : "";
        pending->ingest = ingest;
        pending->draft.upload = upload;
        pending->last = pending;
        pending->heavy_task.run = prepare_heavy;
    }
    if (!pending || !join_queue(ingest, pending)) {
        free(pending);
        (void)error_no_memory(&upload->error);
        upload->done(upload);
    }
}

static bool start_workers(struct ingest *ingest, size_t workers, struct error *error)
{
    if (!vec_zeroed(&ingest->scratches, workers)) {
        return error_no_memory(error);
    }
    if (!work_queue_start(&ingest->workers, "ingest", workers, error)) {
        return false;
    }
    return work_queue_start(&ingest->heavy_worker, "heavy-ingest", 1, error);
}

bool ingest_start(struct store *store, size_t workers, struct ingest **ingest, struct error *error)
{
    struct ingest *made = calloc(1, sizeof *made);

    *ingest = NULL;
    if (!made) {
        return error_no_memory(error);
    }
    made->store = store;
    made->preparing.run = prepare;
    pthread_mutex_init(&made->mutex, NULL);
    pthread_cond_init(&made->progress, NULL);
    if (!start_workers(made, workers, error)) {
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
