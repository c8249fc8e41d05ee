/* Tells whether code was minified, and whether by the build that a mapping is of. Any thread. */
#ifndef FLEETPROF_DEX_MINIFIED_H
#define FLEETPROF_DEX_MINIFIED_H

#include "dex/jars.h"
#include "dex/mapping.h"

/* ERROR_INVALID if the ids or the classes show that the mapping is another build's. */
bool minified_check_mapping(const struct jar *jar, const struct mapping *mapping,
                            struct error *error);

/*
 * Whether any dex file has no mapping and is part of a jar with names that a minifier chose. Such a
 * name means something else in each version. `unmapped`, unless NULL, gets the answer for each.
 */
bool minified_find_unmapped(const struct dex_set *set, bool *unmapped);

#endif
