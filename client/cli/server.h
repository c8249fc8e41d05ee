/* Where the daemon is, and how to be let in. */
#ifndef FLEETPROF_CLIENT_SERVER_H
#define FLEETPROF_CLIENT_SERVER_H

#include "output.h"

#define DEFAULT_SERVER "unix:/run/fleetprof/socket"

struct server {
    const char *name;        /* as the user wrote it */
    const char *url;         /* a route follows it */
    const char *socket_path; /* this and the next four may be NULL */
    const char *token;
    const char *ca_file;
    const char *cert;
    const char *key;
    bool insecure;
    size_t retries;
    bool retries_given;
    size_t timeout_seconds; /* 0 for none */
    bool timeout_given;
};

/* Reads the common options, and the environment for those not given. Exits if one is wrong. */
struct server server_from_settings(const cJSON *settings);

/* A local whole-number option. Exits if it is out of range. */
size_t setting_in_range(const cJSON *settings, const char *name, size_t lowest, size_t highest,
                        size_t otherwise);

#endif
