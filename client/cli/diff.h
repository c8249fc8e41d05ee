/* fleetprof diff. */
#ifndef FLEETPROF_CLIENT_DIFF_H
#define FLEETPROF_CLIENT_DIFF_H

#include "command.h"

extern const struct option diff_options[];

enum status diff_run(const struct call *call);

#endif
