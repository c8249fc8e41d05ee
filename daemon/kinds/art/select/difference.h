/* How much two ART profiles differ. Any thread. */
#ifndef FLEETPROF_KINDS_ART_SELECT_DIFFERENCE_H
#define FLEETPROF_KINDS_ART_SELECT_DIFFERENCE_H

#include "merge/merge.h"

/* Compares the hot methods and classes of two binary profiles. An empty file has none. */
bool profile_difference(struct span before, struct span after, struct difference *difference,
                        struct error *error);

/* `before` or `after` is NULL for a name that came or went. Both are whole lines. */
typedef bool line_visitor(void *context, const char *name, const char *before, const char *after,
                          struct error *error);

/*
 * Compares two text profiles or class lists by name, without letters and inline caches. `visit`,
 * unless NULL, is shown each name whose line differs at all, in order.
 */
bool text_difference(struct span before, struct span after, line_visitor *visit, void *context,
                     struct difference *difference, struct error *error);

#endif
