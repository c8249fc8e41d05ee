/*
 * A profile made of some groups of another, perhaps under other keys. It borrows the whole one and
 * the keys, and needs profile_fini() even after a failure. One thread at a time.
 */
#ifndef FLEETPROF_ART_PROFILE_VIEW_H
#define FLEETPROF_ART_PROFILE_VIEW_H

#include "art/profile.h"

/* It starts without groups. */
bool profile_view_init(struct profile *view, const struct profile *whole, struct error *error);

/* Shows a group of the whole. Under the same key as the last one, the two are united. */
bool profile_view_add(struct profile *view, size_t group, const char *key, struct error *error);

#endif
