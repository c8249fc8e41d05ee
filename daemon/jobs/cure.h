/* The command that registers a dex file which devices reported and no build has. Any thread. */
#ifndef FLEETPROF_JOBS_CURE_H
#define FLEETPROF_JOBS_CURE_H

#include "jobs/inputs.h"
#include "merge/census.h"

/*
 * Appends the command for the stray at `at`, given that those of the strays before it are run too.
 * False if the file should not be registered.
 */
bool cure_write(const struct inputs *inputs, const struct census *census, size_t at,
                struct buffer *command);

#endif
