/* Reads what simpleperf measured, for a ranking or beside an ART merge. One thread at a time. */
#ifndef FLEETPROF_KINDS_SIMPLEPERF_MEASURE_H
#define FLEETPROF_KINDS_SIMPLEPERF_MEASURE_H

#include "kinds/simpleperf/timing.h"
#include "merge/inputs.h"

#define KIND_SIMPLEPERF "simpleperf"

struct measure_request {
    const char *build;
    const char *package;             /* NULL for the whole build */
    const char *event;               /* NULL for that of most devices */
    struct merge_options *pooled_as; /* the merge whose pooled builds count too; may be NULL */
    struct strings labels;
    struct strings skip_labels;
    const char *since; /* may be NULL */
    bool admit_outliers;
    int64_t now;
    int64_t min_package_devices; /* a package with fewer seems to have no recordings */
};

/* Starts zeroed, and needs measurement_fini() even after a failure. */
struct measurement {
    struct timing timing; /* without an event if there are no such recordings */
    struct span tally;    /* that it was taken from */
    struct merge_counts counts;
    struct arena arena;
};

bool measure(struct measurement *measurement, struct tx *tx, const struct measure_request *request,
             struct error *error);
void measurement_fini(struct measurement *measurement);
/* Says why a measurement has no event. Returns false. */
bool measure_explain_absence(const struct measurement *measurement,
                             const struct measure_request *request, struct error *error);
/* Add the event and the totals, or a method's figures, to a JSON object. */
void measure_describe(const struct timing *timing, cJSON *object);
void measure_describe_method(const struct timing *timing, const struct timed *method,
                             cJSON *object);

/* Answers with a page of the heaviest methods whose names contain the question's text. */
bool measure_top(struct question *question, const struct measure_request *request,
                 enum weight_column by, struct error *error);

#endif
