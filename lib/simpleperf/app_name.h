/*
 * Finds the package of a process whose name was cut. Android keeps only the last 15 bytes of
 * "PACKAGE" or "PACKAGE:SERVICE" as a thread's name, but the paths of an app's files have it whole.
 * Any thread.
 */
#ifndef FLEETPROF_SIMPLEPERF_APP_NAME_H
#define FLEETPROF_SIMPLEPERF_APP_NAME_H

#include "base/buffer.h"

/* The apps whose files a process used, the latest first. Lists share their tails. */
struct app_list {
    struct span package; /* empty for a preinstalled app, whose path does not tell */
    const struct app_list *next;
};

/* False unless the file is an app's. The package borrows from the path, and is as in a list. */
bool app_of_path(struct span path, struct span *package);

/*
 * The package of the process called `name`, which borrows from the name or a list. `own` has that
 * process's apps and `all` the whole recording's; either may be NULL. If they do not settle it, it
 * is the name up to its colon, which may be empty.
 */
struct span app_of_process(struct span name, const struct app_list *own,
                           const struct app_list *all);

#endif
