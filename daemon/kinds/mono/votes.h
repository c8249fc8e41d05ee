/*
 * The votes for Mono methods: as an upload casts them, and as a census has them. All selecting and
 * explaining of Mono methods goes through poll_judge(). One thread at a time.
 */
#ifndef FLEETPROF_KINDS_MONO_VOTES_H
#define FLEETPROF_KINDS_MONO_VOTES_H

#include "kinds/art/select/verdict.h"
#include "mono/filter.h"

/* One package's votes for a method. */
struct poll_vote {
    const struct package *package;
    int64_t devices;
    const struct poll_vote *next;
};

struct poll_method {
    struct span key; /* first, for spans_compare() */
    int64_t votes;   /* of all packages */
    const struct poll_vote *by_package;
    enum mono_option dropped_by;
};

/* It borrows from the census. */
struct poll {
    VEC(struct poll_method) methods; /* by key */
    VEC(struct mono_module) modules; /* by name, and then the MVID of most devices first */
    int64_t packages;
    int64_t voters;               /* the devices of each package, added up */
    bool idle[MONO_OPTION_COUNT]; /* whether an option has patterns, but drops no method */
    struct lexicon keys;
    struct arena arena;
};

struct poll_verdict {
    enum ruling ruling;
    int64_t packages; /* in which enough of the devices voted for it */
};

/* Appends the sample of one profile. */
bool poll_sample(const struct mono_profile *profile, struct buffer *out, struct error *error);

/*
 * Leaves out the packages that are withheld, or have fewer than `min_package_devices`. The poll
 * needs poll_fini() even after a failure.
 */
bool poll_take(struct poll *poll, const struct census *census, const struct mono_patterns *patterns,
               int64_t min_package_devices, struct error *error);
void poll_fini(struct poll *poll);

/* By the criteria's shares of devices and packages, and their `always_packages`. */
struct poll_verdict poll_judge(const struct poll *poll, const struct criteria *criteria,
                               const struct poll_method *method);

/* Fills the zeroed `chosen` with what the criteria admit. It borrows from the poll. */
bool poll_select(const struct poll *poll, const struct criteria *criteria,
                 struct mono_profile *chosen, struct error *error);

#endif
