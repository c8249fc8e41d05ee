/* Puts a verdict into figures and words, for `why`. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_REASON_H
#define FLEETPROF_KINDS_ART_QUESTIONS_REASON_H

#include "kinds/art/questions/catalog.h"

/*
 * Adds the votes and the rank that the item needed, the options that would admit it, and
 * `explanation`. It tries other criteria in the catalog, and then puts them back.
 */
bool reason_describe(struct catalog *catalog, const struct finding *finding, cJSON *object,
                     struct error *error);

#endif
