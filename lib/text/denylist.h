/* Reads a list of dotted class names, one to a line, such as preloaded-classes-denylist. */
#ifndef FLEETPROF_TEXT_DENYLIST_H
#define FLEETPROF_TEXT_DENYLIST_H

#include "base/arena.h"
#include "base/vec.h"

/* Fills `names`, sorted and without repeats, with text in `arena`. Errors give the line number. */
bool denylist_parse(struct span text, struct arena *arena, struct strings *names,
                    struct error *error);

#endif
