/*
 * Counts the packages that devices have on a build, from their rosters. It remembers each stream's
 * keys for the next device. Starts zeroed; for one transaction.
 */
#ifndef FLEETPROF_MERGE_DEVICE_PACKAGES_H
#define FLEETPROF_MERGE_DEVICE_PACKAGES_H

#include "base/intern_table.h"
#include "store/store.h"

/* The package of each slot of a stream that spans them. */
struct stream_packages {
    int64_t stream;
    VEC(size_t) by_slot; /* its number plus one; 0 for none */
};

struct package_counter {
    struct intern_table names;
    struct ids last_devices; /* beside them */
    VEC(struct stream_packages) streams;
};

void package_counter_fini(struct package_counter *counter);

/* Each device may be counted only once. */
bool package_counter_count(struct package_counter *counter, struct tx *tx, int64_t device,
                           int64_t build, int64_t *count, struct error *error);

#endif
