/* Finds the mappings that a build's recordings need. For the caller's transaction. */
#ifndef FLEETPROF_KINDS_SIMPLEPERF_APP_MAPPINGS_H
#define FLEETPROF_KINDS_SIMPLEPERF_APP_MAPPINGS_H

#include "store/store.h"

struct app_mapping {
    const char *package;
    const char *digest;
};

struct app_mappings {
    struct app_mapping *at;
    size_t count;
};

/*
 * Lists, in `arena`, each package of the stream whose code has a mapping. A frame does not tell its
 * app's version, so that code is the version which the app's merge is for.
 */
bool app_mappings_find(struct tx *tx, int64_t build, int64_t stream, struct arena *arena,
                       struct app_mappings *mappings, struct error *error);

#endif
