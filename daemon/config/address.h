/* Where the daemon listens. Parsing may look a name up, so it stays off a serving loop. */
#ifndef FLEETPROF_CONFIG_ADDRESS_H
#define FLEETPROF_CONFIG_ADDRESS_H

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"

struct address {
    bool tls;
    socklen_t size;
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } socket;
};

struct address_text {
    char text[128];
};

/* Takes unix:PATH, HOST:PORT or tls:HOST:PORT. A name gives one address, IPv4 if it has any. */
bool address_parse(const char *text, struct address *address, struct error *error);
/* As address_parse() takes it, with the host in numbers. */
struct address_text address_show(const struct address *address);
/* Whether only this machine can reach it. */
bool address_is_local(const struct address *address);

#endif
