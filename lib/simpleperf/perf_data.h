/* Reads the output of `simpleperf record`, by replaying its processes' memory maps. */
#ifndef FLEETPROF_SIMPLEPERF_PERF_DATA_H
#define FLEETPROF_SIMPLEPERF_PERF_DATA_H

#include "simpleperf/tracer.h"

#define PERF_DATA_MAGIC "PERFILE2"

/* Compressed records may give `max_inflated` bytes. The tracer borrows from the file. */
bool perf_data_read(struct span file, size_t max_inflated, struct tracer *tracer,
                    struct error *error);

#endif
