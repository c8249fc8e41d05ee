/* Decides where in an Android checkout each file of a boot result, or of apps' results, belongs. */
#ifndef FLEETPROF_CLIENT_CHECKOUT_H
#define FLEETPROF_CLIENT_CHECKOUT_H

#include "output.h"

struct checkout {
    const char *tree;
    const char *result;
    const cJSON *maps;       /* an array of "FILE=PATH", which go before what is known; or NULL */
    const char *profile_dir; /* in the tree, for apps' profiles; may be NULL */
};

struct placement {
    const char *file;   /* in the result's folder */
    const char *path;   /* in the checkout, or NULL if it has no place */
    const char *reason; /* why it has none */
    /* Whose classes the place must not lose, since no other file stands in for it. */
    bool needs_core; /* ART's jars' */
    bool needs_framework;
    const char *arts_half; /* for zygote's list, the result's list for ART's jars; may be NULL */
};

struct placements {
    LIST_FIELDS(struct placement);
};

/* Where a checkout may keep the classes that must not be preloaded. Ends with NULL. */
extern const char *const checkout_denylists[];

/* A file can have two places, but a place has one file. Exits if a path that was given is wrong. */
struct placements checkout_assign(const struct checkout *checkout);

#endif
