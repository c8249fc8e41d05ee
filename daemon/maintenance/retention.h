/*
 * Removes what is too old, and stops to ask before it removes too much. Ages are uptimes
 * (store/ages.h), so no reading of a clock removes anything. These block; any thread but the
 * loop's.
 */
#ifndef FLEETPROF_MAINTENANCE_RETENTION_H
#define FLEETPROF_MAINTENANCE_RETENTION_H

#include "maintenance/removal.h"
#include "store/ages.h"

/* What an admin has to confirm before anything more is removed by age. */
struct retention_stop {
    bool stopped;
    bool only_by_clock;          /* for some sort, the running time finds nothing due yet */
    int64_t leaving[AGED_SORTS]; /* 0 for a sort that is no reason to stop */
    char amounts[192];           /* as "40 of 50 devices and 1 of 1 builds" */
};

/* One daemon's rounds. It starts zeroed, and belongs to one thread at a time. */
struct expiry {
    int64_t uptime;            /* as last read */
    int64_t passed;            /* since then; the owner adds to it */
    struct retention settings; /* of the round */
    struct retention_stop stop;
    bool unfinished; /* the round has more to remove */
};

/* The time from one round to the next. */
int64_t retention_interval(const struct retention *retention);
/* Removes a slice of what is too old or was left by a removal, first starting a round if need be.
 */
bool retention_step(struct store *store, const struct retention *retention, struct expiry *expiry,
                    struct error *error);

/* Finds whether a round would stop now. */
bool retention_find_stop(struct tx *tx, const struct retention *retention,
                         struct retention_stop *stop, struct error *error);
/*
 * Lets go what `*stop` then describes, and starts to remove it. The upkeep removes the rest.
 * ERROR_NOT_FOUND if retention has not stopped. `actor` is for the audit trail.
 */
bool retention_confirm(struct store *store, const struct retention *retention, const char *actor,
                       struct retention_stop *stop, struct error *error);

#endif
