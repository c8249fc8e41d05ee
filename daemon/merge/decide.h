/* Decides a merge's outcome. */
#ifndef FLEETPROF_MERGE_DECIDE_H
#define FLEETPROF_MERGE_DECIDE_H

#include "merge/merge.h"

/* Concludes the merge if its census rules out any result. Its reason stays NULL if not. */
bool decide_on_counts(struct merge *merge, struct error *error);

/* Concludes the merge by the change test and the gates. */
bool decide_on_files(struct merge *merge, struct error *error);

#endif
