/*
 * Finds who gains and who loses if one profile takes another's place: which packages, and the
 * devices of which labels. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_GAINS_H
#define FLEETPROF_KINDS_ART_QUESTIONS_GAINS_H

#include "kinds/art/questions/catalog.h"
#include "kinds/art/select/marks.h"

/*
 * Adds `packages` and `labels`, by the votes for items of this kind. Both marks are among the
 * catalog's lines. The question's limit applies to each list.
 */
bool gains_describe(struct catalog *catalog, const struct marks *from, const struct marks *to,
                    enum item_kind kind, cJSON *object, struct error *error);

#endif
