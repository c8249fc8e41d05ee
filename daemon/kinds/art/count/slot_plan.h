/*
 * Decides which stored slots take part in a merge, and in which column of its counts.
 *
 * The caller lists the origins and calls slot_plan_variants(); then counts each variant's devices
 * and calls slot_plan_columns(). A plan starts zeroed but for its first fields. One thread at a
 * time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_SLOT_PLAN_H
#define FLEETPROF_KINDS_ART_COUNT_SLOT_PLAN_H

#include "dex/dex_set.h"
#include "kinds/art/count/numbering.h"
#include "merge/merge_counts.h"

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

/* How well the samples fit the registered code. It lives in the arena of the counts. */
struct matching {
    struct unmatched_dex *unmatched;
    size_t unmatched_count;
    bool has_device_keys; /* not all of the samples were made by an app's build */
    /* Samples that bear the name of a registered boot jar, and those of them that match. */
    int64_t named_samples;
    int64_t matched_samples;
};

/* A slot of one of the streams that the merge reads. */
struct origin {
    size_t source;
    int64_t slot;
    const char *key;
    struct dex_id dex;
    const struct named_dex *match; /* the registered dex file, if any */
    bool carried;                  /* which is not one of the build's own */
    bool lacks_names; /* to be carried by, as either version is minified and has no mapping */
    bool bears_boot_name;
    bool needs_match; /* to count, even where no code is registered */
    size_t variant;
};

/* The origins of one dex file under one key. They differ in which id counts their formats give. */
struct variant {
    const struct origin *first;
    int64_t devices;
    size_t package;
    size_t column;    /* NOWHERE if it is carried or left out */
    size_t unmatched; /* or NOWHERE */
    enum fate fate;
    const char *column_key;
    const struct origin *dex; /* stands for its dex file and package, under whatever key */
};

struct slot_plan {
    struct merge_counts *counts;
    struct matching *matching;
    const struct dex_set *own; /* may be empty */
    bool pooled;               /* a column is then a dex file and a package, under whatever key */
    bool is_app;               /* its dex files are known under any key, even if not registered */

    VEC(struct origin) origins;
    VEC(struct variant) variants;
    struct strings pool_keys; /* by place */
    struct numbering pool_columns;
};

void slot_plan_fini(struct slot_plan *plan);

/* Reorders the origins. */
bool slot_plan_variants(struct slot_plan *plan, struct error *error);
/* Lists the packages, the columns and the unmatched dex files, as yet without devices. */
bool slot_plan_columns(struct slot_plan *plan, struct error *error);
/* In a pooled plan: finds or adds the column. */
bool slot_plan_pool_column(struct slot_plan *plan, size_t place, size_t package, size_t *column,
                           struct error *error);

#endif
