/* Writes binary ART profiles of every version. The same profile always gives the same bytes. */
#ifndef FLEETPROF_ART_PROFILE_WRITE_H
#define FLEETPROF_ART_PROFILE_WRITE_H

#include "art/profile.h"
#include "dex/dex_set.h"

/* What a version could not hold. */
enum loss {
    LOSS_METHOD_FLAGS, /* methods that lost a flag */
    LOSS_METHODS,
    LOSS_CLASSES,
    LOSS_NO_PRELOAD_CLASSES,
    LOSS_CALL_SITES,
    LOSS_RECEIVERS, /* call sites that became "missing types" */
    LOSS_ANNOTATIONS,
    LOSS_COUNT,
};

struct write_summary {
    size_t plain_bytes; /* the size that ART holds against its limit */
    size_t hot_methods;
    size_t classes;
    size_t lost[LOSS_COUNT];
};

/* A name for reports, such as "method_flags". */
const char *loss_name(enum loss loss);

/*
 * Appends the groups in their order. `code` may be empty; it supplies id counts that groups lack,
 * and the names for moving a type between the two families of versions.
 *
 * ERROR_INVALID if the version needs an id count that nothing gives. ERROR_TOO_LARGE, before the
 * memory is spent, past `max_plain_bytes` or with more groups than the version can number.
 */
bool profile_write(const struct profile *profile, int version, const struct dex_set *code,
                   size_t max_plain_bytes, struct buffer *out, struct write_summary *summary,
                   struct error *error);

/* The most that each group adds to `plain_bytes`; any subset needs at most their sum plus 256. */
bool profile_measure(const struct profile *profile, int version, const struct dex_set *code,
                     size_t *group_bytes, struct error *error);

#endif
