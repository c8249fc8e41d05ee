/* Reads binary ART profiles of every version. */
#ifndef FLEETPROF_ART_PROFILE_READ_H
#define FLEETPROF_ART_PROFILE_READ_H

#include "api/limits.h"
#include "art/profile.h"

/*
 * The most items of one group, which bounds a load's memory. It is more receivers than fit in the
 * largest regular profile that ART loads, and far more than a real dex file gives.
 */
enum {
    GROUP_ITEM_LIMIT = 6 << 20
};

/*
 * Inflates `file` and checks its outline. Each group is checked as it is loaded, so a file is valid
 * only once every group has been. The profile borrows `file`, and the caller ends it with
 * profile_fini() even after a failure. Zero bytes are a profile without groups or version.
 *
 * With `limits->held_bytes`, load the groups in their order. A load's names then last only until
 * the next load.
 *
 * In a boot profile, `package` (if not NULL) annotates the keys that have no annotation, also
 * where a foreign type refers to them. Only that can give two groups the same key.
 */
bool profile_read(struct profile *profile, struct span file, const char *package,
                  const struct profile_limits *limits, struct error *error);

/* Whether these bytes begin as a bare regular profile does. It looks no further. */
bool profile_looks_regular(struct span file);

#endif
