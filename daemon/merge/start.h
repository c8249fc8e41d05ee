/*
 * A merge or a question can start from the options of a job or a result, and change some. This puts
 * the two sets together, as one document that options_read() takes. One thread at a time.
 *
 * The baseline is not in the document. Its `from_job` or `from_result` tells the inputs where it
 * is.
 */
#ifndef FLEETPROF_MERGE_START_H
#define FLEETPROF_MERGE_START_H

#include "merge/options.h"

/* The caller sets the first two, which it lends, and zeroes the rest. */
struct start {
    const cJSON *asked;     /* the options that were given, not yet checked */
    const cJSON *scheduled; /* the configuration's array of jobs; may be NULL */

    cJSON *document;
    /* Where the other options came from. At most one is set. */
    const cJSON *job; /* an element of `scheduled` */
    int64_t result;
};

void start_fini(struct start *start);

static inline bool start_inherits(const struct start *start)
{
    return start->job || start->result;
}

/* For a merge, which inherits only if it has `from_job` or `from_result`. Fills the document. */
bool start_merge(struct start *start, struct tx *tx, struct error *error);
/* For a question about the live samples. Its `job` stands for `from_job` too, if there is such. */
bool start_question(struct start *start, struct tx *tx, struct error *error);
/* For a question about the result itself. Takes over `kept`, which are that result's options. */
bool start_within_result(struct start *start, int64_t result, cJSON *kept, struct error *error);
/* The same for a merge that selects again from the result's votes. */
bool start_merge_of_result(struct start *start, int64_t result, struct tx *tx, struct error *error);

/*
 * The configuration may name a rare package, and so may an error about that job's samples. For a
 * caller who may not learn such names, this replaces the error if need be. Returns false.
 */
bool start_withhold_package(const struct start *start, struct error *error);

/* Returns NULL if no configured job has the name. */
const cJSON *find_scheduled_job(const cJSON *scheduled, const char *name);

#endif
