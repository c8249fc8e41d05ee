/*
 * A fold takes one shard at a time, in slices of the journal. It reads a slice and the shard's
 * tallies in one snapshot, counts in memory, and commits the new tallies while it deletes the rows
 * that it read. If another fold has changed any of them meanwhile, the commit fails whole, and the
 * work is dropped. So a crash needs no recovery: the rows are still there for the next fold.
 */
#include "tally/fold.h"

#include <pthread.h>
#include <stdio.h>

enum {
    SLICE_BYTES = 16 << 20
};

/* Fills a batch whose tallies are numbered from the slot `first`. */
struct batch_loader {
    struct tally_batch *batch;
    int64_t first;
    int64_t *revisions;        /* beside the tallies; may be NULL */
    const struct span *wanted; /* NULL for all */
};

static bool load_tally(void *context, const struct blob_row *tally, struct error *error)
{
    const struct batch_loader *loader = context;
    size_t number = (size_t)(tally->slot - loader->first);

    if (loader->revisions) {
        loader->revisions[number] = tally->revision;
    }
    return tally_batch_load(loader->batch, number, tally->blob, tally->samples, error);
}

static bool load_change(void *context, const struct blob_row *change, struct error *error)
{
    const struct batch_loader *loader = context;
    size_t number = (size_t)(change->slot - loader->first);

    if (loader->wanted && (number >= loader->wanted->size || !loader->wanted->data[number])) {
        return true;
    }
    return tally_batch_change(loader->batch, number, (int)change->samples, change->blob, error);
}

struct journal_slice {
    struct tally_batch batch;
    struct fold_record record;
    int64_t revisions[SHARD_SLOTS];
};

static bool read_slice(struct tx *tx, void *context, struct error *error)
{
    struct journal_slice *slice = context;
    struct fold_record *record = &slice->record;
    struct batch_loader loader = {&slice->batch, record->shard * SHARD_SLOTS, slice->revisions,
                                  NULL};

    if (!store_each_tally(tx, record->stream, record->shard, load_tally, &loader, error)) {
        return false;
    }
    return store_each_change(tx, record->stream, record->shard, SLICE_BYTES, load_change, &loader,
                             &record->journal_rows, error);
}

static bool write_slice(struct tx *tx, void *context, struct error *error)
{
    struct journal_slice *slice = context;

    return store_commit_fold(tx, &slice->record, error);
}

static bool count_and_commit(struct store *store, struct journal_slice *slice, struct error *error)
{
    if (!store_read(store, read_slice, slice, error)) {
        return false;
    }
    if (slice->record.journal_rows.count == 0) {
        return true;
    }
    if (!tally_batch_apply(&slice->batch, error)) {
        return false;
    }
    for (size_t i = 0; i < slice->batch.tallies.count; i++) {
        const struct batch_tally *entry = &slice->batch.tallies.at[i];
        struct blob_row tally = {.slot = slice->record.shard * SHARD_SLOTS + (int64_t)i,
                                 .samples = entry->samples,
                                 .revision = slice->revisions[i],
                                 .blob = buffer_span(&entry->tally)};
        if (entry->changed && !vec_push(&slice->record.tallies, tally)) {
            return error_no_memory(error);
        }
    }
    if (!store_write(store, write_slice, slice, error)) {
        /* A conflict means that another fold has done this work. */
        return error->code == ERROR_CONFLICT;
    }
    return true;
}

struct shard_fold {
    struct store *store;
    const struct backlog_row *shard;
    int64_t least_bytes;
    struct scratch scratch; /* lent to each slice in turn */
};

static bool fold_slice(struct shard_fold *fold, const struct stream_kind *kind, struct error *error)
{
    struct journal_slice slice = {
        .batch = {.kind = kind, .scratch = fold->scratch},
        .record = {.stream = fold->shard->stream, .shard = fold->shard->shard},
    };
    bool ok = count_and_commit(fold->store, &slice, error);

    fold->scratch = slice.batch.scratch;
    slice.batch.scratch = (struct scratch){0};
    tally_batch_fini(&slice.batch);
    vec_free(&slice.record.journal_rows);
    vec_free(&slice.record.tallies);
    return ok;
}

static bool fold_shard(void *context, struct error *error)
{
    struct shard_fold *fold = context;
    const struct stream_kind *kind;

    if (!stream_kind_named(fold->shard->kind, &kind, error)) {
        return false;
    }
    /* Only what was waiting at the start counts, or steady uploads would keep this going. */
    for (int64_t left = fold->shard->bytes; left >= fold->least_bytes; left -= SLICE_BYTES) {
        if (!fold_slice(fold, kind, error)) {
            return false;
        }
    }
    return true;
}

static bool fold_shard_unless_taken(struct shard_fold *fold, struct error *error)
{
    char name[64];

    (void)snprintf(name, sizeof name, "fold %lld %lld", (long long)fold->shard->stream,
                   (long long)fold->shard->shard);
    return store_alone(fold->store, name, fold_shard, fold, error);
}

struct backlog {
    int64_t stream;
    struct arena arena;
    struct backlog_rows shards;
};

static bool read_backlog(struct tx *tx, void *context, struct error *error)
{
    struct backlog *backlog = context;

    return store_list_backlog(tx, backlog->stream, &backlog->arena, &backlog->shards, error);
}

static bool fold_shards(struct store *store, int64_t stream, int64_t least_bytes, bool shared,
                        struct error *error)
{
    struct backlog backlog = {.stream = stream};
    struct shard_fold fold = {.store = store, .least_bytes = MAX(least_bytes, 1)};
    bool ok = store_read(store, read_backlog, &backlog, error);
    size_t count = ok ? backlog.shards.count : 0;

    for (size_t i = 0; i < count; i++) {
        struct error failure;

        fold.shard = &backlog.shards.at[i];
        if (fold.shard->bytes < least_bytes) {
            continue;
        }
        /* One damaged shard must not keep the others waiting. The first failure is reported. */
        bool folded =
            shared ? fold_shard_unless_taken(&fold, &failure) : fold_shard(&fold, &failure);
        if (ok && !folded) {
            *error = failure;
            ok = false;
        }
    }
    scratch_fini(&fold.scratch);
    arena_fini(&backlog.arena);
    return ok;
}

/* A fold of huge samples takes much memory, and two at once mostly count the same rows. */
static bool fold_in_turn(struct store *store, int64_t stream, int64_t least_bytes, bool shared,
                         struct error *error)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&turn);
    bool ok = fold_shards(store, stream, least_bytes, shared, error);
    pthread_mutex_unlock(&turn);
    return ok;
}

bool fold_backlog(struct store *store, int64_t stream, struct error *error)
{
    return fold_in_turn(store, stream, 0, false, error);
}

bool fold_a_share(struct store *store, int64_t least_bytes, struct error *error)
{
    return fold_in_turn(store, 0, least_bytes, true, error);
}

bool fold_out_of_turn(struct store *store, struct error *error)
{
    return fold_shards(store, 0, 0, false, error);
}

bool fold_in_memory(struct tx *tx, int64_t stream, const struct span *wanted,
                    struct tally_batch *batch, struct error *error)
{
    struct backlog backlog = {.stream = stream};
    struct batch_loader loader = {.batch = batch, .wanted = wanted};
    struct ids rows = {0};
    bool ok = false;

    if (!read_backlog(tx, &backlog, error)) {
        goto done;
    }
    bool loaded = wanted ? store_each_wanted_tally(tx, stream, *wanted, load_tally, &loader, error)
                         : store_each_tally(tx, stream, ALL_SHARDS, load_tally, &loader, error);
    if (!loaded) {
        goto done;
    }
    for (size_t i = 0; i < backlog.shards.count; i++) {
        if (!store_each_change(tx, stream, backlog.shards.at[i].shard, SIZE_MAX, load_change,
                               &loader, &rows, error)) {
            goto done;
        }
    }
    ok = tally_batch_apply(batch, error);
done:
    vec_free(&rows);
    arena_fini(&backlog.arena);
    return ok;
}
