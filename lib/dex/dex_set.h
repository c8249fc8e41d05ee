/*
 * The dex files that give a profile's indexes their names. A zeroed set is empty. It owns its dex
 * files; once filled, threads may share it.
 */
#ifndef FLEETPROF_DEX_DEX_SET_H
#define FLEETPROF_DEX_DEX_SET_H

#include "base/intern_table.h"
#include "dex/dex.h"

struct named_dex {
    const char *jar; /* "framework.jar" */
    const char *key; /* "framework.jar!classes2.dex" */
    size_t position; /* in the jar, from 0 */
    struct dex dex;
};

struct dex_set {
    VEC_FIELDS(struct named_dex); /* in the order added */
    struct arena arena;           /* for the names, and a place for the files' bytes */
    struct intern_table
        ids;               /* each struct dex_id that finds a dex file, also with counts unknown */
    VEC(size_t) dex_of_id; /* by number in `ids` */
    struct intern_table classes;  /* the descriptors of those that are defined */
    VEC(struct class_home) homes; /* by number in `classes` */
};

void dex_set_fini(struct dex_set *set);

/*
 * Takes over `dex`, even on failure, after which the set may only be freed. Its bytes must outlive
 * the set or be in its arena.
 */
bool dex_set_add(struct dex_set *set, const char *jar, size_t position, struct dex *dex,
                 struct error *error);
/* The same with source names, unless `mapping` is NULL. It must outlive the set. */
bool dex_set_add_mapped(struct dex_set *set, const char *jar, size_t position, struct dex *dex,
                        const struct mapping *mapping, struct error *error);
/* For dex_set_add(): lets dex_set_find() find the dex file at `at` by this checksum. */
bool dex_set_index_checksum(struct dex_set *set, size_t at, uint32_t checksum, struct error *error);

/* The first that agrees with `id` by either of its checksums, or NULL. */
const struct named_dex *dex_set_find(const struct dex_set *set, struct dex_id id);

/* The first that defines the class, with its index there in `*type`; or NULL. */
const struct named_dex *dex_set_find_class(const struct dex_set *set, const char *descriptor,
                                           uint32_t *type);

/* Whether the type is a primitive, a class that the set defines, or an array of either. */
bool dex_set_defines(const struct dex_set *set, const char *descriptor);

/* The first with code that was moved out of the class `owner`, and its index there; or NULL. */
const struct named_dex *dex_set_find_moved(const struct dex_set *set, const char *owner,
                                           const char *member, uint32_t *method);
/* The one that has the method, in its own class or in another, and its index there; or NULL. */
const struct named_dex *dex_set_find_method(const struct dex_set *set, const char *owner,
                                            const char *member, uint32_t *method);

/* The raw descriptor behind one of the items' names; NULL for a foreign type of an unknown dex. */
const char *dex_set_raw_descriptor(const struct dex_set *set, const char *name);
/* Likewise, the descriptor in the source. The items are about `dex`, which may be NULL. */
const char *dex_set_descriptor(const struct dex_set *set, const struct dex *dex, const char *name);

#endif
