/*
 * Decodes the lists in a group's records: classes, and hot methods with their call sites.
 *
 * A type from outside the dex file comes out as TYPE_NAMED plus a code: an extra descriptor's rank,
 * or a foreign type's group and index. read_group.c turns the codes into names.
 */
#ifndef FLEETPROF_ART_READ_LISTS_H
#define FLEETPROF_ART_READ_LISTS_H

#include "art/reader.h"

/* One group while it is loaded. */
struct load {
    struct reader *reader;
    size_t group;
    struct group_source *source;
    struct items *items;
    struct error *error;
    size_t items_allowed;
    size_t spent_elsewhere; /* on names, and on repeated methods that are united already */
    bool has_codes;

    /* The record being read. */
    const struct region *region;
    struct cursor in;
    uint32_t own_types; /* an index from here on is an extra descriptor */
    uint32_t type_limit;
};

static inline size_t load_items_spent(const struct load *load)
{
    const struct items *items = load->items;
    return load->spent_elsewhere + items->methods.count + items->facts[FACTS_CLASSES].count +
           items->facts[FACTS_NO_PRELOAD].count + items->facts[FACTS_CALLS].count;
}

/* ERROR_TOO_LARGE past the limit on the items of the profile, or of one group. */
static inline bool load_check_spent(const struct load *load)
{
    size_t spent = load_items_spent(load);
    bool all = spent > load->items_allowed;
    return (!all && spent <= GROUP_ITEM_LIMIT) ||
           error_set(load->error, ERROR_TOO_LARGE,
                     "the %s is past the limit of %zu methods, classes and receivers",
                     all ? "profile" : "group",
                     all ? load->reader->limits.items : (size_t)GROUP_ITEM_LIMIT);
}

/* Each appends the whole of `load->in`. */
bool read_classes(struct load *load, struct facts *classes);
bool read_hot_methods(struct load *load);

/* What a code stands for, in versions up to 012. */
struct foreign_type load_foreign_type(const struct load *load, uint32_t code);

#endif
