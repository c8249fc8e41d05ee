/* Collects the strings, types, prototypes and members of a dex file, and numbers them. */
#ifndef FLEETPROF_TOOL_DEX_POOLS_H
#define FLEETPROF_TOOL_DEX_POOLS_H

#include "base/intern_table.h"

enum pool_kind {
    POOL_STRINGS,
    POOL_TYPES,   /* parts: the descriptor's string */
    POOL_PROTOS,  /* parts: the result, then each parameter */
    POOL_FIELDS,  /* parts: the class, the name's string, the type */
    POOL_METHODS, /* parts: the class, the name's string, the prototype */
    POOL_COUNT,
};

struct pool_item {
    const char *text;
    struct pool_item **parts; /* which also give the order, if there are any */
    size_t part_count;
    struct pool_item *shorty; /* of a prototype */
    uint32_t index;           /* after pools_number() */
};

struct dex_pool {
    VEC_FIELDS(struct pool_item *); /* sorted by pools_number() */
    struct intern_table texts;
    VEC(struct pool_item *) by_text; /* by the number that `texts` gives */
};

/* Starts zeroed. It keeps its first failure, after which every function that adds returns NULL. */
struct dex_pools {
    struct dex_pool of[POOL_COUNT];
    struct arena arena;
    struct error fault;
};

void pools_fini(struct dex_pools *pools);

/* Each returns the item, adding it and its parts if it is new. */
struct pool_item *pools_type(struct dex_pools *pools, const char *descriptor);
/* Takes "Lclass;->name". Its type is int. */
struct pool_item *pools_field(struct dex_pools *pools, const char *text);
/* Takes "Lclass;->name(arguments)result". */
struct pool_item *pools_method(struct dex_pools *pools, const char *text);

/* Sorts each pool as the format demands. Fails if anything did before. */
bool pools_number(struct dex_pools *pools, struct error *error);

#endif
