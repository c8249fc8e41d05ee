/* Runs one job on one stream, and records how it went. It blocks; one run at a time. */
#ifndef FLEETPROF_MERGE_RUN_H
#define FLEETPROF_MERGE_RUN_H

#include "merge/options.h"

struct run_request {
    struct merge_options *options;
    int64_t min_package_devices;
    const char *actor; /* NULL for a scheduled run */
};

/* Appends the report. A scheduled run appends none if it finds that nothing has changed. */
bool job_run(struct store *store, const struct run_request *request, struct buffer *report,
             struct error *error);

#endif
