/* Works out what a selection would lose without one package's samples. One thread at a time. */
#ifndef FLEETPROF_QUERY_COST_H
#define FLEETPROF_QUERY_COST_H

#include "query/catalog.h"

/* `costs` is zeroed, and runs parallel to the census's packages. */
bool cost_of_packages(struct subject *subject, struct amount *costs, struct error *error);

#endif
