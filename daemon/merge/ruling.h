/* The rules by which an item is in or out, as reports and answers name them. Any thread. */
#ifndef FLEETPROF_MERGE_RULING_H
#define FLEETPROF_MERGE_RULING_H

#include "base/fields.h"

enum item_kind {
    ITEM_METHOD,
    ITEM_CLASS,
    ITEM_PRELOADED, /* a class, as a line of preloaded-classes */
    ITEM_KIND_COUNT
};

enum ruling {
    /* Out. */
    RULING_NO_VOTES,
    RULING_BELOW_THRESHOLD,
    RULING_BELOW_ENTRY_MARGIN,
    RULING_TOO_FEW_PACKAGES,
    RULING_NO_LETTERS,
    RULING_DENYLISTED,
    RULING_EXCLUDED,
    RULING_RESTRICTED,
    RULING_OVER_BUDGET,
    /* In. */
    RULING_THRESHOLD,
    RULING_BUDGET,
    RULING_SPECIAL_PACKAGE,
    RULING_SPECIAL_SHARE,
    RULING_MARGIN,
    RULING_ALWAYS_PACKAGE,
    RULING_INCLUDED,
    RULING_COSTLY,
    RULING_COUNT
};

static inline bool ruling_admits(enum ruling ruling)
{
    return ruling >= RULING_THRESHOLD;
}

static inline bool share_reached(int64_t part, int64_t whole, int64_t share)
{
    return part * SHARE_WHOLE >= share * whole;
}

/* The least part that reaches the share, and is not nothing. */
static inline int64_t share_needed(int64_t whole, int64_t share)
{
    return MAX((share * whole + SHARE_WHOLE - 1) / SHARE_WHOLE, 1);
}

/* "method", "class" or "preloaded". */
const char *item_kind_name(enum item_kind kind);
/* A name for reports, such as "below_threshold". */
const char *ruling_name(enum ruling ruling);
/* A clause, such as "it is below the threshold". */
const char *ruling_reason(enum ruling ruling);

#endif
