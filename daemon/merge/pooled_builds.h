/* Which other builds a merge reads, by --also-build and --newest-builds. For the caller's tx. */
#ifndef FLEETPROF_MERGE_POOLED_BUILDS_H
#define FLEETPROF_MERGE_POOLED_BUILDS_H

#include "merge/options.h"
#include "store/store.h"

struct pooled_builds {
    struct build_rows rows; /* by name, without the merge's own */
    const char *oldest;     /* builds before this one have aged out; NULL if none has */
};

/*
 * Orders builds from old to new by their names alone, so that no upload, clock or restore changes
 * the order. It is 0 only for equal names.
 */
int build_names_compare(const char *left, const char *right);

/* The result lives in the arena. A glob that matches nothing is passed over. */
bool pooled_builds_list(struct tx *tx, struct merge_options *options, struct arena *arena,
                        struct pooled_builds *pooled, struct error *error);

/* Whether --also-build matches the build, and it has not aged out. It need not have samples. */
bool pooled_builds_reach(const struct pooled_builds *pooled, const struct merge_options *options,
                         const char *build);

#endif
