/*
 * Finds text whatever the case of its letters, in any script, and alike in C and in both databases.
 * A letter matches only single letters, so "ß" is not "ss". Any thread.
 */
#ifndef FLEETPROF_STORE_ANY_CASE_H
#define FLEETPROF_STORE_ANY_CASE_H

#include "base/arena.h"

/* Where `part` first occurs in `text`, or NULL. */
const char *any_case_find(const char *text, const char *part);

/*
 * A regular expression that finds the same in names, in the arena; NULL if memory runs out. It
 * spells out each letter's cases, since what PostgreSQL takes for a letter depends on how it was
 * set up.
 */
const char *any_case_regex(struct arena *arena, const char *part);

#endif
