/*
 * A fold goes in steps. A step takes a slice of one shard's journal, or the whole of several small
 * shards'. It reads those and their tallies in one snapshot, counts in memory, and commits the new
 * tallies while it deletes the rows that it read. If another fold has changed any of them
 * meanwhile, the commit fails whole, and the step reads again. So a crash needs no recovery: the
 * rows are still there for the next fold.
 */
#include "tally/fold.h"

#include <stdio.h>

#include "base/turns.h"

enum {
    SLICE_BYTES = 16 << 20,
    /* Of a step with several shards, their tallies included. */
    SHARED_STEP_BYTES = 4 << 20,
    STEP_SHARDS = 128,
    /* A step of less need not wait for its turn. */
    SMALL_STEP_BYTES = 1 << 20,
    /* Daemons claim the shards in this many shares. */
    SHARES = 8,
    /* Each conflict is another fold's success. */
    MAX_ATTEMPTS = 8,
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

struct shard_slice {
    const struct backlog_row *shard;
    struct tally_batch batch;
    int64_t revisions[SHARD_SLOTS];
};

/* One call's folding. */
struct folding {
    struct store *store;
    int64_t least_bytes;
    bool in_turn;
    struct backlog_rows shards; /* those in hand */
    bool has_emptied;           /* a tally */

    /* The step's. */
    VEC(struct shard_slice) slices;
    struct fold_record record;
    struct scratch scratch; /* lent to each slice in turn */
};

/* A shard that shares its step takes little more than was waiting when the step was planned. */
static size_t slice_bytes(const struct folding *folding, const struct backlog_row *shard)
{
    return (size_t)MIN(shard->bytes + SLICE_BYTES / (int64_t)folding->slices.count, SLICE_BYTES);
}

static bool read_slice(struct tx *tx, struct folding *folding, struct shard_slice *slice,
                       struct error *error)
{
    const struct backlog_row *shard = slice->shard;
    struct batch_loader loader = {&slice->batch, shard->shard * SHARD_SLOTS, slice->revisions,
                                  NULL};

    if (!stream_kind_named(shard->kind, &slice->batch.kind, error)) {
        return false;
    }
    if (!store_each_tally(tx, shard->stream, shard->shard, load_tally, &loader, error)) {
        return false;
    }
    return store_each_change(tx, shard->stream, shard->shard, slice_bytes(folding, shard),
                             load_change, &loader, &folding->record.journal_rows, error);
}

static bool read_step(struct tx *tx, void *context, struct error *error)
{
    struct folding *folding = context;
    bool ok = true;

    for (size_t i = 0; ok && i < folding->slices.count; i++) {
        const struct backlog_row *shard = folding->slices.at[i].shard;
        ok = store_announce_fold(tx, shard->stream, shard->shard, slice_bytes(folding, shard),
                                 error);
    }
    for (size_t i = 0; ok && i < folding->slices.count; i++) {
        ok = read_slice(tx, folding, &folding->slices.at[i], error);
    }
    return ok;
}

static bool apply_with_scratch(struct folding *folding, struct tally_batch *batch,
                               struct error *error)
{
    scratch_fini(&batch->scratch);
    batch->scratch = folding->scratch;
    bool ok = tally_batch_apply(batch, error);
    folding->scratch = batch->scratch;
    batch->scratch = (struct scratch){0};
    return ok;
}

static bool count_slice(struct folding *folding, struct shard_slice *slice, struct error *error)
{
    if (!apply_with_scratch(folding, &slice->batch, error)) {
        return false;
    }
    for (size_t i = 0; i < slice->batch.tallies.count; i++) {
        const struct batch_tally *entry = &slice->batch.tallies.at[i];
        struct folded_tally tally = {.stream = slice->shard->stream,
                                     .row = {.slot = slice->shard->shard * SHARD_SLOTS + (int64_t)i,
                                             .samples = entry->samples,
                                             .revision = slice->revisions[i],
                                             .blob = buffer_span(&entry->tally)}};
        if (!entry->changed) {
            continue;
        }
        folding->has_emptied |= entry->samples == 0;
        if (!vec_push(&folding->record.tallies, tally)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool write_step(struct tx *tx, void *record, struct error *error)
{
    return store_commit_fold(tx, record, error);
}

static bool count_and_commit(struct folding *folding, struct error *error)
{
    struct write write = {.work = write_step, .context = &folding->record, .scope = SCOPE_OWN_ROWS};

    if (!store_read(folding->store, read_step, folding, error)) {
        return false;
    }
    if (folding->record.journal_rows.count == 0) {
        return true;
    }
    for (size_t i = 0; i < folding->slices.count; i++) {
        if (!count_slice(folding, &folding->slices.at[i], error)) {
            return false;
        }
    }
    return store_write_now(folding->store, &write, error);
}

static bool try_step(struct folding *folding, struct backlog_rows shards, struct error *error)
{
    if (!vec_zeroed(&folding->slices, shards.count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < shards.count; i++) {
        folding->slices.at[i].shard = &shards.at[i];
    }
    bool ok = count_and_commit(folding, error);
    for (size_t i = 0; i < shards.count; i++) {
        tally_batch_fini(&folding->slices.at[i].batch);
    }
    vec_free(&folding->slices);
    vec_free(&folding->record.journal_rows);
    vec_free(&folding->record.tallies);
    return ok;
}

static int64_t weight_of(const struct backlog_row *shard)
{
    return shard->bytes + shard->tally_bytes;
}

/* A fold of huge samples takes much memory, and two at once mostly count the same rows. */
static bool fold_step(struct folding *folding, struct backlog_rows shards, struct error *error)
{
    static struct turns large_steps = TURNS_INITIALIZER;
    int64_t weight = 0;
    bool ok = false;

    for (size_t i = 0; i < shards.count; i++) {
        weight += weight_of(&shards.at[i]);
    }
    bool takes_turn = folding->in_turn && weight >= SMALL_STEP_BYTES;
    if (takes_turn) {
        turns_wait(&large_steps);
    }
    for (int attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
        ok = try_step(folding, shards, error);
        if (ok || error->code != ERROR_CONFLICT) {
            break;
        }
    }
    if (takes_turn) {
        scratch_fini(&folding->scratch); /* or each fold that waits would hold on to its own */
        turns_end(&large_steps);
    }
    /* What still waits is then left to the folds that have won so often. */
    return ok || error->code == ERROR_CONFLICT;
}

/* Only what was waiting at the start counts, or steady uploads would keep this going. */
static bool fold_one_shard(struct folding *folding, struct backlog_row *shard, struct error *error)
{
    for (int64_t left = shard->bytes; left >= folding->least_bytes; left -= SLICE_BYTES) {
        if (!fold_step(folding, (struct backlog_rows){shard, 1}, error)) {
            return false;
        }
    }
    return true;
}

/* One damaged shard must not keep the others waiting. The first failure is reported. */
static bool fold_each_alone(struct folding *folding, struct backlog_rows shards,
                            struct error *error)
{
    struct error later;
    bool ok = true;

    for (size_t i = 0; i < shards.count; i++) {
        ok &= fold_one_shard(folding, &shards.at[i], ok ? error : &later);
    }
    return ok;
}

static bool is_shards_fault(const struct error *error)
{
    return error->code == ERROR_CORRUPT || error->code == ERROR_TOO_LARGE;
}

static bool fold_together(struct folding *folding, struct backlog_rows shards, struct error *error)
{
    if (shards.count > 1 && fold_step(folding, shards, error)) {
        return true;
    }
    if (shards.count > 1 && !is_shards_fault(error)) {
        return false;
    }
    return fold_each_alone(folding, shards, error);
}

/* How many of the first make a step. */
static size_t plan_step(struct backlog_rows shards)
{
    int64_t weight = weight_of(&shards.at[0]);
    size_t count = 1;

    for (; count < MIN(shards.count, STEP_SHARDS); count++) {
        weight += weight_of(&shards.at[count]);
        if (weight > SHARED_STEP_BYTES) {
            break;
        }
    }
    return count;
}

static bool fold_shards_in_hand(void *context, struct error *error)
{
    struct folding *folding = context;
    struct backlog_rows left = folding->shards;
    bool ok = true;

    while (left.count > 0) {
        struct backlog_rows step = {left.at, plan_step(left)};
        struct error failure;
        bool folded = fold_together(folding, step, &failure);

        if (ok && !folded) {
            *error = failure;
            ok = false;
        }
        if (!folded && failure.code == ERROR_UNAVAILABLE) {
            break;
        }
        left = (struct backlog_rows){left.at + step.count, left.count - step.count};
    }
    return ok;
}

static bool drop_slots(struct tx *tx, void *more, struct error *error)
{
    return store_drop_empty_slots(tx, more, error);
}

/* A key can name a package, so its slot must not outlast its samples. */
static bool finish_folding(struct folding *folding, bool ok, struct error *error)
{
    scratch_fini(&folding->scratch);
    for (bool more = folding->has_emptied; ok && more;) {
        ok = store_write(folding->store, drop_slots, &more, error);
    }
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

static bool fold_all(struct store *store, int64_t stream, bool in_turn, struct error *error)
{
    struct backlog backlog = {.stream = stream};
    struct folding folding = {.store = store, .least_bytes = 1, .in_turn = in_turn};
    bool ok = store_read(store, read_backlog, &backlog, error);

    if (ok) {
        folding.shards = backlog.shards;
        ok = fold_shards_in_hand(&folding, error);
    }
    arena_fini(&backlog.arena);
    return finish_folding(&folding, ok, error);
}

bool fold_backlog(struct store *store, int64_t stream, struct error *error)
{
    return fold_all(store, stream, true, error);
}

bool fold_out_of_turn(struct store *store, struct error *error)
{
    return fold_all(store, 0, false, error);
}

/* `folding->shards` has room for the whole backlog. */
static bool fold_share(struct folding *folding, struct backlog_rows backlog, int64_t share,
                       struct error *error)
{
    char claim[sizeof "fold 99"];

    folding->shards.count = 0;
    for (size_t i = 0; i < backlog.count; i++) {
        const struct backlog_row *shard = &backlog.at[i];
        if ((shard->stream + shard->shard) % SHARES == share &&
            shard->bytes >= folding->least_bytes) {
            folding->shards.at[folding->shards.count++] = *shard;
        }
    }
    if (folding->shards.count == 0) {
        return true;
    }
    (void)snprintf(claim, sizeof claim, "fold %u", (unsigned)share % SHARES);
    return store_alone(folding->store, claim, fold_shards_in_hand, folding, error);
}

static bool fold_shares(struct folding *folding, struct backlog *backlog, struct error *error)
{
    struct error later;
    bool ok = true;

    folding->shards.at =
        arena_array(&backlog->arena, backlog->shards.count, sizeof *folding->shards.at);
    if (!folding->shards.at) {
        return error_no_memory(error);
    }
    for (int64_t share = 0; share < SHARES; share++) {
        ok &= fold_share(folding, backlog->shards, share, ok ? error : &later);
    }
    return ok;
}

bool fold_a_share(struct store *store, int64_t least_bytes, struct error *error)
{
    struct backlog backlog = {0};
    struct folding folding = {.store = store, .least_bytes = MAX(least_bytes, 1), .in_turn = true};
    bool ok = store_read(store, read_backlog, &backlog, error);

    if (ok) {
        ok = fold_shares(&folding, &backlog, error);
    }
    arena_fini(&backlog.arena);
    return finish_folding(&folding, ok, error);
}

bool fold_in_memory(struct tx *tx, int64_t stream, const struct span *wanted,
                    struct tally_batch *batch, struct error *error)
{
    struct backlog backlog = {.stream = stream};
    struct batch_loader loader = {.batch = batch, .wanted = wanted};
    struct journal_rows rows = {0};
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
