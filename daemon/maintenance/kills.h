/*
 * Keeps a scheduled merge that kills its daemon, mostly by using up the memory, from doing so again
 * and again. A dead daemon records nothing, so each merge is noted in the store before it begins.
 * A note that the next round finds, on whichever daemon, counts as a kill.
 *
 * One kill may be a power cut, so the merge is repeated at once. After two it counts as failed, and
 * is barred for a time that doubles with each further kill. If several of a job's merges kill, the
 * whole job pauses too, or a hundred such targets would still be two hundred kills in a row.
 *
 * These functions only apply those rules to one job's rows. Any thread may call them.
 */
#ifndef FLEETPROF_MAINTENANCE_KILLS_H
#define FLEETPROF_MAINTENANCE_KILLS_H

#include "store/schedules.h"

struct kills {
    struct unfinished_rows rows;
    int64_t setting; /* the job's present one. Each merge gets a try once that has changed */
};

/* Whether a row is of a merge that another process began, and that has not been counted yet. */
bool kills_are_uncounted(const struct kills *kills, int64_t runner);

/* Returns NULL if the target's last merge ended. */
const struct unfinished_row *kills_find(const struct kills *kills, int64_t target);

/* These two give the time that is left, or 0. `row` may be NULL. */
int64_t kills_bar(const struct kills *kills, const struct unfinished_row *row, int64_t now);
int64_t kills_pause(const struct kills *kills, int64_t now);

#endif
