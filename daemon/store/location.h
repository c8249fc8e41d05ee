/* Which database a data folder or a URL stands for. Any thread. */
#ifndef FLEETPROF_STORE_LOCATION_H
#define FLEETPROF_STORE_LOCATION_H

#include "store/backend.h"

struct location {
    const struct backend *backend;
    const char *address; /* a URL may hold a password, and belongs in no message */
};

/* Keeps SQLite from taking a path such as "file:…" for a URI. */
static inline const char *sqlite_path_prefix(const char *path)
{
    return path[0] == '/' ? "" : "./";
}

bool locate(const char *place, struct arena *arena, struct location *location, struct error *error);

#endif
