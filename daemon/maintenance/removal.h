/* Removes devices and builds, on request. These block; any thread but the loop's. */
#ifndef FLEETPROF_MAINTENANCE_REMOVAL_H
#define FLEETPROF_MAINTENANCE_REMOVAL_H

#include "store/store.h"

/* The first three are durations. Each is off at 0. */
struct retention {
    int64_t silent_devices;
    int64_t idle_builds;
    int64_t old_results;
    int64_t results_per_job;
};

/* These return once no sample or tally holds anything of it. `actor` is for the audit trail. */
bool remove_device(struct store *store, const char *name, const char *actor, struct error *error);
bool remove_build(struct store *store, const char *name, const char *actor, struct error *error);
/* Revokes an enrol token, and removes the devices that it has enrolled. Gives their number. */
bool remove_token_with_devices(struct store *store, const char *name, const char *actor,
                               int64_t *devices, struct error *error);

/* A store_work that deletes a slice of what removals have left. It sets the bool `*more`. */
bool purge_and_sweep(struct tx *tx, void *more, struct error *error);

#endif
