/* One listening socket, which hands its connections to a pump. Loop thread only. */
#ifndef FLEETPROF_HTTP_LISTENER_H
#define FLEETPROF_HTTP_LISTENER_H

#include "config/address.h"
#include "http/pump.h"

/* It starts zeroed, and outlives the loop. */
struct listener {
    struct server *server;
    struct pump *pump;
    struct address address; /* as bound */
    bool open;
    int socket;
    uv_poll_t votes;
};

bool listener_open(struct listener *listener, struct server *server, struct pump *pump,
                   const struct address *address, struct error *error);
/* Removes a Unix socket's file too. Accepts a listener that is not open. */
void listener_close(struct listener *listener);
/* Accepts again, if it had paused for lack of room. */
void listener_resume(struct listener *listener);

#endif
