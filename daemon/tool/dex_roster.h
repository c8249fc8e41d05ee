/* Lists all that a dex file of some classes will name and define, in the file's order. */
#ifndef FLEETPROF_TOOL_DEX_ROSTER_H
#define FLEETPROF_TOOL_DEX_ROSTER_H

#include "tool/dex_build.h"
#include "tool/dex_pools.h"

/* A field or method that a class defines. */
struct member {
    const struct pool_item *id;
    uint32_t access;
    const struct method_spec *method; /* NULL for a field */
    uint32_t code;
    size_t class;
};

enum member_list {
    STATIC_FIELDS,
    INSTANCE_FIELDS,
    DIRECT_METHODS,
    VIRTUAL_METHODS,
    MEMBER_LISTS,
};

struct roster {
    const struct class_spec *classes;
    size_t class_count;
    struct pools pools;
    VEC(struct member) members; /* by class, then as its data lists them */
    struct buffer text;
};

/* Borrows `classes`. Call roster_fini() even after a failure. */
bool roster_init(struct roster *roster, const struct class_spec *classes, struct error *error);
void roster_fini(struct roster *roster);

enum member_list member_list_of(const struct member *member);
/* NULL for Object itself. */
const char *class_spec_superclass(const struct class_spec *class);

#endif
