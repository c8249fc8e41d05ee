/*
 * Numbers 64-bit keys 0, 1, 2, ... in the order that they are first seen. Small keys, as most
 * indexes are, cost one array access. Starts zeroed; one thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_NUMBERING_H
#define FLEETPROF_KINDS_ART_COUNT_NUMBERING_H

#include "art/items.h"

enum {
    NUMBERING_DIRECT_KEYS = 1 << 16
};

struct numbering {
    struct facts keys; /* by number */
    /* Small keys index `direct`, and the rest are hashed. A cell is a number plus one, or zero. */
    uint32_t *direct;
    VEC(uint32_t) hashed;
    unsigned hash_shift;
    uint64_t multiplier; /* random, so that an upload cannot choose keys that collide */
};

void numbering_fini(struct numbering *numbering);
/* Forgets all keys, in time proportional to their count. */
void numbering_clear(struct numbering *numbering);

/* Makes room for `more` keys. False when memory runs out. */
bool numbering_reserve(struct numbering *numbering, size_t more);

static inline uint32_t *numbering_cell(const struct numbering *numbering, uint64_t key)
{
    if (key < NUMBERING_DIRECT_KEYS) {
        return &numbering->direct[key];
    }
    uint32_t *cells = numbering->hashed.at;
    size_t at = (key ^ key >> 29) * numbering->multiplier >> numbering->hash_shift;
    while (cells[at] && numbering->keys.at[cells[at] - 1] != key) {
        at = (at + 1) & (numbering->hashed.count - 1);
    }
    return &cells[at];
}

/* The key's number. A new key needs reserved room. */
static inline size_t numbering_get(struct numbering *numbering, uint64_t key)
{
    uint32_t *cell = numbering_cell(numbering, key);
    if (!*cell) {
        numbering->keys.at[numbering->keys.count++] = key;
        *cell = (uint32_t)numbering->keys.count;
    }
    return *cell - 1;
}

#endif
