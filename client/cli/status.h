/* fleetprof status. */
#ifndef FLEETPROF_CLIENT_STATUS_H
#define FLEETPROF_CLIENT_STATUS_H

#include "table.h"

extern const struct column stream_columns[];
extern const struct column schedule_columns[];
extern const struct column job_columns[];

/* A row for each stream, and for each build that has none. */
cJSON *stream_rows(const cJSON *builds);

void status_show(const cJSON *status);

#endif
