/*
 * Checks all that is stored, in one snapshot: what is derived from the samples against a recount,
 * and files against their digests. It blocks; any thread but the loop's.
 */
#ifndef FLEETPROF_MAINTENANCE_VERIFY_H
#define FLEETPROF_MAINTENANCE_VERIFY_H

#include "store/store.h"

/* Set the first two, and zero the rest. */
struct verification {
    bool rebuild;                       /* mends what a recount can; needs the store's owner */
    void (*report)(const char *damage); /* called for each finding */

    int64_t mendable; /* findings that a rebuild mends, or has mended */
    int64_t lasting;  /* the others */
    int64_t streams;
    int64_t samples;
    int64_t files;
};

/* Returns false if it could not check everything. ERROR_CORRUPT then means damaged pages. */
bool verify_store(struct store *store, struct verification *verification, struct error *error);

#endif
