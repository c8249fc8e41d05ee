/*
 * The profiles that `evaluate` sets side by side: results, files that were sent, and what the
 * question's options select. Each is marked among the lines of one catalog, whose votes score it.
 * One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_CANDIDATES_H
#define FLEETPROF_KINDS_ART_QUESTIONS_CANDIDATES_H

#include "kinds/art/questions/catalog.h"
#include "kinds/art/select/marks.h"

enum {
    MAX_CANDIDATES = 8 /* in a request */
};

/* Its text is in the question's arena. A zeroed one needs nothing freed. */
struct candidate {
    const char *name;
    int64_t result;       /* 0 unless it is one */
    struct strings files; /* that it was read from */
    bool has_profile;
    bool has_preloaded;
    int64_t own_devices; /* of those that score it, how many it was made from; or NOT_SET */
    struct marks marks;
};

/* Whether the candidate says anything about this kind of item. */
static inline bool candidate_has(const struct candidate *candidate, enum item_kind kind)
{
    return kind == ITEM_PRELOADED ? candidate->has_preloaded : candidate->has_profile;
}

/* These two fill a zeroed candidate. The caller calls marks_fini(), even after a failure. */

/* From an element of the request's `profiles`. */
bool candidate_read(struct candidate *candidate, struct catalog *scoring, const cJSON *asked,
                    struct error *error);
/* From what `selecting` selects, which may be the same catalog. */
bool candidate_select(struct candidate *candidate, struct catalog *scoring,
                      struct catalog *selecting, struct error *error);

#endif
