/* Requests to the daemon, over one connection. They block, and a link belongs to one thread. */
#ifndef FLEETPROF_AGENT_LINK_H
#define FLEETPROF_AGENT_LINK_H

#include <curl/curl.h>

#include "base/buffer.h"

struct link {
    CURL *handle;
    const char *server;
    const char *ca_file;
    struct buffer url;
    struct buffer answer; /* to the last request */
    int64_t retry_after;  /* how long its refusal asked us to wait, or 0 */
    bool refused_address;
    char curl_message[CURL_ERROR_SIZE];
};

/* It borrows both texts. Without a `ca_file` it trusts the system's authorities. */
bool link_open(struct link *link, const char *server, const char *ca_file, struct error *error);
/* Also safe on a zeroed link, and after a failure. */
void link_close(struct link *link);

/* These two make the next request's URL. An empty value leaves its parameter out. */
void link_begin(struct link *link, const char *path);
void link_add(struct link *link, const char *name, const char *value);

/*
 * Sends a POST, or a GET if `body` is NULL. A refusal's status becomes the code:
 *
 *   ERROR_UNAUTHENTICATED, ERROR_FORBIDDEN, ERROR_NOT_FOUND   401, 403 and 404
 *   ERROR_BAD_FILE   the daemon will never take this body
 *   ERROR_BUSY       try later; also for a daemon that is out of reach
 *   ERROR_INVALID    anything else, such as a certificate that is not trusted
 */
bool link_send(struct link *link, const char *token, const struct span *body, struct error *error);

#endif
