/*
 * Decides which stored slots take part in a merge, and in which column of its counts.
 *
 * An origin is one stored slot. A variant is one dex file under one key in one stream. It mostly
 * has one origin, but some profile formats omit id counts, and their samples get a slot of their
 * own. Two variants with one key are different dex files, and only one of them can keep that key.
 *
 * The caller lists the origins, calls slot_plan_variants(), counts each variant's devices, and
 * calls slot_plan_columns(). Zero a plan and set its first five fields. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_SLOT_PLAN_H
#define FLEETPROF_KINDS_ART_COUNT_SLOT_PLAN_H

#include "dex/dex_set.h"
#include "kinds/art/count/numbering.h"
#include "merge/merge_counts.h"

enum fate {
    FATE_COUNTED,
    FATE_NO_JAR,   /* it matches no registered dex file */
    FATE_OUTVOTED, /* another dex file has its key on more devices */
    FATE_MINIFIED, /* it is of another version, and there are no source names to carry it by */
    FATE_ABSENT,   /* no device that the merge reads has it */
    FATE_COUNT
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

/* The devices that report a dex file's name. One matches if most of its samples of that name do. */
struct dex_fit {
    int64_t devices;
    int64_t matched;
    int64_t last_device;
    int64_t lead; /* of that device's samples that match, over those that do not */
};

/* How well the samples fit the registered code. It lives in the arena of the counts. */
struct matching {
    struct unmatched_dex *unmatched;
    size_t unmatched_count;
    int64_t unmatched_samples[FATE_COUNT];
    /* By place, in a boot merge. The first leaves out the pooled builds that have no jars. */
    struct dex_fit *registered_fit;
    struct dex_fit *overall_fit;
};

struct origin {
    size_t source;
    int64_t slot;
    const char *key;
    struct dex_id dex;
    const struct named_dex *match; /* the registered dex file, if any */
    bool carried;       /* `match` is of another version, so the samples are carried over by name */
    bool lacks_names;   /* they cannot be, as a version is minified and has no mapping */
    bool needs_match;   /* without `match` it is left out, even if no code is registered */
    size_t named_place; /* of the dex file that its key names, or NOWHERE */
    int64_t devices;    /* counted only if some origin of unregistered code lacks id counts */
    size_t variant;
};

struct variant {
    const struct origin *first; /* of its origins, the one with the fullest id counts */
    int64_t devices;
    enum fate fate;
    size_t package;
    size_t column;            /* NOWHERE if it is carried or left out */
    size_t unmatched;         /* in the matching's list, or NOWHERE */
    const char *column_key;   /* the key that it claims for its column */
    const struct origin *dex; /* the same for all of a package's variants of one dex file */
};

struct slot_plan {
    struct merge_counts *counts;
    struct matching *matching;
    const struct dex_set *own; /* may be empty */
    bool pooled;               /* a column is then a dex file and a package, under whatever key */
    bool is_app;               /* its dex files are known under any key, even if not registered */

    VEC(struct origin) origins;
    VEC(struct variant) variants;
    VEC(struct variant *) picked;  /* those that a pass works on, in the order that it needs */
    struct strings pool_keys;      /* by place in `own` */
    struct numbering pool_columns; /* numbers each pair of a package and a place */
};

void slot_plan_fini(struct slot_plan *plan);

/* FATE_COUNTED, unless the origin is left out whichever devices have it. */
enum fate slot_plan_fate_of(const struct slot_plan *plan, const struct origin *origin);

/* These return false if memory runs out. */

/* Sorts the origins, and groups them into variants. */
bool slot_plan_variants(struct slot_plan *plan);
/* Lists the packages, the columns and the unmatched dex files, as yet without devices. */
bool slot_plan_columns(struct slot_plan *plan);
/* In a pooled plan: finds or adds the column. */
bool slot_plan_pool_column(struct slot_plan *plan, size_t place, size_t package, size_t *column);

#endif
