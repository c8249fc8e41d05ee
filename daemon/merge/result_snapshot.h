/*
 * What a result keeps so that its items can be judged again exactly as they were: the census, the
 * options with their files' content, the baselines, and the devices by number. A package that the
 * result may not name has no name here either. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_RESULT_SNAPSHOT_H
#define FLEETPROF_MERGE_RESULT_SNAPSHOT_H

#include "merge/merge.h"

/* Fills the record's devices, main file, code and figures, from the merge's arena. */
bool result_snapshot_pack(struct merge *merge, struct run_record *record, struct error *error);

/* The caller deletes `*options`. The baselines, as the last result's files, live in `arena`. */
bool result_snapshot_read_setting(const struct snapshot_row *snapshot, struct arena *arena,
                                  cJSON **options, struct result_file_rows *baselines,
                                  struct error *error);
/* Fills a zeroed census, which borrows from `figures`. */
bool result_snapshot_read_counts(const struct snapshot_row *snapshot, size_t dex_files,
                                 struct merge_counts *counts, struct error *error);
/* Appends the devices' numbers. */
bool result_snapshot_read_voters(const struct snapshot_row *snapshot, struct ids *devices,
                                 struct error *error);

#endif
