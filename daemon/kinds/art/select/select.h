/* Collects what the verdicts admit. A selection borrows from its survey. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_SELECT_SELECT_H
#define FLEETPROF_KINDS_ART_SELECT_SELECT_H

#include "kinds/art/select/verdict.h"

struct selection {
    struct profile chosen;    /* a group for each dex file */
    struct profile preloaded; /* likewise, with classes only; for an app, no groups */
    int64_t rulings[ITEM_KIND_COUNT][RULING_COUNT];
};

/* The selection needs selection_fini() even after a failure. */
bool select_items(struct selection *selection, const struct dex_totals *totals,
                  const struct criteria *criteria, struct error *error);
void selection_fini(struct selection *selection);

#endif
