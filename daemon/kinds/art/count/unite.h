/* Unites an upload with what its device reported before. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_COUNT_UNITE_H
#define FLEETPROF_KINDS_ART_COUNT_UNITE_H

#include "kinds/art/count/sample.h"

/* Memory that is reused from one call to the next. Starts zeroed. */
struct uniter {
    struct items old;
    struct items more;
    struct items united;
    struct items added;
};

void uniter_fini(struct uniter *uniter);

/* Appends the union to `united` and what is new to `added`; nothing to either if nothing is new. */
bool sample_unite(struct uniter *uniter, struct span old, struct span more, struct buffer *united,
                  struct buffer *added, struct error *error);

/* Renumbers named types for `names`, a sorted superset of the items' own. Keeps the order. */
bool items_use_names(struct items *items, const struct strings *names, struct error *error);

#endif
