/*
 * When the next round is due. Every wait is partly random, so that phones which were flashed,
 * updated or turned away together do not come back together. Times are the wall clock's, since the
 * schedule must outlast a reboot. One thread.
 */
#ifndef FLEETPROF_AGENT_SCHEDULE_H
#define FLEETPROF_AGENT_SCHEDULE_H

#include "base/utf8.h"
#include "round.h"

struct round_schedule {
    int64_t planned; /* when `due` was chosen */
    int64_t due;
    int64_t failures; /* in a row */
    char build[LABEL_MAX_BYTES + 1];
};

/* These two block. A schedule that is missing or damaged loads as zeros. */
void schedule_load(struct round_schedule *schedule, int folder);
bool schedule_save(const struct round_schedule *schedule, int folder, struct error *error);

/* A new build, or a zeroed schedule, gets its first round within a day. */
void schedule_meet_build(struct round_schedule *schedule, const char *build, int64_t now);
bool schedule_is_due(const struct round_schedule *schedule, int64_t now);
/* Chooses the next round from how the last one went. */
void schedule_next(struct round_schedule *schedule, struct round_outcome outcome, int64_t now);

#endif
