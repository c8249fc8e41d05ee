/*
 * Takes a merge's census from the store: from the tallies where they answer, and else by a recount.
 * It all happens in one snapshot. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_COUNT_H
#define FLEETPROF_KINDS_ART_COUNT_COUNT_H

#include "kinds/art/count/carry.h"
#include "kinds/art/count/slot_plan.h"
#include "merge/device_set.h"
#include "tally/tally_batch.h"

/* Opens the inputs' code if need be. The zeroed `census` borrows it, like the inputs' text. */
bool count_merge(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
                 struct error *error);

/* The rest is shared with origins.c, recount.c and pool_tallies.c. */

struct slot_run {
    int64_t first;
    int64_t end;
};

struct slot_runs {
    VEC_FIELDS(struct slot_run);
};

struct slot_map {
    VEC_FIELDS(size_t);    /* by slot: an origin, or NOWHERE */
    struct slot_runs runs; /* of the slots that have an origin */
};

struct gathering {
    struct tx *tx;
    struct inputs *inputs;
    struct merge_counts *counts;
    struct slot_plan plan;
    struct device_set device_set;
    struct carrier carrier;
    VEC(struct slot_map) origins; /* by source */
};

/* Fills `origins`, and gives the lineup its origins and variants. */
bool read_origins(struct gathering *gathering, struct error *error);

/* NULL for a slot that the merge does not read. */
static inline const struct origin *origin_at(const struct gathering *gathering, size_t source,
                                             int64_t slot)
{
    const struct slot_map *map = &gathering->origins.at[source];
    return (size_t)slot < map->count && map->at[slot] != NOWHERE
               ? &gathering->plan.origins.at[map->at[slot]]
               : NULL;
}

/* An app's samples in boot format are always counted anew. */
static inline bool has_tallies(const struct source *source)
{
    return source->stream.id && !source->is_boot_format;
}

bool gather_add_tally(const struct gathering *gathering, size_t column, struct span tally,
                      int64_t samples, struct scratch *scratch, struct error *error);

/* Fills the census's columns with the lone voters. They stay empty unless that is `exact`. */
bool pool_tallies(struct gathering *gathering, bool *exact, struct error *error);
/* Adds the voters' samples to the census's columns. */
bool recount(struct gathering *gathering, bool skip_lone, struct error *error);
/* Fills the empty `ledger`, by slot, with the tallies of one source's lone voters. */
bool recount_lone(const struct gathering *gathering, size_t source, struct tally_batch *batch,
                  struct error *error);

#endif
