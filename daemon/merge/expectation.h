/*
 * An expectation is a short text that stands for all that a selection was made from: the number of
 * devices, and a checksum of each sort of input. A question prints it into its command, as
 * --expect, and the merge then says which sorts have changed since. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_EXPECTATION_H
#define FLEETPROF_MERGE_EXPECTATION_H

#include "merge/merge.h"

struct expectation {
    char text[64];
};

/* Of prepared inputs. */
struct expectation expectation_of(const struct inputs *inputs, const struct merge_counts *counts);

/* Warns of each way in which a counted merge differs from its --expect, if it has one. */
bool expectation_check(struct merge *merge, struct error *error);

#endif
