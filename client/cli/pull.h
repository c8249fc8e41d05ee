/* fleetprof pull. */
#ifndef FLEETPROF_CLIENT_PULL_H
#define FLEETPROF_CLIENT_PULL_H

#include "command.h"

extern const struct option pull_options[];

enum status pull_run(const struct call *call);

#endif
