/*
 * Matches names through PCRE2, whose patterns are nearly those of .NET. A name is bytes, and need
 * not be UTF-8, so "." is one byte, and \w and (?i) know only ASCII. One thread at a time uses a
 * pattern.
 */
#ifndef FLEETPROF_MONO_REGEX_H
#define FLEETPROF_MONO_REGEX_H

#include "base/buffer.h"

struct regex;

/* A malformed pattern is ERROR_INVALID. After success, the caller calls regex_free(). */
bool regex_compile(const char *pattern, struct regex **compiled, struct error *error);
void regex_free(struct regex *regex);

/*
 * Looks for a match anywhere in the name. ERROR_INVALID if the pattern takes too much work, on
 * this name or over all the names so far.
 */
bool regex_search(struct regex *regex, struct span name, bool *found, struct error *error);

#endif
