/*
 * Counts a merge of ART profiles. Beyond what merge/counting.h does for any kind, it matches slots
 * with the registered dex files, and carries other versions' samples over by name.
 * One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_COUNT_H
#define FLEETPROF_KINDS_ART_COUNT_COUNT_H

#include "art/profile.h"
#include "kinds/art/count/carry.h"
#include "kinds/art/count/slot_plan.h"
#include "merge/counting.h"

/* As count() in struct stream_kind. It opens the inputs' code, which the counts then borrow. */
bool art_count(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
               struct error *error);

/* Counts that come from a result have none of this, and give zeros. */
const struct matching *art_matching(const struct merge_counts *counts);

/*
 * Makes `profile` the union of the packages that are `kept`, or of all for NULL. It borrows from
 * the counts, and needs profile_fini() even after a failure.
 */
bool art_union(const struct merge_counts *counts, const bool *kept, int version,
               struct profile *profile, struct error *error);

/* The rest is shared with pooling.c. */

struct art_counting {
    struct counting counting;
    struct slot_plan plan;
    struct carrier carrier;
};

/* Once the plan has given the counts their columns. */
bool art_fill_columns(struct art_counting *art, struct error *error);

#endif
