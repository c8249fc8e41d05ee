/* Copies all rows from one database to another, of which one is SQLite. It blocks. */
#ifndef FLEETPROF_STORE_COPY_H
#define FLEETPROF_STORE_COPY_H

#include "store/backend.h"

/*
 * Copies a snapshot of `from` into `to`, which must be empty, and reads it back before committing.
 * Afterwards both are only good for disconnecting.
 */
bool copy_database(struct tx *from, struct tx *to, struct error *error);

#endif
