/* Writes a method's inline caches by name, as they end its line in a text profile. */
#ifndef FLEETPROF_TEXT_TEXT_CACHES_H
#define FLEETPROF_TEXT_TEXT_CACHES_H

#include "art/items.h"
#include "dex/dex_set.h"

/* One dex file's items, with all that names them. `dex` is NULL if it is not at hand. */
struct named_items {
    const struct dex_set *code;
    const struct dex *dex;
    const struct items *items;
};

/* The descriptor of a class or receiver; NULL if nothing gives it one. */
const char *named_type(const struct named_items *source, uint32_t type);

/* Starts zeroed. It belongs to one thread, and its owner calls vec_free(). */
struct text_caches {
    VEC_FIELDS(struct seen_type);
    bool only_defined; /* a receiver that the code does not define counts as missing */
    size_t next;       /* the first call fact not yet passed; zero it for new items */
};

/* Appends "+]Ldeclared;Lseen;…", or nothing. Takes the methods in the order of their indexes. */
bool text_caches_append(struct text_caches *caches, const struct named_items *source,
                        uint32_t method, struct buffer *out, struct error *error);

#endif
