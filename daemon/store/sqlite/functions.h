/* The functions of PostgreSQL that the store uses, for SQLite. On the connection's thread. */
#ifndef FLEETPROF_STORE_SQLITE_FUNCTIONS_H
#define FLEETPROF_STORE_SQLITE_FUNCTIONS_H

#include <sqlite3.h>

/* Adds sha256(BLOB), encode(DIGEST, 'hex') and regexp_match(). Returns SQLite's status. */
int functions_register(sqlite3 *db);

#endif
