/* Finds the streams that a merge's globs stand for. For the caller's transaction. */
#ifndef FLEETPROF_MAINTENANCE_TARGETS_H
#define FLEETPROF_MAINTENANCE_TARGETS_H

#include "merge/options.h"

struct target {
    const char *build;
    const char *package; /* may be NULL */
    int64_t devices;     /* in the app's own stream; only targets_list_apps() sets it */

    /* outlines_survey() sets these. */
    uint64_t state; /* a hash of all that its merge could read from the store, or 0 */
    bool is_up_to_date;
};

/* Starts zeroed but for `options`, which it borrows. */
struct targets {
    const struct merge_options *options;
    VEC_FIELDS(struct target);
    struct arena arena;
};

void targets_fini(struct targets *targets);

/* Whether `package` is a glob, each of whose apps gets a merge of its own. */
bool options_take_many_apps(const struct merge_options *options);

/* These two are store_work on a struct targets. A scheduled job's `build` may be a glob. */
bool targets_list_scheduled(struct tx *tx, void *targets, struct error *error);
/* The named apps of the one build. ERROR_NOT_FOUND if the glob matches none. */
bool targets_list_apps(struct tx *tx, void *targets, struct error *error);
/* Gives that error. Returns false. */
bool targets_explain_none(const struct targets *apps, struct error *error);

#endif
