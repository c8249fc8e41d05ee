/*
 * The votes for Mono methods: as an upload casts them, and as a merge's counts have them. All
 * selecting and explaining of Mono methods goes through mono_votes_judge(). One thread at a time.
 */
#ifndef FLEETPROF_KINDS_MONO_VOTES_H
#define FLEETPROF_KINDS_MONO_VOTES_H

#include "base/intern_table.h"
#include "merge/merge_counts.h"
#include "merge/ruling.h"
#include "mono/options.h"

#define MONO_PROFILE "profile.aotprofile"
#define MONO_LISTING "aot-methods.txt"

/* One package's votes for a method. */
struct package_votes {
    const struct package *package;
    int64_t devices;
    const struct package_votes *next;
};

struct voted_method {
    struct span key; /* first, for spans_compare() */
    int64_t votes;   /* of all packages */
    const struct package_votes *by_package;
    enum mono_option dropped_by;
};

/* It borrows from the counts. */
struct mono_votes {
    VEC(struct voted_method) methods; /* by key */
    VEC(struct mono_module) modules;  /* by name, and then the MVID of most devices first */
    int64_t packages;
    int64_t voters;               /* the devices of each package, added up */
    bool idle[MONO_OPTION_COUNT]; /* whether an option has patterns, but drops no method */
    struct intern_table keys;
    struct arena arena;
};

struct mono_verdict {
    enum ruling ruling;
    int64_t packages; /* in which enough of the devices voted for it */
};

/* Appends the sample of one profile. */
bool mono_sample_encode(const struct mono_profile *profile, struct buffer *out,
                        struct error *error);

/*
 * Leaves out the packages that are withheld, or have fewer than `min_package_devices`. The votes
 * need mono_votes_fini() even after a failure.
 */
bool mono_votes_count(struct mono_votes *votes, const struct merge_counts *counts,
                      const struct mono_patterns *patterns, int64_t min_package_devices,
                      struct error *error);
void mono_votes_fini(struct mono_votes *votes);

/* By the options' shares of devices and packages, and their `always_packages`. */
struct mono_verdict mono_votes_judge(const struct mono_votes *votes,
                                     const struct mono_options *options,
                                     const struct voted_method *method);

/* Fills the zeroed `chosen` with what the options admit. It borrows from the votes. */
bool mono_votes_select(const struct mono_votes *votes, const struct mono_options *options,
                       struct mono_profile *chosen, struct error *error);

#endif
