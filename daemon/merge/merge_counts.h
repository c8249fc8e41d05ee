/*
 * What a merge works from: its columns, and the packages and devices behind them. A column is the
 * tally of one package's samples under one key, added up over the devices that take part.
 *
 * Zeroed counts are empty. They own their tallies, and may borrow keys from the merge's inputs.
 * Once they are filled, threads may share them.
 */
#ifndef FLEETPROF_MERGE_MERGE_COUNTS_H
#define FLEETPROF_MERGE_MERGE_COUNTS_H

#include "api/merge_options.h"
#include "base/arena.h"
#include "base/vec.h"
#include "dex/dex_id.h"
#include "dex/key.h"
#include "store/set_aside.h"

/* In place of an index. */
#define NOWHERE SIZE_MAX

struct column {
    const char *key;
    struct dex_id dex;
    size_t place;    /* its dex file among the build's own, or NOWHERE if none are registered */
    size_t package;  /* among the counts' packages */
    int64_t samples; /* behind the tally; after pooling, the devices of its package */
    struct buffer tally;
};

struct package {
    const char *name; /* first, for strings_compare(); empty for keys that name none */
    int64_t devices;
    int64_t samples;
};

static inline const char *package_of_key(const char *key)
{
    const char *package = key_package(key);

    return package ? package : "";
}

/* In place of a name that its reader may not learn. No package is called so. */
#define PACKAGE_WITHHELD "\x7f"

/* The name of a package with few devices could give their owners away. */
static inline bool package_is_rare(const struct package *package, int64_t min_devices)
{
    bool is_withheld = strcmp(package->name, PACKAGE_WITHHELD) == 0;

    return is_withheld || (*package->name && package->devices < min_devices);
}

struct merge_counts {
    VEC(struct column) columns;   /* by key, each once */
    VEC(struct package) packages; /* by name; some may have no devices */
    int version;                  /* the format that most of the devices have */
    bool only_build_tools;        /* apps' builds made all samples, so that is no device's format */
    int64_t devices;              /* that take part */

    /* A result keeps only what is above, and the voters. */
    struct ids voters;           /* the devices' numbers in the store, rising */
    int64_t devices_seen;        /* also those whose samples were all left out */
    bool recounted;              /* from the samples, as the stored tallies could not answer */
    struct aside_rows set_aside; /* by name */
    /* Names that pooling could not carry over. */
    int64_t dropped_methods;
    int64_t dropped_classes;
    const char *why_empty;          /* a sentence, if the kind knows why there are no columns */
    const char *why_pooling_failed; /* a sentence, if pooling has lost so much that the result must
                                       be held */
    void *details;                  /* whatever else the kind has noted, in the arena */

    struct arena arena;
};

/* Leaves them zeroed. */
void merge_counts_fini(struct merge_counts *counts);

/* Drops the columns without samples, and sorts the rest. */
void merge_counts_finish(struct merge_counts *counts);

/*
 * Takes rare packages' names away, so that not even --special-package shows whether they are there.
 * The packages are then no longer sorted.
 */
void merge_counts_withhold(struct merge_counts *counts, int64_t min_devices);
/* Whether some device has the package. */
bool merge_counts_have(const struct merge_counts *counts, const char *package);
/* Adds each device that is set aside to the array, with who decided so and why. */
void merge_counts_list_set_aside(const struct merge_counts *counts, cJSON *list);
/* For counts without columns. Returns a sentence, or NULL if there simply are no samples. */
const char *merge_counts_why_empty(const struct merge_counts *counts,
                                   const struct merge_options *options);

#endif
