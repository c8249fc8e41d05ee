/*
 * Numbered tallies in memory, and changes that wait to be applied to them. Changes arrive device by
 * device, but are cheap to count only tally by tally, so they are applied in batches.
 *
 * Zero it and set `kind`. It copies the blobs that it is given. One thread at a time.
 */
#ifndef FLEETPROF_TALLY_TALLY_BATCH_H
#define FLEETPROF_TALLY_TALLY_BATCH_H

#include "tally/stream_kind.h"

struct batch_tally {
    struct buffer tally; /* has no bytes until it is loaded, or a change is applied */
    int64_t samples;
    bool changed;
    VEC(struct term) waiting;
};

struct tally_batch {
    const struct stream_kind *kind;
    VEC(struct batch_tally) tallies;
    size_t tally_bytes;
    struct arena waiting_blobs;
    struct buffer sum;
    struct scratch scratch;
};

void tally_batch_fini(struct tally_batch *batch);

/* Gives a tally the value that it starts from, before any change to it. */
bool tally_batch_load(struct tally_batch *batch, size_t number, struct span tally, int64_t samples,
                      struct error *error);

/* `samples` is 1 for a new sample, 0 for what was added to one, and -1 for one withdrawn. */
bool tally_batch_change(struct tally_batch *batch, size_t number, int samples, struct span blob,
                        struct error *error);

/* Adds a whole tally, which counts as one sample. */
bool tally_batch_add(struct tally_batch *batch, size_t number, struct span tally,
                     struct error *error);

/* Brings every tally up to date. */
bool tally_batch_apply(struct tally_batch *batch, struct error *error);

/* After that: gives every tally today's encoding, so that equal ones have equal bytes. */
bool tally_batch_renew(struct tally_batch *batch, struct error *error);

/* Returns NULL unless the tally has samples. */
const struct batch_tally *tally_batch_find(const struct tally_batch *batch, size_t number);

#endif
