/*
 * Numbered tallies in memory, and changes waiting to be applied to them. Changes arrive device by
 * device but are cheap to count only tally by tally, so they are settled in batches.
 *
 * Zero it and set `kind`. It copies the blobs that it is given. One thread at a time.
 */
#ifndef FLEETPROF_TALLY_TALLY_BATCH_H
#define FLEETPROF_TALLY_TALLY_BATCH_H

#include "base/arena.h"
#include "tally/stream_kind.h"

struct batch_tally {
    struct buffer tally; /* no bytes until it is opened or settled */
    int64_t samples;
    bool changed;
    VEC(struct term) waiting;
};

struct tally_batch {
    const struct stream_kind *kind;
    VEC(struct batch_tally) tallies;
    size_t tally_bytes;
    struct arena waiting_blobs;
    struct buffer settled;
    struct scratch scratch;
};

void tally_batch_fini(struct tally_batch *batch);

/* Gives an account its opening tally. */
bool tally_batch_load(struct tally_batch *batch, size_t entry, struct span tally, int64_t samples,
                      struct error *error);

/* `samples` is 1 for a new sample, 0 for what was added to one, and -1 for one withdrawn. */
bool tally_batch_change(struct tally_batch *batch, size_t entry, int samples, struct span blob,
                        struct error *error);

/* Brings every tally up to date. */
bool tally_batch_apply(struct tally_batch *batch, struct error *error);

/* NULL unless the account has samples. */
const struct batch_tally *tally_batch_find(const struct tally_batch *batch, size_t entry);

#endif
