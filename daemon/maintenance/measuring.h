/*
 * Works out the sizes of the samples that have none, which is the part of a migration or a rebuild
 * that SQL cannot do. It blocks; any thread but the loop's.
 */
#ifndef FLEETPROF_MAINTENANCE_MEASURING_H
#define FLEETPROF_MAINTENANCE_MEASURING_H

#include "store/store.h"

/* Commits a slice of that work, and says whether there is more. */
bool measure_some_members(struct store *store, bool *more, struct error *error);

#endif
