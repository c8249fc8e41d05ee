/* Measures a given baseline for the gates. For the merge's thread. */
#ifndef FLEETPROF_KINDS_ART_SELECT_BASELINE_H
#define FLEETPROF_KINDS_ART_SELECT_BASELINE_H

#include "kinds/art/select/choices.h"
#include "merge/merge.h"

/*
 * Sets the file's `baseline` and `baseline_lines`, if the choice was given a baseline for its text
 * profile, or for its `preloaded` classes. One baseline may serve several files, so lines that
 * belong to jars outside the choice do not count.
 */
bool baseline_measure(const struct dex_set *code, const struct choice *choice, bool preloaded,
                      struct result_file *file, struct error *error);

#endif
