/* What changes if one of `evaluate`'s profiles takes another's place. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_COMPARISON_H
#define FLEETPROF_KINDS_ART_QUESTIONS_COMPARISON_H

#include "kinds/art/questions/candidates.h"

/* Adds `comparison`. It is null if the two are one, or have no kind of item in common. */
bool comparison_describe(struct catalog *scoring, const struct candidate *from,
                         const struct candidate *to, cJSON *answer, struct error *error);

#endif
