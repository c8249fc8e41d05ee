/*
 * Joins measured names with a dex file's methods. A name has no parameters, so it goes with each
 * overload. Set a join's first two fields, and zero the rest. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_TIMING_JOIN_H
#define FLEETPROF_KINDS_ART_SELECT_TIMING_JOIN_H

#include "dex/dex.h"
#include "kinds/simpleperf/timing.h"

struct join {
    const struct timing *timing; /* by name */
    const struct dex *dex;

    uint32_t method;
    const struct timed *timed; /* of that method's name */

    uint32_t next_type;
    uint32_t next_method;
    uint32_t end_method;
    struct buffer frame; /* the method as a device names it */
    struct buffer name;
};

/* Steps to the next method that the dex file defines and whose name was measured. */
bool join_next(struct join *join);
/* Frees the join. Returns `ok`, unless memory ran out meanwhile. */
bool join_close(struct join *join, bool ok, struct error *error);

#endif
