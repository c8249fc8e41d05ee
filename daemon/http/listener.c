/*
 * A connection is accepted and given to libmicrohttpd. When there is no room for one, or no
 * descriptor, the listener pauses until the server's next tick and callers wait in the backlog.
 */
#include "http/listener.h"

#include <errno.h>
#include <libgen.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "http/server.h"

enum {
    ACCEPTS_PER_TURN = 64,
    SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC
};

static bool is_unix(const struct address *address)
{
    return address->socket.any.sa_family == AF_UNIX;
}

static void on_readable(uv_poll_t *votes, int status, int events)
{
    struct listener *listener = CONTAINER_OF(votes, struct listener, votes);

    (void)status, (void)events;
    for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        struct address from = {.size = sizeof from.socket};
        if (!peers_have_room(listener->server, is_unix(&listener->address))) {
            uv_poll_stop(votes);
            return;
        }
        int accepted = accept4(listener->socket, &from.socket.any, &from.size, SOCKET_FLAGS);
        if (accepted < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
                uv_poll_stop(votes);
            }
            return;
        }
        /* It owns the descriptor, even if it fails. */
        MHD_add_connection(listener->pump->daemon, accepted, &from.socket.any, from.size);
        pump_wake(listener->pump);
    }
}

/* Removes a socket that nobody listens on, and nothing else. */
static bool clear_path(const struct address *address, struct error *error)
{
    const char *path = address->socket.local.sun_path;
    struct stat facts;

    if (lstat(path, &facts) != 0) {
        /* For /run/fleetprof. If this fails, bind() says what is wrong. */
        struct address copy = *address;
        mkdir(dirname(copy.socket.local.sun_path), 0755);
        return true;
    }
    if (!S_ISSOCK(facts.st_mode)) {
        return error_set(error, ERROR_CONFLICT, "something that is no socket is there");
    }
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (probe < 0) {
        return error_system(error, "socket");
    }
    bool stale = connect(probe, &address->socket.any, address->size) != 0 && errno == ECONNREFUSED;
    close(probe);
    if (!stale) {
        return error_set(error, ERROR_CONFLICT, "another program listens there");
    }
    return unlink(path) == 0 || error_system(error, "unlink");
}

static bool bind_to(int descriptor, struct address *address, struct error *error)
{
    const int on = 1;

    if (is_unix(address)) {
        /* Anyone may connect; the peer's credentials decide who needs a token. */
        return clear_path(address, error) &&
               (bind(descriptor, &address->socket.any, address->size) == 0 ||
                error_system(error, "bind")) &&
               (chmod(address->socket.local.sun_path, 0666) == 0 || error_system(error, "chmod"));
    }
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    /* Connections inherit it. A TLS handshake would otherwise wait for a delayed ACK. */
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (address->socket.any.sa_family == AF_INET6) {
        setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
    }
    return (bind(descriptor, &address->socket.any, address->size) == 0 &&
            getsockname(descriptor, &address->socket.any, &address->size) == 0) ||
           error_system(error, "bind");
}

bool listener_open(struct listener *listener, struct server *server, struct pump *pump,
                   const struct address *address, struct error *error)
{
    int made = socket(address->socket.any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);

    *listener =
        (struct listener){.server = server, .pump = pump, .address = *address, .socket = made};
    listener->open = (made >= 0 || error_system(error, "socket")) &&
                     bind_to(made, &listener->address, error) &&
                     (listen(made, SOMAXCONN) == 0 || error_system(error, "listen")) &&
                     loop_check(uv_poll_init(server->loop, &listener->votes, made), "poll", error);
    if (!listener->open) {
        if (made >= 0) {
            close(made);
        }
        return error_wrap(error, "cannot listen on %s", address_show(address).text);
    }
    listener_resume(listener);
    log_info("listening on %s", address_show(&listener->address).text);
    return true;
}

void listener_close(struct listener *listener)
{
    if (!listener->open) {
        return;
    }
    listener->open = false;
    uv_close((uv_handle_t *)&listener->votes, NULL);
    if (is_unix(&listener->address)) {
        unlink(listener->address.socket.local.sun_path);
    }
    close(listener->socket);
}

void listener_resume(struct listener *listener)
{
    if (listener->open && !uv_is_active((uv_handle_t *)&listener->votes)) {
        uv_poll_start(&listener->votes, UV_READABLE, on_readable);
    }
}
