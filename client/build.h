/* fleetprof build add. */
#ifndef FLEETPROF_CLIENT_BUILD_H
#define FLEETPROF_CLIENT_BUILD_H

#include "command.h"

extern const struct option build_add_options[];

enum status build_add_run(const struct call *call);

#endif
