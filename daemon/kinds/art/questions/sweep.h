/* How a selection changes with a threshold, or with its budget. One thread at a time. */
#ifndef FLEETPROF_KINDS_ART_QUESTIONS_SWEEP_H
#define FLEETPROF_KINDS_ART_QUESTIONS_SWEEP_H

#include "kinds/art/questions/catalog.h"

/* Adds each option that has a say in the catalog's file and can be swept, with its value. */
void sweep_list_options(struct catalog *catalog, cJSON *object);
/* Adds the budgets that cannot be swept, and that bound the curves, if they are in force. */
void sweep_list_other_budgets(const struct catalog *catalog, cJSON *object);
/*
 * Fills the answer with that option's curve. `amount` and `covered` are those of the present
 * selection. Afterwards the catalog is good only for closing.
 */
bool sweep_option(struct catalog *catalog, const char *name, struct amount amount,
                  struct covered covered, cJSON *answer, struct error *error);

#endif
