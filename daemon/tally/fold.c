#include "tally/fold.h"

#include <pthread.h>
#include <stdio.h>

enum {
    SLICE_BYTES = 16 << 20
};

/* The ledger's accounts are numbered from the slot `first`. */
struct posting {
    struct tally_batch *batch;
    int64_t first;
    int64_t *revisions; /* by account; may be NULL */
};

struct slice {
    struct tally_batch batch;
    struct fold_record record;
    int64_t revisions[SHARD_SLOTS];
};

static bool load_tally(void *context, const struct blob_row *tally, struct error *error)
{
    const struct posting *posting = context;
    size_t entry = (size_t)(tally->slot - posting->first);

    if (posting->revisions) {
        posting->revisions[entry] = tally->revision;
    }
    return tally_batch_load(posting->batch, entry, tally->blob, tally->samples, error);
}

static bool post_change(void *context, const struct blob_row *change, struct error *error)
{
    const struct posting *posting = context;
    return tally_batch_change(posting->batch, (size_t)(change->slot - posting->first),
                              (int)change->samples, change->blob, error);
}

static bool read_slice(struct tx *tx, void *context, struct error *error)
{
    struct slice *slice = context;
    struct fold_record *record = &slice->record;
    struct posting posting = {&slice->batch, record->shard * SHARD_SLOTS, slice->revisions};

    return store_each_tally(tx, record->stream, record->shard, load_tally, &posting, error) &&
           store_each_change(tx, record->stream, record->shard, SLICE_BYTES, post_change, &posting,
                             &record->journal_rows, error);
}

static bool list_changed_tallies(struct slice *slice, struct error *error)
{
    for (size_t i = 0; i < slice->batch.tallies.count; i++) {
        const struct batch_tally *entry = &slice->batch.tallies.at[i];
        struct blob_row tally = {slice->record.shard * SHARD_SLOTS + (int64_t)i, entry->samples,
                                 slice->revisions[i], buffer_span(&entry->tally)};
        if (entry->changed && !vec_push(&slice->record.tallies, tally)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool write_slice(struct tx *tx, void *context, struct error *error)
{
    return store_commit_fold(tx, &((struct slice *)context)->record, error);
}

static bool fold_slice(struct store *store, const struct backlog_row *shard,
                       struct scratch *scratch, struct error *error)
{
    struct slice slice = {
        .batch = {.scratch = *scratch},
        .record = {.stream = shard->stream, .shard = shard->shard},
    };
    bool ok = stream_kind_named(shard->kind, &slice.batch.kind, error) &&
              store_read(store, read_slice, &slice, error) &&
              (slice.record.journal_rows.count == 0 ||
               (tally_batch_apply(&slice.batch, error) && list_changed_tallies(&slice, error) &&
                (store_write(store, write_slice, &slice, error) || error->code == ERROR_CONFLICT)));

    *scratch = slice.batch.scratch;
    slice.batch.scratch = (struct scratch){0};
    tally_batch_fini(&slice.batch);
    vec_free(&slice.record.journal_rows);
    vec_free(&slice.record.tallies);
    return ok;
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

struct shard_fold {
    struct store *store;
    const struct backlog_row *shard;
    int64_t least_bytes;
    struct scratch scratch;
};

static bool fold_shard(void *context, struct error *error)
{
    struct shard_fold *fold = context;
    bool ok = true;

    for (int64_t left = fold->shard->bytes; ok && left >= fold->least_bytes; left -= SLICE_BYTES) {
        ok = fold_slice(fold->store, fold->shard, &fold->scratch, error);
    }
    return ok;
}

static bool fold_shards(struct store *store, int64_t stream, int64_t least_bytes, bool shared,
                        struct error *error)
{
    struct backlog backlog = {.stream = stream};
    struct shard_fold fold = {.store = store, .least_bytes = MAX(least_bytes, 1)};
    bool ok = store_read(store, read_backlog, &backlog, error);
    struct error later;

    /* One damaged shard must not keep the others waiting. */
    for (size_t i = 0, count = ok ? backlog.shards.count : 0; i < count; i++) {
        struct error *failure = ok ? error : &later;
        char name[64];
        fold.shard = &backlog.shards.at[i];
        (void)snprintf(name, sizeof name, "fold %lld %lld", (long long)fold.shard->stream,
                       (long long)fold.shard->shard);
        ok &= fold.shard->bytes < least_bytes ||
              (shared ? store_alone(store, name, fold_shard, &fold, failure)
                      : fold_shard(&fold, failure));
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

bool fold_in_memory(struct tx *tx, int64_t stream, struct tally_batch *batch, struct error *error)
{
    struct backlog backlog = {.stream = stream};
    struct posting posting = {.batch = batch};
    struct ids rows = {0};
    bool ok = read_backlog(tx, &backlog, error) &&
              store_each_tally(tx, stream, ALL_SHARDS, load_tally, &posting, error);

    for (size_t i = 0; ok && i < backlog.shards.count; i++) {
        ok = store_each_change(tx, stream, backlog.shards.at[i].shard, SIZE_MAX, post_change,
                               &posting, &rows, error);
    }
    vec_free(&rows);
    arena_fini(&backlog.arena);
    return ok && tally_batch_apply(batch, error);
}
