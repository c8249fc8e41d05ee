/*
 * A peer lives as long as its connection. One that misses its deadline has its socket shut down,
 * which libmicrohttpd takes for a hang-up.
 *
 * A connection is spare while it waits for its caller and carries no admitted request of a known
 * one. At limits.connections, a newcomer takes the place of the one that has been spare longest.
 *
 * The library does not watch a suspended connection, and it misses an end of input that comes with
 * the last data. So an epoll set of our own watches every socket for its end. It is not libuv's,
 * since libuv aborts if it cannot grow its table of descriptors. As in the library, a caller that
 * closes only its sending side has hung up.
 *
 * Closing a socket that has unread input resets it, and a client that is still sending would never
 * see its refusal. So when the library is done with a connection that the other side has not yet
 * closed, the peer lingers: it discards input, on a copy of the descriptor, until that ends or time
 * is up. Without memory or a descriptor for that, it just closes.
 */
#include "http/peers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "http/server.h"

#define EXCESS_PATIENCE (2 * SECOND)
#define LINGER_SILENCE (5 * SECOND)
#define LINGER_TOTAL (30 * SECOND)

enum {
    EXCESS_PEERS = 64,     /* on TCP; as many again on Unix sockets */
    OWN_DESCRIPTORS = 128, /* for the database, spooled bodies and the loop */
    EVENTS_AT_ONCE = 32,
    STALLS_IN_TIMEOUT = 30 /* a peer has stalled once it lags by this part of the idle timeout */
};

static double now(const struct http_server *server)
{
    return (double)uv_now(server->loop);
}

int64_t peers_limit(const struct http_server *server)
{
    return MIN(server->config->limits.connections, server->peers.most);
}

bool peers_have_room(const struct http_server *server, bool on_unix_socket)
{
    return server->vitals.connections < peers_limit(server) + EXCESS_PEERS * (1 + on_unix_socket);
}

static void unlist_spare(struct peer *peer)
{
    if (peer->spare) {
        TAILQ_REMOVE(&peer->server->peers.spare, peer, spare_link);
        peer->spare = false;
    }
}

/* Makes it the newest of the spare peers, if it is one. */
static void relist_spare(struct peer *peer)
{
    bool has_no_place = peer->trusted || peer->excess || peer->cut;

    unlist_spare(peer);
    if (peer->deadline != 0 && !peer->in_use && !has_no_place) {
        TAILQ_INSERT_TAIL(&peer->server->peers.spare, peer, spare_link);
        peer->spare = true;
    }
}

void peer_set_in_use(struct peer *peer, bool in_use)
{
    peer->in_use = in_use;
    relist_spare(peer);
}

void peer_expect(struct peer *peer)
{
    int64_t patience = peer->excess ? EXCESS_PATIENCE : peer->server->config->limits.idle_timeout;
    peer->deadline = now(peer->server) + (double)patience;
    relist_spare(peer);
}

void peer_progress(struct peer *peer, size_t bytes)
{
    double rate = (double)peer->server->config->limits.min_bytes_per_second;
    double earned = peer->deadline + (double)bytes * SECOND / rate;

    peer_expect(peer);
    peer->deadline = MIN(peer->deadline, earned);
}

void peer_excuse(struct peer *peer)
{
    peer->deadline = 0;
    unlist_spare(peer);
}

bool peer_has_stalled(const struct peer *peer)
{
    double timeout = (double)peer->server->config->limits.idle_timeout;
    double lag = now(peer->server) + timeout - peer->deadline;

    return lag > timeout / STALLS_IN_TIMEOUT;
}

void peer_cut(struct peer *peer)
{
    peer->cut = true;
    unlist_spare(peer);
    shutdown(peer->socket, SHUT_RDWR);
}

bool peer_device(struct peer *peer, const char **device, struct error *error)
{
    char name[LABEL_MAX_BYTES + 1];

    if (peer->session && peer->config->tls.client_ca && !peer->device) {
        if (!tls_client_name(peer->session, name, error)) {
            return false;
        }
        peer->device = strdup(name);
        if (!peer->device) {
            return error_no_memory(error);
        }
    }
    *device = peer->device;
    return true;
}

static void free_peer(struct peer *peer)
{
    if (peer->linger_until != 0) {
        epoll_ctl(peer->server->peers.watched, EPOLL_CTL_DEL, peer->socket, NULL);
        close(peer->socket);
    }
    peer->server->vitals.connections--;
    LIST_REMOVE(peer, link);
    unlist_spare(peer);
    config_release(peer->config);
    free(peer->device);
    free(peer);
}

/* Returns false once the other side has closed. */
static bool discard_input(int socket)
{
    char scrap[64 << 10];
    ssize_t size = recv(socket, scrap, sizeof scrap, MSG_DONTWAIT);
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

static void on_events(uv_poll_t *poll, int status, int flags)
{
    struct http_server *server = CONTAINER_OF(poll, struct http_server, peers.poll);
    struct epoll_event events[EVENTS_AT_ONCE];

    (void)status, (void)flags;
    int count = epoll_wait(server->peers.watched, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        struct peer *peer = events[i].data.ptr;
        if (peer->linger_until == 0) {
            peer->hung_up = true;
            peer->abandoned = true;
        } else if (discard_input(peer->socket)) {
            peer->deadline = MIN(now(server) + LINGER_SILENCE, peer->linger_until);
        } else {
            free_peer(peer);
        }
    }
}

static bool watch(struct peer *peer, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = peer};

    return epoll_ctl(peer->server->peers.watched, EPOLL_CTL_ADD, peer->socket, &event) == 0;
}

/* Returns false if the peer need not or cannot linger. */
static bool linger(struct peer *peer)
{
    struct http_server *server = peer->server;

    if (peer->cut || server->peers.closed || !discard_input(peer->socket)) {
        return false;
    }
    peer->socket = fcntl(peer->socket, F_DUPFD_CLOEXEC, 0);
    if (peer->socket < 0) {
        return false;
    }
    peer->linger_until = now(server) + (double)(peer->excess ? EXCESS_PATIENCE : LINGER_TOTAL);
    peer->deadline = MIN(now(server) + LINGER_SILENCE, peer->linger_until);
    return watch(peer, EPOLLIN);
}

static void identify(struct peer *peer, struct MHD_Connection *connection)
{
    struct ucred credentials;
    socklen_t size = sizeof credentials;
    const struct sockaddr *from =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;

    if (from && from->sa_family == AF_UNIX &&
        getsockopt(peer->socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size) == 0) {
        peer->user = credentials.uid;
        peer->trusted = credentials.uid == 0 || credentials.uid == geteuid();
    }
}

/* Returns false if no connection is spare. */
static bool close_spare(struct http_server *server)
{
    struct peer *peer = TAILQ_FIRST(&server->peers.spare);

    if (!peer) {
        return false;
    }
    if (peer->linger_until != 0) {
        free_peer(peer);
    } else {
        peer_cut(peer);
    }
    return true;
}

static struct peer *new_peer(struct http_server *server, struct MHD_Connection *connection)
{
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    const union MHD_ConnectionInfo *secure =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_GNUTLS_SESSION);
    gnutls_session_t session = secure ? secure->tls_session : NULL;
    struct peer *peer = malloc(sizeof *peer);

    if (!peer || (session && !tls_attach(&server->config->tls, session))) {
        free(peer);
        shutdown(socket, SHUT_RDWR);
        return NULL;
    }
    *peer = (struct peer){
        .server = server,
        .socket = socket,
        .session = session,
        .config = session ? config_retain(server->config) : NULL,
    };
    identify(peer, connection);
    if (!peer->trusted && server->vitals.connections >= peers_limit(server)) {
        peer->excess = !close_spare(server);
    }
    peer_expect(peer);
    server->vitals.connections++;
    LIST_INSERT_HEAD(&server->peers.all, peer, link);
    if (!watch(peer, EPOLLRDHUP | EPOLLONESHOT)) {
        peer_cut(peer);
    }
    return peer;
}

void peers_on_connection(void *context, struct MHD_Connection *connection, void **socket_context,
                         enum MHD_ConnectionNotificationCode code)
{
    struct http_server *server = context;
    struct peer *peer = *socket_context;

    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *socket_context = new_peer(server, connection);
        return;
    }
    if (!peer) {
        return;
    }
    epoll_ctl(server->peers.watched, EPOLL_CTL_DEL, peer->socket, NULL);
    if (!linger(peer)) {
        free_peer(peer);
    }
}

/*
 * The library polls edge-triggered, and after a short read it waits for the next edge. This makes
 * one. It discards nothing, so the library still reads all that came before the end.
 */
static void point_out_hang_up(const struct peer *peer)
{
    shutdown(peer->socket, SHUT_RD);
}

void peers_abandon(struct http_server *server)
{
    for (struct peer *peer = LIST_FIRST(&server->peers.all); peer; peer = LIST_NEXT(peer, link)) {
        peer->abandoned = true;
    }
}

void peers_sweep(struct http_server *server)
{
    double time = now(server);
    bool overdue = server->stopping && uv_now(server->loop) >= server->stop_deadline;

    for (struct peer *next = LIST_FIRST(&server->peers.all); next;) {
        struct peer *peer = next;
        next = LIST_NEXT(peer, link);
        if (peer->hung_up && peer->linger_until == 0) {
            point_out_hang_up(peer);
        }
        bool late = peer->deadline != 0 && (peer->deadline <= time || overdue);
        if (peer->cut || !late) {
            continue;
        }
        if (peer->linger_until != 0) {
            free_peer(peer);
        } else {
            server->vitals.timeouts++;
            peer_cut(peer);
        }
    }
}

static int64_t descriptors_allowed(void)
{
    struct rlimit limit = {0};

    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    rlim_t allowed = setrlimit(RLIMIT_NOFILE, &raised) == 0 ? limit.rlim_max : limit.rlim_cur;
    return (int64_t)MIN(allowed, INT32_MAX);
}

bool peers_start(struct http_server *server, struct error *error)
{
    struct peers *peers = &server->peers;
    int64_t allowed = descriptors_allowed();

    TAILQ_INIT(&peers->spare);
    peers->most = MAX(allowed - OWN_DESCRIPTORS - 2 * EXCESS_PEERS, allowed / 4);
    if (peers->most < server->config->limits.connections) {
        log_warning("the limit of %" PRId64 " open files allows only %" PRId64 " connections",
                    allowed, peers->most);
    }
    peers->watched = epoll_create1(EPOLL_CLOEXEC);
    if (peers->watched < 0) {
        return error_system(error, "epoll");
    }
    if (!loop_check(uv_poll_init(server->loop, &peers->poll, peers->watched), "poll", error)) {
        return false;
    }
    return loop_check(uv_poll_start(&peers->poll, UV_READABLE, on_events), "poll", error);
}

void peers_fini(struct http_server *server)
{
    server->peers.closed = true;
    for (struct peer *next = LIST_FIRST(&server->peers.all); next;) {
        struct peer *peer = next;
        next = LIST_NEXT(peer, link);
        if (peer->linger_until != 0) {
            free_peer(peer);
        }
    }
    if (server->peers.watched > 0) {
        close(server->peers.watched);
        server->peers.watched = -1;
    }
}
