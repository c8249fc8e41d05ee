/*
 * The checks that can hold an ART merge for what it has selected. The first two also add their
 * figures to the report. For the merge's thread.
 */
#ifndef FLEETPROF_KINDS_ART_SELECT_OBJECTIONS_H
#define FLEETPROF_KINDS_ART_SELECT_OBJECTIONS_H

#include "kinds/art/select/ranking.h"
#include "merge/merge.h"

/* Objects if what was forced in is over a budget. */
bool object_to_budgets(struct merge *merge, const struct choice *choice,
                       const struct ranking *ranking, struct error *error);

/*
 * Objects if the selection fails --max-coverage-loss. It and the earlier file are both scored on
 * the merge's own votes. `lines` must be all of the judge's.
 */
bool object_to_coverage(struct merge *merge, const struct choice *choice, struct judge *judge,
                        const struct named_lines *lines, struct error *error);

/* These two come after the verdicts, which find out what the rules match. */
bool restrictions_keep_any(struct rule_sets restrictions);
/* Objects if the merge has restrictions, and none keeps anything. */
bool object_to_restrictions(struct merge *merge, struct error *error);

#endif
