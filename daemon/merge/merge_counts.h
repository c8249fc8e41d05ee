/*
 * What a merge works from: a tally for each group of the union, and who stands behind it.
 * A zeroed census is empty. It owns its tallies and borrows its dex files. Once it is filled,
 * threads may share it.
 */
#ifndef FLEETPROF_MERGE_MERGE_COUNTS_H
#define FLEETPROF_MERGE_MERGE_COUNTS_H

#include "art/profile.h"
#include "dex/dex_set.h"

#define NOWHERE SIZE_MAX

struct column {
    const char *key;
    struct dex_id dex;
    size_t place;    /* its dex file among the build's own, or NOWHERE if none are registered */
    size_t package;  /* among the census's */
    int64_t samples; /* where they were pooled: its package's devices, or 0 for none */
    struct buffer tally;
};

struct package {
    const char *name; /* first, for strings_compare(); empty for groups without an annotation */
    int64_t devices;
    int64_t samples;
};

/* In place of a name that its reader may not learn. No package is called so. */
#define PACKAGE_WITHHELD "\x7f"

static inline bool package_is_rare(const struct package *package, int64_t min_devices)
{
    return *package->name && package->devices < min_devices;
}

enum fate {
    FATE_COUNTED,
    FATE_NO_JAR,
    FATE_OUTVOTED,
    FATE_MINIFIED, /* it is of another version, and there are no source names to carry it by */
    FATE_ABSENT,   /* no device that the merge reads has it */
};

/* A dex file that no registered one matches, that lost its key, or that cannot be carried. */
struct unmatched_dex {
    size_t source;
    const char *key; /* without its annotation */
    uint32_t checksum;
    enum fate fate;
    bool registered;
    int64_t samples;
    int64_t devices;
};

struct merge_counts {
    VEC(struct column) columns;   /* by key, each once */
    VEC(struct package) packages; /* by name; some may have no devices */
    VEC(struct unmatched_dex) unmatched;
    int version;          /* the newest among the devices that take part */
    bool has_device_keys; /* not all of the samples were made by an app's build */
    int64_t devices;      /* that take part */
    VEC(int64_t) voters;  /* their numbers in the store, rising */
    int64_t devices_seen; /* also those whose samples were all left out */
    /* Samples that bear the name of a registered boot jar, and those of them that match. */
    int64_t named_samples;
    int64_t matched_samples;
    /* Names that pooling could not carry over. */
    int64_t dropped_methods;
    int64_t dropped_classes;
    bool recounted;
    struct arena arena;
};

void merge_counts_fini(struct merge_counts *counts);

/* Drops the columns without samples, and sorts the rest. */
void merge_counts_finish(struct merge_counts *counts);

/*
 * Makes `profile` the union of the packages that are `kept`, or of all for NULL. It borrows from
 * the census, and needs profile_fini() even after a failure.
 */
bool merge_counts_union(const struct merge_counts *counts, const bool *kept, int version,
                        struct profile *profile, struct error *error);

#endif
