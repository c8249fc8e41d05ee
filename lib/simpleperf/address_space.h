/*
 * The memory maps of a recording's processes. A fork shares its parent's maps until either changes
 * them, so that every step takes logarithmic time. One thread at a time.
 */
#ifndef FLEETPROF_SIMPLEPERF_ADDRESS_SPACE_H
#define FLEETPROF_SIMPLEPERF_ADDRESS_SPACE_H

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    uint32_t file; /* the caller's number for it */
    bool is_jit;
};

/* Holds the maps of all spaces. Zero it and set `max_nodes`. */
struct map_pool {
    size_t max_nodes;
    VEC(struct map_node) nodes;
    uint32_t last_owner;
    uint64_t random;
    bool out_of_memory;
    bool full;
};

/* A zeroed space is empty. */
struct address_space {
    uint32_t root;
    uint32_t owner; /* the nodes that bear this number are its own to change */
};

void map_pool_fini(struct map_pool *pool);

/* Replaces whatever the mapping overlaps. After a failure the pool is only good for its end. */
bool space_map(struct map_pool *pool, struct address_space *space, struct mapping mapping,
               struct error *error);
void space_fork(struct address_space *parent, struct address_space *child);
/* NULL if nothing is mapped there. The mapping lasts until the next change. */
const struct mapping *space_find(const struct map_pool *pool, const struct address_space *space,
                                 uint64_t address);

#endif
