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

#include "base/error.h"
#include "base/work_queue.h"
#include "config/address.h"
#include "http/outcomes.h"
#include "http/peers.h"
#include "http/rates.h"
#include "http/route.h"

/* Brings tasks from any thread to the loop. It must outlive its handle and all who post to it. */

struct mailbox {
    uv_async_t bell;
    pthread_mutex_t mutex;
    struct task *first;
    struct task **end;
};

/* The task runs on the loop, in the order of posting, and never within this call. */
void mailbox_post(struct mailbox *mailbox, struct task *task);

/* True unless `result` is one of libuv's errors. */
bool loop_check(int result, const char *subject, struct error *error);

/*
 * Drives one libmicrohttpd daemon from the loop, through its epoll descriptor. It has no listening
 * socket and no timeouts of its own: listener.c and peers.c see to those. Loop thread only.
 */

struct http_server;

struct pump {
    struct MHD_Daemon *daemon; /* NULL until started */
    uv_poll_t poll;
    uv_idle_t again;
};

/* Runs the library soon, as it needs after a connection is added or resumed. */
void pump_wake(struct pump *pump);

/* One listening socket, which hands its connections to a pump. Loop thread only. */

/* It starts zeroed, and outlives the loop. */
struct listener {
    struct http_server *server;
    struct pump *pump;
    struct address address; /* as bound */
    bool open;
    int socket;
    uv_poll_t poll;
};

enum server_queue {
    QUEUE_TOKENS, /* apart, since every upload passes through */
    QUEUE_QUICK,
    QUEUE_QUESTIONS,
    QUEUE_MERGES,
    QUEUE_SLOW,
    QUEUE_COUNT
};

struct http_server {
    uv_loop_t *loop;
    struct config *config;
    struct services services;
    struct vitals vitals;
    struct rates rates;
    struct arrivals arrivals;

    struct mailbox mailbox;
    struct work_queue *queues[QUEUE_COUNT];
    struct pump plain;
    struct pump secure;
    struct listener *listeners;
    size_t listener_count;
    struct peers peers;
    struct MHD_Response *no_memory; /* made in advance */

    size_t requests;
    size_t questions; /* among them */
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

/* Stops listening and refuses new requests. Those in hand go on. */
void server_stop(struct http_server *server);
bool server_is_busy(const struct http_server *server);
void server_fini(struct http_server *server);

#endif
