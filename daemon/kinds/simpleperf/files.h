/* Makes the file of a merge of simpleperf recordings. */
#ifndef FLEETPROF_KINDS_SIMPLEPERF_FILES_H
#define FLEETPROF_KINDS_SIMPLEPERF_FILES_H

#include "merge/merge.h"

bool add_timing_files(struct merge *merge, struct error *error);

#endif
