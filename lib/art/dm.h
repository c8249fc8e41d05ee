/*
 * Makes .dm files that the installer takes. Each APK has its own, with one group for each of its
 * dex files and none for another's. One thread at a time.
 */
#ifndef FLEETPROF_ART_DM_H
#define FLEETPROF_ART_DM_H

#include "art/profile_write.h"

enum {
    DM_MAX_GUESSED_APKS = 256,
};

/* What a profile has for one APK. */
struct dm_part {
    const char *apk;
    struct profile profile;
    size_t groups_taken; /* of the whole profile */
    bool is_mixed;       /* it has two different dex files for one place in the APK */
};

struct dm_parts {
    VEC_FIELDS(struct dm_part);
    struct arena arena;
};

/*
 * Fills the zeroed `parts`, which borrow from `whole` and `code`: one for each APK of `code`, or
 * without code for each that the keys name. They need dm_parts_fini() even after a failure.
 */
bool dm_split(const struct profile *whole, const struct dex_set *code, struct dm_parts *parts,
              struct error *error);
void dm_parts_fini(struct dm_parts *parts);

/* The version to write: the one `asked` for, or else what the samples suggest. Either may be 0. */
int dm_choose_version(int asked, int of_samples, bool samples_are_from_devices);

/* Appends the archive. ERROR_INVALID or ERROR_TOO_LARGE says why the installer would refuse it. */
bool dm_write(const struct dm_part *part, int version, const struct dex_set *code,
              struct buffer *out, struct write_summary *summary, struct error *error);

#endif
