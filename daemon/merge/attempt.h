/*
 * One try at a merge. run.c takes it through its steps, and record.c stores how it went. It belongs
 * to the merge's thread, and borrows its request.
 */
#ifndef FLEETPROF_MERGE_ATTEMPT_H
#define FLEETPROF_MERGE_ATTEMPT_H

#include "merge/merge.h"

struct merge_attempt {
    const struct merge_request *request;
    struct merge merge;
    struct run_record record;
    bool leaves_no_job; /* only the audit trail learns of it */

    /* From the look ahead. */
    bool has_looked;
    bool unchanged;
    struct digest stamp;
    int64_t last_run; /* the job's */
    int64_t stream;

    bool has_begun; /* the request's begin() has let it */
};

/* Stores a concluded merge. ERROR_CONFLICT if another daemon has run the job meanwhile. */
bool attempt_record_outcome(struct merge_attempt *attempt, struct span report, struct error *error);
/* Logs the cause, and stores it with the job if it can. */
void attempt_record_failure(struct merge_attempt *attempt, struct error cause);

#endif
