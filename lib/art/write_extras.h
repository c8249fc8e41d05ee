/* Collects the extra descriptors of a 015 or 016 file, and numbers them in sorted order. */
#ifndef FLEETPROF_ART_WRITE_EXTRAS_H
#define FLEETPROF_ART_WRITE_EXTRAS_H

#include "base/arena.h"
#include "base/vec.h"

struct extra {
    const char *text; /* first, for strings_compare() */
    uint32_t number;  /* zero until all are known */
    bool written;
    uint32_t least_type_ids; /* among the groups that wrote it */
    uint32_t most_type_ids;
};

/* Zeroed at first. */
struct extras {
    VEC_FIELDS(struct extra *);
    struct arena arena;
    void *tree; /* for tsearch() */
};

void extras_fini(struct extras *extras);
/* Adds it if it is new, borrowing `text`. NULL when memory runs out. */
struct extra *extras_find(struct extras *extras, const char *text);
/* Numbers the written ones that any of their groups has room for. True if all groups have. */
bool extras_number(struct extras *extras);

#endif
