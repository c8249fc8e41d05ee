/* What dump does with a simpleperf recording. */
#ifndef FLEETPROF_TOOL_SIMPLEPERF_H
#define FLEETPROF_TOOL_SIMPLEPERF_H

#include "simpleperf/recording.h"

/* Appends each method's weights by event and package, the heaviest first. Changes the recording. */
bool costs_dump(struct recording *recording, bool json, struct buffer *out, struct error *error);

#endif
