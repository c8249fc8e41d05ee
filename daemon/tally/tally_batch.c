#include "tally/tally_batch.h"

#include <assert.h>

enum {
    SMALLEST_BATCH_BYTES = 24 << 20
};

void tally_batch_fini(struct tally_batch *batch)
{
    for (size_t i = 0; i < batch->tallies.count; i++) {
        buffer_fini(&batch->tallies.at[i].tally);
        vec_free(&batch->tallies.at[i].waiting);
    }
    vec_free(&batch->tallies);
    arena_fini(&batch->waiting_blobs);
    buffer_fini(&batch->sum);
    scratch_fini(&batch->scratch);
}

/* Adds empty tallies up to this one. Returns NULL if memory runs out. */
static struct batch_tally *tally_at(struct tally_batch *batch, size_t number)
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

bool tally_batch_load(struct tally_batch *batch, size_t number, struct span tally, int64_t samples,
                      struct error *error)
{
    struct batch_tally *entry = tally_at(batch, number);

    if (!entry) {
        return error_no_memory(error);
    }
    assert(entry->waiting.count == 0);
    entry->samples += samples;
    return set_tally(batch, entry, tally, error);
}

static bool add_term(struct tally_batch *batch, size_t number, int samples, struct term change,
                     struct error *error)
{
    struct batch_tally *entry = tally_at(batch, number);

    if (!entry || !vec_reserve(&entry->waiting, entry->waiting.count + 2)) {
        return error_no_memory(error);
    }
    if (!arena_keep(&batch->waiting_blobs, &change.blob, error)) {
        return false;
    }
    /* The tally goes first: its keys are then numbered in order, and need no sorting later. */
    if (entry->waiting.count == 0 && entry->tally.size > 0) {
        struct term tally = {TERM_ADD_TALLY, buffer_span(&entry->tally)};
        entry->waiting.at[entry->waiting.count++] = tally;
    }
    entry->waiting.at[entry->waiting.count++] = change;
    entry->samples += samples;
    entry->changed = true;

    /* Applying rewrites the tallies, so a batch grows with them to keep the total cost linear. */
    if (batch->waiting_blobs.total < MAX(SMALLEST_BATCH_BYTES, 2 * batch->tally_bytes)) {
        return true;
    }
    return tally_batch_apply(batch, error);
}

bool tally_batch_change(struct tally_batch *batch, size_t number, int samples, struct span blob,
                        struct error *error)
{
    struct term change = {samples < 0 ? TERM_SUBTRACT_SAMPLE : TERM_ADD_SAMPLE, blob};

    return add_term(batch, number, samples, change, error);
}

bool tally_batch_add(struct tally_batch *batch, size_t number, struct span tally,
                     struct error *error)
{
    return add_term(batch, number, 1, (struct term){TERM_ADD_TALLY, tally}, error);
}

bool tally_batch_apply(struct tally_batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->tallies.count; i++) {
        struct batch_tally *entry = &batch->tallies.at[i];
        if (entry->waiting.count == 0) {
            continue;
        }
        /* The old tally is one of the terms, so the sum needs a buffer of its own. */
        batch->sum.size = 0;
        if (!batch->kind->fold(&batch->scratch, entry->waiting.at, entry->waiting.count,
                               &batch->sum, error)) {
            return false;
        }
        if (!set_tally(batch, entry, buffer_span(&batch->sum), error)) {
            return false;
        }
        vec_free(&entry->waiting);
    }
    arena_fini(&batch->waiting_blobs);
    return true;
}

bool tally_batch_renew(struct tally_batch *batch, struct error *error)
{
    for (size_t i = 0; batch->kind->renew && i < batch->tallies.count; i++) {
        struct batch_tally *entry = &batch->tallies.at[i];
        assert(entry->waiting.count == 0);
        batch->sum.size = 0;
        if (entry->tally.size > 0 &&
            !batch->kind->renew(buffer_span(&entry->tally), &batch->sum, error)) {
            return false;
        }
        if (batch->sum.size > 0 && !set_tally(batch, entry, buffer_span(&batch->sum), error)) {
            return false;
        }
    }
    return true;
}

const struct batch_tally *tally_batch_find(const struct tally_batch *batch, size_t number)
{
    if (number >= batch->tallies.count || batch->tallies.at[number].samples <= 0) {
        return NULL;
    }
    return &batch->tallies.at[number];
}
