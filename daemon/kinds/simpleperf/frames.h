/*
 * Gives recordings the source names of minified apps. They are stored with the names that devices
 * know, since a mapping may come later or be replaced, and are renamed as a merge reads them.
 * One thread at a time.
 */
#ifndef FLEETPROF_KINDS_SIMPLEPERF_FRAMES_H
#define FLEETPROF_KINDS_SIMPLEPERF_FRAMES_H

#include "merge/counting.h"

/* As find_code() and count() in struct stream_kind. */
bool frames_find_mappings(struct inputs *inputs, struct tx *tx, int64_t build, struct error *error);
bool frames_count(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
                  struct error *error);

#endif
