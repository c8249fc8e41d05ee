/*
 * What the status and the metrics both say of jobs. It has a bounded size, however many jobs there
 * are. For the thread that has the call, in whose arena all of it lives.
 */
#ifndef FLEETPROF_HTTP_OVERVIEW_H
#define FLEETPROF_HTTP_OVERVIEW_H

#include "http/route.h"

/* A configured job, with what the store knows of it. */
struct schedule_state {
    const char *job;
    int64_t every;
    int64_t next_run;  /* 0 until it has first been due */
    const char *error; /* may be NULL */
    bool is_overdue;
};
ROWS_OF(schedule_states, struct schedule_state);

bool overview_list_schedules(struct api_call *call, struct schedule_states *schedules,
                             struct error *error);

/* Of the jobs that the caller may see. */
struct job_overview {
    struct job_rows jobs; /* all of them by name, or else the most pressing, and those first */
    struct job_counts total;
    struct job_counts left_out;
};

bool overview_list_jobs(struct api_call *call, struct job_overview *overview, struct error *error);

#endif
