/* fleetprof submit. */
#ifndef FLEETPROF_CLIENT_SUBMIT_H
#define FLEETPROF_CLIENT_SUBMIT_H

#include "command.h"

extern const struct option submit_options[];

enum status submit_run(const struct call *call);

#endif
