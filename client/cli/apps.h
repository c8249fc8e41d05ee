/* Fetches the results of many apps at once, each into a folder named after its package. */
#ifndef FLEETPROF_CLIENT_APPS_H
#define FLEETPROF_CLIENT_APPS_H

#include "output.h"

/* Whether the selectors' package may stand for many apps. */
bool apps_are_many(const cJSON *selectors);

/* The packages that match the selectors' glob, and that their job has run on. */
struct strings apps_with_jobs(const cJSON *selectors);

/* Returns an array of the descriptions of those that have a result. Exits on any other failure. */
cJSON *apps_fetch(const cJSON *selectors, const struct strings *packages, const char *folder);

#endif
