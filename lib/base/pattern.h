/* Matches names against the globs that people give for builds, jars and packages. Any thread. */
#ifndef FLEETPROF_BASE_PATTERN_H
#define FLEETPROF_BASE_PATTERN_H

#include "base/vec.h"

/* As the shell would, except that "*" crosses "/". A name always matches itself. */
bool pattern_matches(const char *pattern, const char *name);
bool patterns_match(const struct strings *patterns, const char *name);
/* Whether the name is not denied, and is allowed if any are. */
bool patterns_admit(const struct strings *allowed, const struct strings *denied, const char *name);
/* Whether it can match other names than itself. NULL cannot. */
bool pattern_is_glob(const char *pattern);

#endif
