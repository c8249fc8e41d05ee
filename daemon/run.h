/* The daemon's life, on the main thread. */
#ifndef FLEETPROF_RUN_H
#define FLEETPROF_RUN_H

#include "config/config.h"

/* Loads the configuration and checks all of it. The caller releases it. */
bool run_load_config(const struct config_source *source, struct config **config,
                     struct error *error);

/* Serves until SIGTERM or SIGINT. False if it could not start. */
bool run_daemon(const struct config_source *source, struct config *config, struct error *error);

#endif
