/*
 * A result's snapshot is what it keeps so that its items can be judged again exactly as they were:
 * the counts, the options with their files' content, the inputs' kept files, and the devices by
 * number. A package that the result may not name has no name here either. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_RESULT_SNAPSHOT_H
#define FLEETPROF_MERGE_RESULT_SNAPSHOT_H

#include "merge/merge.h"

/* Fills the record's devices, main file, code and snapshot, from the merge's arena. */
bool result_snapshot_pack(struct merge *merge, struct run_record *record, struct error *error);

/* The caller deletes `*options`. The kept files come as a result's files do, in `arena`. */
bool result_snapshot_read_setting(const struct snapshot_row *snapshot, struct arena *arena,
                                  cJSON **options, struct result_file_rows *files,
                                  struct error *error);
/* The same, by the result's number. The result must exist. */
bool result_snapshot_load_setting(struct tx *tx, int64_t result, struct arena *arena,
                                  cJSON **options, struct result_file_rows *files,
                                  struct error *error);
/* Fills the zeroed counts, which borrow from `snapshot`. */
bool result_snapshot_read_counts(const struct snapshot_row *snapshot, size_t dex_files,
                                 struct merge_counts *counts, struct error *error);
/* Appends the devices' numbers. */
bool result_snapshot_read_voters(const struct snapshot_row *snapshot, struct ids *devices,
                                 struct error *error);

#endif
