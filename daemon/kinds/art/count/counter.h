/*
 * Adds up samples and tallies. Folds, jobs, recounts and checks all count through here.
 * A counter is memory to reuse from one sum to the next. Starts zeroed; one thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_COUNTER_H
#define FLEETPROF_KINDS_ART_COUNT_COUNTER_H

#include "kinds/art/count/numbering.h"
#include "kinds/art/count/packed_counts.h"
#include "tally/stream_kind.h"

struct counter {
    /* The term that is being added is one of these two. */
    struct sample sample;
    struct tally tally;
    struct packed_counts packed;
    struct facts order; /* the methods' indexes, sorted */
    /* The votes go by each key's number. */
    struct numbering methods;
    VEC(struct method_votes) method_votes;
    struct numbering facts[FACT_LIST_COUNT];
    struct votes fact_votes[FACT_LIST_COUNT];
};

void counter_fini(struct counter *counter);

/* Replaces `sum`, whose names then point into the terms. A count below zero is ERROR_CORRUPT. */
bool counter_sum(struct counter *counter, const struct term *terms, size_t count, struct tally *sum,
                 struct error *error);
/* Replaces `sum` with `unsorted` in normal form. The votes of a repeated item add up. */
bool counter_normalize(struct counter *counter, struct tally *unsorted, struct tally *sum,
                       struct error *error);

#endif
