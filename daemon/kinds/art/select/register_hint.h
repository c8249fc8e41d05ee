/* The command that registers a dex file which devices reported and no build has. Any thread. */
#ifndef FLEETPROF_KINDS_ART_SELECT_REGISTER_HINT_H
#define FLEETPROF_KINDS_ART_SELECT_REGISTER_HINT_H

#include "merge/inputs.h"
#include "merge/merge_counts.h"

/*
 * Appends the command for the stray at `at`, given that those of the strays before it are run too.
 * False if the file should not be registered.
 */
bool register_hint_write(const struct inputs *inputs, const struct merge_counts *counts, size_t at,
                         struct buffer *command);

#endif
