/* Turns a question's options into the merge that would publish them. One thread at a time. */
#ifndef FLEETPROF_QUERY_INVOCATION_H
#define FLEETPROF_QUERY_INVOCATION_H

#include "base/json.h"

/* Adds `command`, for a shell, and `job`, for the configuration. Defaults are left out. */
bool invocation_write(const cJSON *options, cJSON *answer, struct error *error);

#endif
