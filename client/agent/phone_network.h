/* Reads the output of `dumpsys connectivity`. No `cmd` tells whether a network is metered. */
#ifndef FLEETPROF_AGENT_PHONE_NETWORK_H
#define FLEETPROF_AGENT_PHONE_NETWORK_H

#include "base/buffer.h"

enum phone_network {
    PHONE_NETWORK_UNKNOWN, /* the text does not tell */
    PHONE_NETWORK_NONE,
    PHONE_NETWORK_METERED,
    PHONE_NETWORK_UNMETERED
};

/* Judges the default network, together with any VPN that carries the traffic of `uid`. */
enum phone_network phone_network_judge(struct span dump, uint32_t uid);

#endif
