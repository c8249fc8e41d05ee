/*
 * Drives one libmicrohttpd daemon from the loop, through its epoll descriptor. It has no listening
 * socket and no timeouts of its own: listener.c and peers.c see to those. Loop thread only.
 */
#ifndef FLEETPROF_HTTP_PUMP_H
#define FLEETPROF_HTTP_PUMP_H

#include <microhttpd.h>
#include <uv.h>

#include "base/error.h"

struct server;

struct pump {
    struct MHD_Daemon *daemon; /* NULL until started */
    uv_poll_t votes;
    uv_idle_t again;
};

bool pump_start(struct pump *pump, struct server *server, bool tls, struct error *error);
/* After the loop has closed its handles. Closes the connections, none of which may be suspended. */
void pump_fini(struct pump *pump);
/* Runs the library soon, as it needs after a connection is added or resumed. */
void pump_wake(struct pump *pump);

#endif
