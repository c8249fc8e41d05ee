/* Finds the files in a folder. */
#ifndef FLEETPROF_CLIENT_WALK_H
#define FLEETPROF_CLIENT_WALK_H

#include "text.h"

struct passed_over {
    size_t hidden;
    size_t locks; /* and ART's temporary files */
    size_t empty;
    size_t special; /* pipes, sockets, devices, and links that lead nowhere or in a circle */
};

/*
 * The files at any depth, each folder's entries in the order of their bytes. Follows links. Adds
 * what it leaves out to `passed`. Exits if a folder cannot be read.
 */
struct strings walk(const char *folder, struct passed_over *passed);

/* "2 locks, 1 empty file", or NULL for nothing. */
const char *passed_over_describe(const struct passed_over *passed);

#endif
