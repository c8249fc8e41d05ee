/* Writes a profile by name, in the text forms that builds take. */
#ifndef FLEETPROF_TEXT_TEXT_WRITE_H
#define FLEETPROF_TEXT_TEXT_WRITE_H

#include "art/profile.h"
#include "dex/dex_set.h"

enum text_form {
    /*
     * boot-image-profile.txt: the classes, then the methods sorted without their letters, which
     * may be none. A name in several groups is written once, from the first of them. A
     * receiver that the code does not define is written as missing types.
     */
    TEXT_BOOT_IMAGE,
    /* preloaded-classes: the classes by their dotted names. */
    TEXT_PRELOADED,
    /* baseline-prof.txt: whole lines sorted. The groups of one dex file are united. */
    TEXT_BASELINE,
    /* startup-prof.txt: the class lines and the "S" method lines of TEXT_BASELINE. */
    TEXT_STARTUP,
    /* As TEXT_BASELINE, but each group apart, with "{package}" before its lines. */
    TEXT_ANNOTATED,
    /* The lines of TEXT_BASELINE in the order of TEXT_BOOT_IMAGE. */
    TEXT_BOOT_ORDER,
};

struct text_summary {
    size_t methods;
    size_t classes;
    size_t methods_with_caches;
    size_t unnamed_groups; /* groups with items, left out for matching nothing in `code` */
};

/* Appends the lines. An index beyond its dex file has no name and is passed over. */
bool text_write(const struct profile *profile, const struct dex_set *code, enum text_form form,
                bool inline_caches, struct buffer *out, struct text_summary *summary,
                struct error *error);

/* One dex file's items, with all that names them. `dex` is NULL if it is not at hand. */
struct named_items {
    const struct dex_set *code;
    const struct dex *dex;
    const struct items *items;
};

/* The descriptor of a class or receiver; NULL if nothing gives it one. */
const char *named_type(const struct named_items *source, uint32_t type);

#endif
