/* report.json: what went into a merge, what was left out, and what came of it. */
#ifndef FLEETPROF_MERGE_REPORT_H
#define FLEETPROF_MERGE_REPORT_H

#include "merge/merge.h"

const char *outcome_name(enum outcome outcome);

/* Appends the report of a concluded merge, and uses up its details. */
bool report_render(struct merge *merge, struct buffer *out, struct error *error);

#endif
