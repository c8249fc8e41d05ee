/* Joins the configured jobs with what the store knows of them, for routes that read. */
#ifndef FLEETPROF_HTTP_SCHEDULES_H
#define FLEETPROF_HTTP_SCHEDULES_H

#include "http/route.h"

struct schedule {
    const char *job;
    int64_t every;
    int64_t next_run;  /* 0 until it has first been due */
    const char *error; /* may be NULL */
};
ROWS_OF(schedules, struct schedule);

/* They live in the call's arena. */
bool schedules_list(struct call *call, struct schedules *schedules, struct error *error);
/* Adds the array `schedules`. */
void schedules_describe(const struct schedules *schedules, cJSON *answer);

#endif
