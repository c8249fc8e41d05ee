/* The files of schema/, compiled in. Migration n takes a database from version n to n + 1. */
#ifndef FLEETPROF_STORE_SCHEMA_H
#define FLEETPROF_STORE_SCHEMA_H

extern const char *const schema_sqlite_migrations[];
extern const char *const schema_postgresql_migrations[];
extern const int schema_version;

#endif
