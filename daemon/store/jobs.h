/*
 * What a job needs beyond store.h: its results on other builds, the end of its holds, and its
 * removal. All of it runs in the caller's transaction, and rows live in the caller's arena.
 */
#ifndef FLEETPROF_STORE_JOBS_H
#define FLEETPROF_STORE_JOBS_H

#include "base/nearest.h"
#include "store/store.h"

/* A result that is not held, with the size of one of its files. */
struct earlier_result {
    int64_t id;
    const char *build;
    int64_t items; /* methods and classes */
};
ROWS_OF(earlier_results, struct earlier_result);

/* Of any job of that name, held or not. Gives 0 if there is none. */
bool store_find_newest_result(struct tx *tx, const char *job, int64_t *result, struct error *error);
/* For each build, the job's newest result that has the file; the newest first. */
bool store_list_earlier_results(struct tx *tx, const struct job_key *key, const char *file,
                                struct arena *arena, struct earlier_results *results,
                                struct error *error);

/* Deletes the job's held result, or else ends its hold without a result. */
bool store_reject_hold(struct tx *tx, const struct job_row *job, struct error *error);
/* Deletes the job and its results. ERROR_CONFLICT if one of those is pinned. */
bool store_remove_job(struct tx *tx, int64_t job, struct error *error);
/* Erases the jobs that only removed devices were behind. It is a step of store_sweep(). */
bool store_sweep_jobs(struct tx *tx, struct error *error);

/* Whether the build has samples or code of the package. If not, `nearest` is offered the others. */
bool store_find_package(struct tx *tx, int64_t build, const char *package, struct nearest *nearest,
                        bool *found, struct error *error);

#endif
