/*
 * Measures how well the samples fit the code that a result is written for, so that a merge can be
 * held if they do not. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_FIT_H
#define FLEETPROF_KINDS_ART_COUNT_FIT_H

#include "kinds/art/count/slot_plan.h"
#include "merge/counting.h"

/* The place of the dex file that the key names, whatever its checksum. NOWHERE if no jar has it. */
size_t fit_named_place(const struct dex_set *own, const char *key);

/* Counts one sample of a device. A device's calls must come together. */
void fit_add(struct dex_fit *fit, int64_t device, bool matches);

/* For filled columns: sets the counts' `why_pooling_failed` if pooling dropped more methods than it
 * left. */
bool fit_check_dropped(struct merge_counts *counts, const struct dex_set *own, struct error *error);

#endif
