/*
 * Finds the targets of a scheduled job that need no merge, in a few queries for each build.
 *
 * A merge's stamp says exactly whether its inputs have changed, but takes a dozen queries, and more
 * for each pooled build. An outline is a hash of all that the target could read, and of its stamp.
 * It changes whenever the stamp would, and sometimes when that would not. So a target is passed
 * over if it has the outline that was stored when it was last up to date, and else the stamp
 * decides.
 *
 * One thread at a time.
 */
#ifndef FLEETPROF_MAINTENANCE_OUTLINES_H
#define FLEETPROF_MAINTENANCE_OUTLINES_H

#include "maintenance/targets.h"

/* Hashes the options, as they were just read, and the files on disk that they name and now keep. */
bool outline_options(struct merge_options *options, int64_t min_package_devices, uint64_t *hash,
                     struct error *error);

struct outline_survey {
    struct merge_options *options;
    uint64_t options_hash;
    struct targets *targets;
};

/* This is store_work on a struct outline_survey. It sets each target's `state` and `is_up_to_date`.
 */
bool outlines_survey(struct tx *tx, void *survey, struct error *error);

/* What to store for a target whose job has this stamp, after a run with these options. */
int64_t outline_of(const struct target *target, uint64_t options_hash, const char *stamp);

#endif
