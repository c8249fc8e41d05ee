/*
 * Sorts byte strings, for lists that are long and whose strings have long starts in common, as the
 * names of methods do. Any thread.
 */
#ifndef FLEETPROF_BASE_KEY_SORT_H
#define FLEETPROF_BASE_KEY_SORT_H

#include "base/buffer.h"
#include "base/vec.h"

struct sort_key {
    struct span bytes; /* borrowed */
    uint32_t number;   /* the caller's, to find what the key belongs to */
    bool is_repeat;    /* after the sort: it equals the key before it */
    uint64_t piece;    /* the sort's own */
};

struct sort_keys {
    VEC_FIELDS(struct sort_key);
};

/* Numbers the keys from 0. This and the sort return false if memory runs out. */
static inline bool sort_keys_add(struct sort_keys *keys, struct span bytes)
{
    return keys->count < UINT32_MAX &&
           vec_push(keys, (struct sort_key){.bytes = bytes, .number = (uint32_t)keys->count});
}

/* In the order of memcmp(), with a key before those that it starts. Equal keys keep their order. */
bool sort_keys_sort(struct sort_keys *keys);

#endif
