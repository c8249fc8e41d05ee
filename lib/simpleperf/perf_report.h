/* Reads the output of `simpleperf report-sample --protobuf`. */
#ifndef FLEETPROF_SIMPLEPERF_PERF_REPORT_H
#define FLEETPROF_SIMPLEPERF_PERF_REPORT_H

#include "simpleperf/tracer.h"

#define PERF_REPORT_MAGIC "SIMPLEPERF"

/* The tracer borrows from the file. */
bool perf_report_read(struct span file, struct tracer *tracer, struct error *error);

#endif
