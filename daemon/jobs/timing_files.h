/* Makes the file of a merge of simpleperf recordings. */
#ifndef FLEETPROF_JOBS_TIMING_FILES_H
#define FLEETPROF_JOBS_TIMING_FILES_H

#include "jobs/merge.h"

bool add_timing_files(struct merge *merge, struct error *error);

#endif
