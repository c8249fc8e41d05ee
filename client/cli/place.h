/* fleetprof place, which needs no daemon. */
#ifndef FLEETPROF_CLIENT_PLACE_H
#define FLEETPROF_CLIENT_PLACE_H

#include "command.h"

extern const struct option place_options[];

enum status place_run(const struct call *call);

#endif
