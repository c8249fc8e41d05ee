/* Identifies a dex file by its content. Its key in a profile does not, since it is only a name. */
#ifndef FLEETPROF_DEX_DEX_ID_H
#define FLEETPROF_DEX_DEX_ID_H

#include <stdbool.h>
#include <stdint.h>

/* Profiles before 015 have no count of types, and those before 009 none of methods. */
#define COUNT_UNKNOWN INT64_C(-1)

struct dex_id {
    uint32_t checksum;
    int64_t method_ids;
    int64_t type_ids;
};

static inline bool counts_agree(int64_t a, int64_t b)
{
    return a == b || a == COUNT_UNKNOWN || b == COUNT_UNKNOWN;
}

/* Whether both can be the same dex file. */
static inline bool dex_ids_agree(struct dex_id a, struct dex_id b)
{
    return a.checksum == b.checksum && counts_agree(a.method_ids, b.method_ids) &&
           counts_agree(a.type_ids, b.type_ids);
}

#endif
