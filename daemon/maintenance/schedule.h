/* Runs the configured jobs when they are due. These block; one thread at a time. */
#ifndef FLEETPROF_MAINTENANCE_SCHEDULE_H
#define FLEETPROF_MAINTENANCE_SCHEDULE_H

#include <stdatomic.h>

#include "base/json.h"
#include "base/turns.h"
#include "store/store.h"

struct schedule {
    struct store *store;
    const cJSON *jobs; /* the configuration's checked array; may be NULL */
    int64_t min_package_devices;
    int64_t runner;        /* tells this process from all others; not 0 */
    struct turns *merging; /* each merge takes one */
    const atomic_bool *stopping;
};

/* Runs each job that is due, on each of its streams. Returns when to be called again. */
int64_t schedule_run_due(const struct schedule *schedule);

/*
 * The last time, up to `now`, at which a job fell due; `last_due` if it has not since. Times stay a
 * whole number of periods apart, however late a run starts. A job that never ran is due at once.
 */
int64_t schedule_due_time(int64_t last_due, int64_t every, int64_t now);

/*
 * Whether a job has been due for over an hour without a round of it ending, on any daemon.
 * `next_run` is 0 if none ever has. Only the time for which this daemon has `watched` the job
 * counts, since a job that no daemon was there to run is no fault.
 */
bool schedule_is_overdue(int64_t next_run, int64_t watched, int64_t now);

#endif
