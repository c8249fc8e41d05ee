/* For the store's own files, in the caller's transaction. */
#ifndef FLEETPROF_STORE_SUGGEST_H
#define FLEETPROF_STORE_SUGGEST_H

#include "store/sql.h"

/*
 * Fails with "there is no WHAT", and then those of `names` that are nearest to `name`, or else
 * `advice`.
 */
bool no_such_name(struct tx *tx, const char *what, const char *name, struct sql names,
                  const char *advice, struct error *error);

#endif
