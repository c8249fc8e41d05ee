/* The open connections: who each is, and how long it may take. Loop thread only. */
#ifndef FLEETPROF_HTTP_PEERS_H
#define FLEETPROF_HTTP_PEERS_H

#include <microhttpd.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <uv.h>

#include "config/config.h"

struct http_server;

struct peer {
    LIST_ENTRY(peer) link;
    TAILQ_ENTRY(peer) spare_link;
    bool spare;  /* it is on that list */
    bool in_use; /* by a request that keeps it from being spare */
    struct http_server *server;
    int socket;
    bool trusted; /* root or our own user, on a Unix socket */
    uid_t user;
    bool excess;              /* over limits.connections, and kept only to be refused */
    gnutls_session_t session; /* NULL without TLS */
    struct config *config;    /* whose certificates the session uses */
    char *device;             /* that its certificate names, once verified */
    double deadline;          /* in the loop's milliseconds; 0 while it waits for us */
    bool cut;                 /* its socket has been shut down */
    uint64_t visited; /* the `since` of the strangers among whom it last counted as a visitor */
    bool hung_up;     /* the other side has closed */
    atomic_bool abandoned; /* see struct api_call; any thread may read it */
    double linger_until;   /* 0 while libmicrohttpd has it */
};

struct peers {
    LIST_HEAD(, peer) all;
    TAILQ_HEAD(, peer) spare; /* the oldest first */
    int64_t most;             /* connections that the limit on descriptors allows */
    int watched;              /* an epoll set of the sockets, if positive */
    uv_poll_t poll;
    bool closed;
};

/* Raises the process's limit on descriptors as far as it may. */
bool peers_start(struct http_server *server, struct error *error);
/* After the loop has closed its handles, and before the pumps end. */
void peers_fini(struct http_server *server);

/* limits.connections, or fewer if descriptors are short. */
int64_t peers_limit(const struct http_server *server);
/* Whether to accept another connection. A Unix socket has more room, so that admins get in. */
bool peers_have_room(const struct http_server *server, bool on_unix_socket);
/* Disconnects the peers that have missed their deadline, and follows up those that have closed. */
void peers_sweep(struct http_server *server);
/* Tells every handler that nobody waits for it, since the daemon is stopping. */
void peers_abandon(struct http_server *server);
/* libmicrohttpd's callback for the start and the end of a connection. */
void peers_on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
                         enum MHD_ConnectionNotificationCode code);

/* Starts to wait for the peer, which has limits.idle_timeout to go on. */
void peer_expect(struct peer *peer);
/* Bytes buy time at limits.min_bytes_per_second, but never more than the idle timeout from now. */
void peer_progress(struct peer *peer, size_t bytes);
/* Lifts the deadline, while the peer waits for us. */
void peer_excuse(struct peer *peer);
/* For a peer that we wait for: whether it is well behind limits.min_bytes_per_second. */
bool peer_has_stalled(const struct peer *peer);
/* While it is in use, no newcomer takes its place. */
void peer_set_in_use(struct peer *peer, bool in_use);
/* Shuts its socket down. Its request ends, and it is freed, when the library next runs. */
void peer_cut(struct peer *peer);

/* The device that its certificate names; NULL if it need not have one. The peer owns the text. */
bool peer_device(struct peer *peer, const char **device, struct error *error);

#endif
