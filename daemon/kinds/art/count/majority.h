/*
 * A binary profile has one version, and one set of id counts for each dex file. Where the devices
 * differ, these give it those of most devices. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_MAJORITY_H
#define FLEETPROF_KINDS_ART_COUNT_MAJORITY_H

#include "art/version.h"
#include "kinds/art/count/slot_plan.h"
#include "merge/counting.h"

/* Starts zeroed. */
struct version_votes {
    /* By whether devices or an app's build made the keys, and then by the version's number. */
    struct headcount voters[2][PROFILE_VERSION_LIMIT];
};

/* The version must be known. A device's calls must come together. */
void version_votes_add(struct version_votes *votes, int64_t device, int version,
                       bool is_device_key);
/* The newest of those that most devices have, or 0 if there are no votes. */
int version_votes_winner(const struct version_votes *votes);

/*
 * For filled columns of unregistered code. Old versions omit id counts, so a few devices may have
 * supplied them for all. If the others' items lie beyond such a count, it becomes unknown again.
 */
bool forget_refuted_id_counts(const struct slot_plan *plan, struct error *error);

#endif
