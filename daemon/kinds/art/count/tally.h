/*
 * A tally is a sum of samples: their union, with the number of votes for each part of it.
 * It holds a count even for each flag, so a sample can be subtracted again.
 *
 * A tally's blob starts with its union as a sample, so sample_decode() reads that alone.
 * Equal tallies are encoded as equal bytes, and sample_renew() is for stored ones too. A zeroed
 * tally is empty; one thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_TALLY_H
#define FLEETPROF_KINDS_ART_COUNT_TALLY_H

#include "art/sample.h"

struct method_votes {
    uint32_t any; /* the samples that have the method, with whatever flags */
    uint32_t flag[METHOD_FLAG_COUNT];
};

struct votes {
    VEC_FIELDS(uint32_t);
};

struct tally {
    struct items items;
    /* Each runs parallel to its array in `items`. */
    VEC(struct method_votes) method_votes;
    struct votes fact_votes[FACT_LIST_COUNT];
};

/* Returns 1 << bit. With a table, the compiler can vectorise a loop over all flags. */
static inline uint32_t flag_mask(unsigned bit)
{
    static const uint32_t masks[METHOD_FLAG_COUNT] = {
        1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    return masks[bit];
}

void tally_fini(struct tally *tally);
/* Empties it and keeps its memory. */
void tally_clear(struct tally *tally);
/* Adds all of `more`. Normal form is lost, until counter_normalize() restores it. */
bool tally_append(struct tally *tally, const struct tally *more, struct error *error);
bool tally_encode(const struct tally *tally, struct buffer *out, struct error *error);
/* Replaces `tally`, whose names then point into the blob. */
bool tally_decode(struct span blob, struct tally *tally, struct error *error);

#endif
