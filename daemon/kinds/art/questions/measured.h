/* What simpleperf measured, beside the verdicts on ART's methods. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_MEASURED_H
#define FLEETPROF_KINDS_ART_QUESTIONS_MEASURED_H

#include "kinds/art/questions/catalog.h"

/* Reads the recordings that go with the subject, and describes them in its answer as `measured`. */
bool measured_read(struct subject *subject, struct error *error);
/* After that, adds a method's `measured`, which is null if no sample has its name. */
bool measured_describe(const struct subject *subject, const struct item *item, cJSON *object,
                       struct error *error);

#endif
