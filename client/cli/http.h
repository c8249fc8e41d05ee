/*
 * Requests to the daemon, a few at a time, over connections that stay open until exit. What may
 * work later is tried again here, so callers see only how a request ended.
 */
#ifndef FLEETPROF_CLIENT_HTTP_H
#define FLEETPROF_CLIENT_HTTP_H

#include "output.h"

struct client_request {
    const char *method;
    const char *route;
    const cJSON *query;    /* an object; an array in it repeats its key */
    const char *body_path; /* streamed from disk */
    struct span body;      /* otherwise this, which is JSON */
    bool repeatable;       /* doing it twice is as good as once */
    bool takes_long;       /* silence from the daemon is no fault */
    bool wants_bytes;      /* the answer is not JSON */

    /* How it ended. */
    struct client_failure failure;
    bool fatal; /* any other request would fail in the same way */
    long http_status;
    struct span content; /* with `wants_bytes`; a NUL follows it */
    cJSON *answer;       /* without */
};

struct request_batch {
    size_t count;
    size_t parallel;
    void *context;
    /* Called in order, when it is a request's turn. */
    struct client_request (*make)(void *context, size_t index);
    /* Called as each ends. After false, no more are started. */
    bool (*ended)(void *context, size_t index, struct client_request *request);
};

/* Keeps the common options, which the first request reads. */
void http_configure(const cJSON *settings);

void http_send_batch(const struct request_batch *batch);
/* Fills in how the request ended, and returns whether it went well. */
bool http_send(struct client_request *request);
/* Returns the answer, or exits with the failure. */
cJSON *http_ask(struct client_request request);
/* The same, for an answer that is not JSON. */
struct span http_download(struct client_request request);

#endif
