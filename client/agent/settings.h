/* The agent's command line. It borrows from argv, and never changes once it is read. */
#ifndef FLEETPROF_AGENT_SETTINGS_H
#define FLEETPROF_AGENT_SETTINGS_H

#include "base/vec.h"

struct agent_settings {
    const char *server;
    const char *token_file;
    const char *state;
    const char *ca_file;   /* NULL for the system's authorities */
    struct strings labels; /* each KEY=VALUE */
    bool enable_profiling;
    bool now;
};

#endif
