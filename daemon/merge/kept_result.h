/*
 * A result as the input of a question or a merge: its own options, code and counts take the place
 * of the live ones. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_KEPT_RESULT_H
#define FLEETPROF_MERGE_KEPT_RESULT_H

#include "merge/merge.h"
#include "store/listings.h"

struct kept_result {
    struct listed_result listed;
    struct snapshot_row snapshot;
    struct result_file_rows files; /* those that its verdicts depend on */
};

/* Reads it into `arena`. The caller deletes `*options`. */
bool kept_result_read(struct kept_result *result, struct tx *tx, int64_t id, struct arena *arena,
                      cJSON **options, struct error *error);
/* Prepares inputs that have read nothing yet, and fills the zeroed counts. Both borrow from it. */
bool kept_result_count(const struct kept_result *result, struct tx *tx, struct inputs *inputs,
                       struct merge_counts *counts, struct error *error);

/* All that a merge reads if it selects again from this result's votes. */
bool kept_result_feed(struct merge *merge, struct tx *tx, int64_t id, struct error *error);

#endif
