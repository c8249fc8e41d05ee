/*
 * Serves the API from a libuv loop. All of it belongs to the loop's thread, except that a request
 * belongs to a queue, to ingest or to the store's writer while its connection is suspended.
 *
 * The owner starts a zeroed server and runs the loop. Whether or not that worked, it then calls
 * server_stop(), runs the loop while server_is_busy(), closes the loop's handles and calls
 * server_fini().
 */
#ifndef FLEETPROF_HTTP_SERVER_H
#define FLEETPROF_HTTP_SERVER_H

#include <microhttpd.h>
#include <pthread.h>
#include <uv.h>

#include "base/work_queue.h"
#include "http/outcomes.h"
#include "http/peers.h"
#include "http/rates.h"
#include "http/room.h"
#include "http/route.h"
#include "http/token_checks.h"

/* Tasks on their way from other threads to the loop. */
struct mailbox {
    uv_async_t wakeup;
    pthread_mutex_t mutex;
    struct task *first;
    struct task **end;
};

/* Drives one libmicrohttpd daemon from the loop, through the daemon's epoll descriptor. */
struct pump {
    struct http_server *server;
    struct MHD_Daemon *daemon; /* NULL until started */
    uv_poll_t poll;
    uv_idle_t again; /* active while the library has more to do */
};

/* Each has threads of its own, so that slow requests cannot hold up quick ones. */
enum server_queue {
    QUEUE_TOKENS, /* only looks tokens up, since every upload waits for that */
    QUEUE_PROBES,
    QUEUE_QUICK,
    QUEUE_QUESTIONS,
    QUEUE_MERGES,
    QUEUE_SLOW,
    QUEUE_COUNT
};

/* What callers share. portions.c says what a request takes of each. */
struct rooms {
    struct room uploads;     /* bytes of their bodies */
    struct room bodies;      /* bytes of other bodies that are kept in memory */
    struct room answers;     /* bytes of large ones */
    struct room connections; /* that carry a request */
    struct room questions;
};

/* What callers without a valid token have asked in this second. */
struct strangers {
    uint64_t since; /* in the loop's milliseconds */
    size_t refused;
    size_t visitors;      /* connections that were served on an open route */
    struct task *delayed; /* a list of the requests that wait for the next second */
};

/* The last look at the database for a probe. It belongs to the probes' thread. */
struct probe {
    uint64_t began; /* by uv_hrtime() */
    bool ok;
    struct error error;
};

struct http_server {
    uv_loop_t *loop;
    struct config *config;
    struct services services;
    struct vitals vitals;
    struct rates rates;
    struct arrivals arrivals;
    struct rooms rooms;
    struct token_checks token_checks;
    struct strangers strangers;
    struct probe probe;

    struct mailbox mailbox;
    struct work_queue *queues[QUEUE_COUNT];
    struct pump plain;
    struct pump secure;
    struct listener *listeners;
    size_t listener_count;
    struct peers peers;
    struct MHD_Response *no_memory; /* the answer when memory runs out, made in advance */

    size_t requests; /* in hand */
    _Atomic bool stopping;
    uint64_t stop_deadline; /* for peers that are still sending or receiving */
};

/* Takes its own reference to `config`. The services outlive the server. */
bool server_start(struct http_server *server, uv_loop_t *loop, struct config *config,
                  const struct services *services, struct error *error);
/* New requests get `config`, and those in hand keep theirs. */
void server_configure(struct http_server *server, struct config *config);
/* For a timer, a few times a second. */
void server_tick(struct http_server *server);

/* Any thread. The task runs on the loop, in the order of posting, and never within this call. */
void server_post(struct http_server *server, struct task *task);
/* Resumes a suspended connection. */
void server_resume(struct http_server *server, const struct peer *peer,
                   struct MHD_Connection *connection);

/* Stops listening and refuses new requests. Those in hand go on. */
void server_stop(struct http_server *server);
bool server_is_busy(const struct http_server *server);
void server_fini(struct http_server *server);

/* Returns false, with an error, if `result` is one of libuv's errors. */
bool loop_check(int result, const char *subject, struct error *error);

#endif
