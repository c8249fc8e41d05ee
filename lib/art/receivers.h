/* Makes one receiver of those that differ only in their spelling. Any thread. */
#ifndef FLEETPROF_ART_RECEIVERS_H
#define FLEETPROF_ART_RECEIVERS_H

#include "art/items.h"
#include "dex/dex_set.h"

/*
 * A class may be an index into `dex`, a descriptor, or a foreign type under each package's key, and
 * each would count towards a megamorphic call site. This keeps one, and may leave names unused.
 * `votes`, unless NULL, runs parallel to the call facts, and is added up likewise.
 */
bool receivers_unite(struct items *items, uint32_t *votes, const struct dex *dex,
                     const struct dex_set *code, struct error *error);

#endif
