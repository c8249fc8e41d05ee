/* The agent as init starts it: it sleeps, and runs a round when one is due and does no harm. */
#ifndef FLEETPROF_AGENT_SERVICE_H
#define FLEETPROF_AGENT_SERVICE_H

#include "round.h"

/* Returns only if it cannot start. */
enum agent_status service_run(const struct agent_settings *settings);

#endif
