/*
 * Notes accepted and refused uploads in memory, and hands them to the store about once a second. So
 * no flood, of any size, costs more than one small write a second. What does not fit meanwhile is
 * only counted. It starts zeroed, outlives the store, and belongs to the loop's thread.
 */
#ifndef FLEETPROF_HTTP_ARRIVALS_H
#define FLEETPROF_HTTP_ARRIVALS_H

#include <stdatomic.h>

#include "store/listings.h"

struct arrivals {
    struct arrival_batch *waiting;
    int64_t last_write;
    atomic_int writing; /* batches that the store has */
};

/* `outcome` is ERROR_NONE for an accepted upload. The names may be NULL. */
void arrivals_note(struct arrivals *arrivals, const char *device, const char *build,
                   const struct error *outcome);
/* For a timer. `now` is monotonic. */
void arrivals_tick(struct arrivals *arrivals, struct store *store, int64_t now);
/* Queues what is waiting ahead of any later write. */
void arrivals_write(struct arrivals *arrivals, struct store *store);

#endif
