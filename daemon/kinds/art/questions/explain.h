/* Gives the evidence behind one verdict. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_EXPLAIN_H
#define FLEETPROF_KINDS_ART_QUESTIONS_EXPLAIN_H

#include "kinds/art/questions/catalog.h"

/* Fills `object`. The catalog must count packages. */
bool explain_item(struct catalog *catalog, struct item item, cJSON *object, struct error *error);

#endif
