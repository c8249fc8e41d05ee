/* Keeps the journal short and the database small. It blocks; one thread at a time. */
#ifndef FLEETPROF_MAINTENANCE_UPKEEP_H
#define FLEETPROF_MAINTENANCE_UPKEEP_H

#include "maintenance/retention.h"

/* Set the store, which it borrows, and zero the rest. Its times are clock_steady()'s. */
struct upkeep {
    struct store *store;
    int64_t writes;     /* the store's count, as last seen */
    int64_t last_write; /* when that or the journal last grew, other than by the upkeep */
    int64_t newest_journal_row;
    int64_t last_full_fold;
    int64_t last_step;
    int64_t last_expiry;
    struct expiry expiry;
    bool tidy; /* nothing has changed since the space was given back */
};

/* Does one short step of whatever is due. Returns how long to wait before the next. */
int64_t upkeep_step(struct upkeep *upkeep, const struct retention *retention);

#endif
