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
    void (*report)(const char *damage); /* once for each that is found */

    int64_t mendable; /* findings that a rebuild mends, or has mended */
    int64_t lasting;  /* the others */
    int64_t streams;
    int64_t samples;
    int64_t files;
};

/* False if it could not check everything. ERROR_CORRUPT then means that the pages are damaged. */
bool verify_store(struct store *store, struct verification *verification, struct error *error);

/* For its parts. */

/* Reports ERROR_CORRUPT, adds it to `*findings` and returns true. Any other error is false. */
bool verify_note(struct verification *verification, int64_t *findings, const struct error *error);
bool verify_stream(struct tx *tx, struct verification *verification, const char *build,
                   const struct stream_row *stream, struct error *error);

#endif
