#include "tally/tally_batch.h"

/* Settling rewrites the tallies, so a batch also grows with them, to keep the total cost linear. */
enum {
    SMALLEST_BATCH = 24 << 20
};

void tally_batch_fini(struct tally_batch *batch)
{
    for (size_t i = 0; i < batch->tallies.count; i++) {
        buffer_fini(&batch->tallies.at[i].tally);
        vec_free(&batch->tallies.at[i].waiting);
    }
    vec_free(&batch->tallies);
    arena_fini(&batch->waiting_blobs);
    buffer_fini(&batch->settled);
    scratch_fini(&batch->scratch);
}

static struct batch_tally *reach(struct tally_batch *batch, size_t number)
{
    while (batch->tallies.count <= number) {
        if (!vec_push(&batch->tallies, (struct batch_tally){0})) {
            return NULL;
        }
    }
    return &batch->tallies.at[number];
}

static bool set_tally(struct tally_batch *batch, struct batch_tally *entry, struct span tally,
                      struct error *error)
{
    batch->tally_bytes += tally.size - entry->tally.size;
    entry->tally.size = 0;
    buffer_append(&entry->tally, tally.data, tally.size);
    return buffer_check(&entry->tally, error);
}

bool tally_batch_load(struct tally_batch *batch, size_t entry, struct span tally, int64_t samples,
                      struct error *error)
{
    struct batch_tally *opened = reach(batch, entry);
    if (!opened) {
        return error_no_memory(error);
    }
    opened->samples += samples;
    return set_tally(batch, opened, tally, error);
}

static bool wait_for_settling(struct batch_tally *entry, struct term term, struct error *error)
{
    return vec_push(&entry->waiting, term) || error_no_memory(error);
}

bool tally_batch_change(struct tally_batch *batch, size_t entry, int samples, struct span blob,
                        struct error *error)
{
    struct batch_tally *posted = reach(batch, entry);
    struct term term = {samples < 0 ? TERM_SUBTRACT_SAMPLE : TERM_ADD_SAMPLE, blob};

    if (!posted) {
        return error_no_memory(error);
    }
    /* The tally goes first: its keys are then numbered in order, and need no sorting later. */
    if (posted->waiting.count == 0 && posted->tally.size > 0 &&
        !wait_for_settling(posted, (struct term){TERM_ADD_TALLY, buffer_span(&posted->tally)},
                           error)) {
        return false;
    }
    if (!arena_keep(&batch->waiting_blobs, &term.blob, error) ||
        !wait_for_settling(posted, term, error)) {
        return false;
    }
    posted->samples += samples;
    posted->changed = true;
    return batch->waiting_blobs.total < MAX(SMALLEST_BATCH, 2 * batch->tally_bytes) ||
           tally_batch_apply(batch, error);
}

bool tally_batch_apply(struct tally_batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->tallies.count; i++) {
        struct batch_tally *entry = &batch->tallies.at[i];
        if (entry->waiting.count == 0) {
            continue;
        }
        batch->settled.size = 0;
        if (!batch->kind->fold(&batch->scratch, entry->waiting.at, entry->waiting.count,
                               &batch->settled, error) ||
            !set_tally(batch, entry, buffer_span(&batch->settled), error)) {
            return false;
        }
        vec_free(&entry->waiting);
    }
    arena_fini(&batch->waiting_blobs);
    return true;
}

const struct batch_tally *tally_batch_find(const struct tally_batch *batch, size_t entry)
{
    bool used = entry < batch->tallies.count && batch->tallies.at[entry].samples > 0;
    return used ? &batch->tallies.at[entry] : NULL;
}
