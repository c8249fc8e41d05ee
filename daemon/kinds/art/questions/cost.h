/* Works out what a selection would lose without one package's samples. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_COST_H
#define FLEETPROF_KINDS_ART_QUESTIONS_COST_H

#include "kinds/art/questions/catalog.h"

/* `costs` is zeroed, and runs parallel to the census's packages. */
bool cost_of_packages(struct subject *subject, struct amount *costs, struct error *error);

#endif
