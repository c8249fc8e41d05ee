/*
 * Decides whether one method or class is selected, and says by which rule. All selecting and all
 * explaining goes through here. Zero a judge and set its first two fields. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_VERDICT_H
#define FLEETPROF_KINDS_ART_SELECT_VERDICT_H

#include "kinds/art/select/dex_totals.h"

struct item {
    enum item_kind kind;
    const struct dex_total *unit; /* its dex file */
    uint32_t index;               /* a method's, or a type */
    size_t at;                    /* in the unit's sum; NOWHERE if it has no votes */
    uint32_t included; /* if an include rule names it: its flags there, or 1 for a class */
};

struct verdict {
    enum ruling ruling;
    uint32_t flags; /* a selected method's letters */
    int64_t votes;
    int64_t top;                 /* what the threshold is a share of */
    int64_t threshold;           /* the lowest that applies, before any margin */
    int64_t rank;                /* where it competes for a budget, from 1; else 0 */
    const struct own_votes *own; /* the package behind RULING_SPECIAL_SHARE */
};

/* How the items that compete for a budget have fared. ranking.h makes these. */
struct ranks {
    /* By unit, beside the sum's methods or classes. NULL for a kind without a budget. */
    uint32_t **of_unit[ITEM_KIND_COUNT];
    int64_t last[ITEM_KIND_COUNT]; /* the worst rank that is in */
};

struct judge {
    const struct dex_totals *totals;
    const struct criteria *criteria;
    const struct ranks *ranks; /* while it is NULL, a budget has room for all */
    struct buffer name;        /* the caller checks whether it ran out of memory, and frees it */
};

static inline uint32_t item_votes(const struct item *item)
{
    return item->at == NOWHERE ? 0 : tally_votes(&item->unit->sum, item->kind, item->at);
}

static inline uint32_t item_own_votes(const struct item *item, const struct own_votes *own)
{
    return (item->kind == ITEM_METHOD ? &own->methods : &own->classes)->at[item->at];
}

struct verdict judge_item(struct judge *judge, const struct item *item);

/* The votes that the thresholds and margins of this kind of item are shares of. */
int64_t judge_top(const struct judge *judge, enum item_kind kind);
/* False if there is no baseline. */
bool judge_finds_in_baseline(struct judge *judge, const struct item *item);

/* Whether a hot method that is selected keeps the call fact at `call` in its unit's sum. */
static inline bool judge_receiver(const struct criteria *criteria, const struct item *method,
                                  size_t call)
{
    const struct tally *sum = &method->unit->sum;
    return share_reached(sum->fact_votes[FACTS_CALLS].at[call],
                         sum->method_votes.at[method->at].flag[0],
                         criteria->options.receiver_threshold);
}

/* The item's name in its text file, until the judge's next call; "" if it has none. */
const char *judge_name(struct judge *judge, const struct item *item);

/* Steps through a unit's items of one kind that have votes or are included. */
struct item_walk {
    struct item item; /* set its kind and unit, and zero the rest */
    size_t next_voted;
    size_t next_included;
};

bool item_walk_next(struct item_walk *walk);

#endif
