/* Shows what simpleperf measured: fleetprof top and coverage, and a part of why. */
#ifndef FLEETPROF_CLIENT_MEASURED_H
#define FLEETPROF_CLIENT_MEASURED_H

#include "command.h"

extern const struct option top_options[];

void top_show(const cJSON *answer);
void coverage_show(const cJSON *answer);
/* Of one item in the answer of why. It says nothing if there are no recordings. */
void say_measured(const cJSON *answer, const cJSON *item);

#endif
