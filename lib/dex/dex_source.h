/*
 * Gives an open dex file the names that its code has in the source. The functions of dex.h then
 * take and return those, apart from the ones that say "raw".
 */
#ifndef FLEETPROF_DEX_DEX_SOURCE_H
#define FLEETPROF_DEX_DEX_SOURCE_H

#include "dex/dex.h"
#include "dex/mapping.h"

/*
 * Call it once, before the dex file joins a set or is shared. The mapping must outlive it. After a
 * failure the dex file is as it was.
 */
bool dex_apply_mapping(struct dex *dex, const struct mapping *mapping, struct error *error);

#endif
