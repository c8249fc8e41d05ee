/*
 * The daemon's background work: merges, by request or on a schedule, one at a time; and beside
 * them the upkeep of the store, which is folding, retention and giving space back.
 * Any thread may call these.
 */
#ifndef FLEETPROF_MAINTENANCE_JOBS_H
#define FLEETPROF_MAINTENANCE_JOBS_H

#include "base/json.h"
#include "maintenance/removal.h"

struct jobs_settings {
    const cJSON *scheduled; /* the configuration's array of jobs; may be NULL */
    struct retention retention;
    int64_t min_package_devices;
};

enum {
    JOBS_TICK_MILLISECONDS = 250
};

struct jobs;

/* Checks the configuration's array of jobs, and that the files which they name can be read. */
bool jobs_check(const cJSON *scheduled, struct error *error);

bool jobs_start(struct store *store, struct jobs **jobs, struct error *error);
/* Lets no further merge begin, not even within a scheduled round. It does not block. */
void jobs_wind_down(struct jobs *jobs);
/* Waits for the work in hand, and starts no more. Accepts NULL. */
void jobs_stop(struct jobs *jobs);

/* Copies checked settings. They apply from the next run. */
bool jobs_configure(struct jobs *jobs, const struct jobs_settings *settings, struct error *error);

/* Starts whatever is due, without blocking. For the loop's timer. */
void jobs_tick(struct jobs *jobs);

struct requester {
    const char *actor; /* for the audit trail */
    bool is_publisher; /* it has only the role publish */
    int64_t result;    /* whose votes it wants selected from; 0 for the live samples */
};

/*
 * Waits its turn, runs the merge and appends its report. For a glob of apps it runs one merge for
 * each, and appends {"merges": [...]}. A publisher may not merge into a scheduled job, and
 * learns the names of no devices and no rare apps.
 */
bool jobs_merge(struct jobs *jobs, const cJSON *options, struct requester requester,
                struct buffer *report, struct error *error);

struct scheduled_job {
    const char *name;
    int64_t every;
    int64_t since; /* by the steady clock: when this daemon first had a job of the name */
};
ROWS_OF(scheduled_jobs, struct scheduled_job);

/* The configured jobs, copied into `arena`. The store knows when each was last due. */
bool jobs_list_scheduled(struct jobs *jobs, struct arena *arena, struct scheduled_jobs *scheduled,
                         struct error *error);

#endif
