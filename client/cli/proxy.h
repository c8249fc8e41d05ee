/* Whether a request goes through a proxy that the environment names. Neither function connects. */
#ifndef FLEETPROF_CLIENT_PROXY_H
#define FLEETPROF_CLIENT_PROXY_H

#include <stdbool.h>

/* Whether the URL names this machine. A proxy would read the token, and reach its own machine. */
bool url_is_local(const char *url);
/*
 * The variable whose proxy libcurl takes for the URL, or NULL for none. Messages name this and not
 * its value, which may hold a password.
 */
const char *proxy_variable_for(const char *url);

#endif
