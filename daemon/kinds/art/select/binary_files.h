/* Adds binary ART profiles to a merge's result. */
#ifndef FLEETPROF_KINDS_ART_SELECT_BINARY_FILES_H
#define FLEETPROF_KINDS_ART_SELECT_BINARY_FILES_H

#include "merge/merge.h"

/* boot.prof: the union of the packages that may be named and that ART has room for. */
bool add_boot_union(struct merge *merge, struct error *error);

/* primary.prof in `folder`, and on request a .dm for each APK. */
bool add_app_profile(struct merge *merge, const char *folder, const struct profile *profile,
                     struct error *error);

#endif
