/*
 * Methods and classes are in two sorted arrays of a sample or tally. These functions treat both
 * alike, and take ITEM_PRELOADED for a class. Any thread.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_POSITIONS_H
#define FLEETPROF_KINDS_ART_SELECT_POSITIONS_H

#include "kinds/art/count/tally.h"
#include "merge/merge_counts.h"
#include "merge/ruling.h"

static inline size_t items_of_kind(const struct items *items, enum item_kind kind)
{
    return kind == ITEM_METHOD ? items->methods.count : items->facts[FACTS_CLASSES].count;
}

/* The index of the method or class at a position, or UINT32_MAX past the end. */
static inline uint32_t index_at(const struct items *items, enum item_kind kind, size_t at)
{
    if (at >= items_of_kind(items, kind)) {
        return UINT32_MAX;
    }
    return kind == ITEM_METHOD ? items->methods.at[at].index
                               : fact_type(items->facts[FACTS_CLASSES].at[at]);
}

/* The position of a method or class, or NOWHERE. */
static inline size_t items_find(const struct items *items, enum item_kind kind, uint32_t index)
{
    size_t low = 0;
    size_t high = items_of_kind(items, kind);

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        uint32_t found = index_at(items, kind, middle);
        if (found == index) {
            return middle;
        }
        low = found < index ? middle + 1 : low;
        high = found < index ? high : middle;
    }
    return NOWHERE;
}

static inline uint32_t tally_votes(const struct tally *tally, enum item_kind kind, size_t at)
{
    return kind == ITEM_METHOD ? tally->method_votes.at[at].any
                               : tally->fact_votes[FACTS_CLASSES].at[at];
}

/*
 * Steps through the items that a sum shares with one of its terms. It passes over classes that go
 * by name, since each numbers those in its own way. Set the first three fields, and zero the rest.
 */
struct part_walk {
    const struct items *whole;
    const struct items *part;
    enum item_kind kind;

    size_t in_whole;
    size_t in_part;
    size_t next; /* in the part */
};

static inline bool part_walk_next(struct part_walk *walk)
{
    while (walk->next < items_of_kind(walk->part, walk->kind)) {
        walk->in_part = walk->next++;
        uint32_t index = index_at(walk->part, walk->kind, walk->in_part);
        if (walk->kind != ITEM_METHOD && type_is_named(index)) {
            break;
        }
        while (index_at(walk->whole, walk->kind, walk->in_whole) < index) {
            walk->in_whole++;
        }
        /* A damaged tally may give an item no votes, so that the sum lacks it. */
        if (index_at(walk->whole, walk->kind, walk->in_whole) == index) {
            return true;
        }
    }
    return false;
}

#endif
