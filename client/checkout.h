/* Decides where in an Android checkout each text file of a boot result belongs. */
#ifndef FLEETPROF_CLIENT_CHECKOUT_H
#define FLEETPROF_CLIENT_CHECKOUT_H

#include "output.h"

struct placement {
    const char *file;   /* in the result's folder */
    const char *path;   /* in the checkout, or NULL if it has no place */
    const char *reason; /* why it has none */
};

struct placements {
    LIST_FIELDS(struct placement);
};

/*
 * A file can have two places, but a place has one file. `maps` is an array of "FILE=PATH", which
 * go before what is known. Exits if one of them is wrong.
 */
struct placements checkout_assign(const char *tree, const char *result, const cJSON *maps);

#endif
