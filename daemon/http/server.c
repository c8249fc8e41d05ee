/*
 * Connects the sockets, libmicrohttpd and the loop. A listener accepts a connection and gives it to
 * a pump: one for plain connections and one for TLS. The pump runs the library, which calls
 * peers.c for each connection and request.c for each request. The library has no listening socket,
 * thread or timeout of its own.
 *
 * When there is no room for another connection, or no descriptor, a listener pauses until a pump
 * has run or the next tick, and callers wait in the backlog.
 */
#include "http/server.h"

#include <assert.h>
#include <errno.h>
#include <gnutls/abstract.h>
#include <libgen.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "http/request.h"

#define STOP_GRACE (10 * SECOND)

enum {
    POOL_BYTES = 16 << 10, /* for a connection's headers and buffers */
    /* Limits to the work of one callback. A run reads half a pool from each ready connection. */
    RUNS_AT_ONCE = 8,
    ACCEPTS_AT_ONCE = 64,
    SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC
};

struct listener {
    struct http_server *server;
    struct pump *pump;
    struct address address; /* as bound */
    bool open;
    int socket;
    uv_poll_t poll;
};

bool loop_check(int result, const char *subject, struct error *error)
{
    if (result >= 0) {
        return true;
    }
    errno = -result;
    return error_system(error, subject);
}

static void deliver(uv_async_t *wakeup)
{
    struct mailbox *mailbox = CONTAINER_OF(wakeup, struct mailbox, wakeup);

    pthread_mutex_lock(&mailbox->mutex);
    struct task *next = mailbox->first;
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    pthread_mutex_unlock(&mailbox->mutex);

    while (next) {
        struct task *task = next;
        next = task->next;
        task->run(task, 0);
    }
}

static bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop, struct error *error)
{
    *mailbox = (struct mailbox){.mutex = PTHREAD_MUTEX_INITIALIZER, .end = &mailbox->first};
    return loop_check(uv_async_init(loop, &mailbox->wakeup, deliver), "the event loop", error);
}

void server_post(struct http_server *server, struct task *task)
{
    struct mailbox *mailbox = &server->mailbox;

    task->next = NULL;
    pthread_mutex_lock(&mailbox->mutex);
    bool was_empty = !mailbox->first;
    *mailbox->end = task;
    mailbox->end = &task->next;
    /* Under the lock: once the loop has its last task, it may close the handle. */
    if (was_empty) {
        uv_async_send(&mailbox->wakeup);
    }
    pthread_mutex_unlock(&mailbox->mutex);
}

static void on_idle(uv_idle_t *again);
static void resume_listeners(struct http_server *server);

/* The library's descriptor does not report an added or resumed connection, so it needs this. */
static void pump_wake(struct pump *pump)
{
    uv_idle_start(&pump->again, on_idle);
}

static void pump_run(struct pump *pump)
{
    MHD_UNSIGNED_LONG_LONG timeout;
    bool more = true;

    for (int runs = 0; more && runs < RUNS_AT_ONCE; runs++) {
        MHD_run(pump->daemon);
        more = MHD_get_timeout(pump->daemon, &timeout) == MHD_YES;
    }
    if (more) {
        pump_wake(pump);
    } else {
        uv_idle_stop(&pump->again);
    }
    resume_listeners(pump->server);
}

static void on_idle(uv_idle_t *again)
{
    pump_run(CONTAINER_OF(again, struct pump, again));
}

static void on_pump_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    pump_run(CONTAINER_OF(poll, struct pump, poll));
}

/*
 * The library will not start with TLS unless it has a certificate or this callback. It is never
 * called: peers.c gives each session the current configuration's credentials.
 */
static int no_certificate(gnutls_session_t session, const gnutls_datum_t *names, int name_count,
                          const gnutls_pk_algorithm_t *algorithms, int algorithm_count,
                          gnutls_pcert_st **chain, unsigned *length, gnutls_privkey_t *key)
{
    (void)session, (void)names, (void)name_count, (void)algorithms, (void)algorithm_count;
    (void)chain, (void)length, (void)key;
    return -1;
}

static bool pump_start(struct pump *pump, struct http_server *server, bool tls, struct error *error)
{
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     (tls ? MHD_USE_TLS : 0);

    pump->server = server;
    /* clang-format off */
    pump->daemon = MHD_start_daemon(flags, 0, NULL, NULL, request_on_data, server,
        MHD_OPTION_NOTIFY_COMPLETED, request_on_end, server,
        MHD_OPTION_NOTIFY_CONNECTION, peers_on_connection, server,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)POOL_BYTES,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX,
        tls ? MHD_OPTION_HTTPS_CERT_CALLBACK : MHD_OPTION_END, no_certificate,
        MHD_OPTION_HTTPS_PRIORITIES, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2",
        MHD_OPTION_END);
    /* clang-format on */
    if (!pump->daemon) {
        return error_set(error, ERROR_NO_MEMORY, "libmicrohttpd did not start%s",
                         tls ? " with TLS" : "");
    }
    int descriptor = MHD_get_daemon_info(pump->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    uv_idle_init(server->loop, &pump->again);
    if (!loop_check(uv_poll_init(server->loop, &pump->poll, descriptor), "poll", error)) {
        return false;
    }
    return loop_check(uv_poll_start(&pump->poll, UV_READABLE, on_pump_readable), "poll", error);
}

/* After the loop has closed its handles. Closes the connections, none of which may be suspended. */
static void pump_fini(struct pump *pump)
{
    if (pump->daemon) {
        MHD_stop_daemon(pump->daemon);
    }
}

static bool is_unix(const struct address *address)
{
    return address->socket.any.sa_family == AF_UNIX;
}

static void on_connections(uv_poll_t *poll, int status, int events)
{
    struct listener *listener = CONTAINER_OF(poll, struct listener, poll);

    (void)status, (void)events;
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        struct address from = {.size = sizeof from.socket};
        if (!peers_have_room(listener->server, is_unix(&listener->address))) {
            uv_poll_stop(poll);
            return;
        }
        int accepted = accept4(listener->socket, &from.socket.any, &from.size, SOCKET_FLAGS);
        if (accepted < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
                uv_poll_stop(poll);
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
    if (unlink(path) != 0) {
        return error_system(error, "unlink");
    }
    return true;
}

static bool bind_unix(int descriptor, const struct address *address, struct error *error)
{
    if (!clear_path(address, error)) {
        return false;
    }
    if (bind(descriptor, &address->socket.any, address->size) != 0) {
        return error_system(error, "bind");
    }
    /* Anyone may connect; the peer's credentials decide who needs a token. */
    if (chmod(address->socket.local.sun_path, 0666) != 0) {
        return error_system(error, "chmod");
    }
    return true;
}

static bool bind_tcp(int descriptor, struct address *address, struct error *error)
{
    const int on = 1;

    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    /* Connections inherit it. A TLS handshake would otherwise wait for a delayed ACK. */
    setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    if (address->socket.any.sa_family == AF_INET6) {
        setsockopt(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
    }
    if (bind(descriptor, &address->socket.any, address->size) != 0) {
        return error_system(error, "bind");
    }
    /* For port 0, this tells which port the system chose. */
    if (getsockname(descriptor, &address->socket.any, &address->size) != 0) {
        return error_system(error, "bind");
    }
    return true;
}

static bool start_listening(struct listener *listener, struct error *error)
{
    struct address *address = &listener->address;
    int made = socket(address->socket.any.sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);

    listener->socket = made;
    if (made < 0) {
        return error_system(error, "socket");
    }
    bool bound =
        is_unix(address) ? bind_unix(made, address, error) : bind_tcp(made, address, error);
    if (!bound) {
        return false;
    }
    if (listen(made, SOMAXCONN) != 0) {
        return error_system(error, "listen");
    }
    return loop_check(uv_poll_init(listener->server->loop, &listener->poll, made), "poll", error);
}

/* Accepts again, if it had paused for lack of room. */
static void listener_resume(struct listener *listener)
{
    if (listener->open && !uv_is_active((uv_handle_t *)&listener->poll)) {
        uv_poll_start(&listener->poll, UV_READABLE, on_connections);
    }
}

static void resume_listeners(struct http_server *server)
{
    for (size_t i = 0; i < server->listener_count; i++) {
        listener_resume(&server->listeners[i]);
    }
}

static bool listener_open(struct listener *listener, struct http_server *server, struct pump *pump,
                          const struct address *address, struct error *error)
{
    *listener = (struct listener){.server = server, .pump = pump, .address = *address};
    if (!start_listening(listener, error)) {
        if (listener->socket >= 0) {
            close(listener->socket);
        }
        return error_wrap(error, "cannot listen on %s", address_show(address).text);
    }
    listener->open = true;
    listener_resume(listener);
    log_info("listening on %s", address_show(&listener->address).text);
    return true;
}

/* Removes a Unix socket's file too. Accepts a listener that is not open. */
static void listener_close(struct listener *listener)
{
    if (!listener->open) {
        return;
    }
    listener->open = false;
    uv_close((uv_handle_t *)&listener->poll, NULL);
    if (is_unix(&listener->address)) {
        unlink(listener->address.socket.local.sun_path);
    }
    close(listener->socket);
}

static const struct {
    const char *name;
    size_t threads;
} queue_plans[QUEUE_COUNT] = {
    [QUEUE_TOKENS] = {"tokens", 1},         [QUEUE_PROBES] = {"probes", 1},
    [QUEUE_QUICK] = {"reads", 2},           [QUEUE_QUESTIONS] = {"questions", 2},
    [QUEUE_MERGES] = {"merge-requests", 1}, [QUEUE_SLOW] = {"admin", 2},
};

static bool open_listeners(struct http_server *server, struct error *error)
{
    const struct config *config = server->config;

    server->listeners = calloc(config->listen.count, sizeof *server->listeners);
    if (!server->listeners) {
        return error_no_memory(error);
    }
    server->listener_count = config->listen.count;
    for (size_t i = 0; i < server->listener_count; i++) {
        const struct address *address = &config->addresses[i];
        struct pump *pump = address->tls ? &server->secure : &server->plain;
        if (!pump->daemon && !pump_start(pump, server, address->tls, error)) {
            return false;
        }
        if (!listener_open(&server->listeners[i], server, pump, address, error)) {
            return false;
        }
    }
    return true;
}

bool server_start(struct http_server *server, uv_loop_t *loop, struct config *config,
                  const struct services *services, struct error *error)
{
    server->loop = loop;
    server->config = config_retain(config);
    server->services = *services;
    portions_init(&server->rooms);
    token_checks_init(&server->token_checks, server);
    server->vitals.started = clock_now();
    vitals_measure_disk(&server->vitals, config->data_dir);

    server->no_memory = answer_for_no_memory();
    if (!server->no_memory) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        if (!work_queue_start(&server->queues[i], queue_plans[i].name, queue_plans[i].threads,
                              error)) {
            return false;
        }
    }
    if (!mailbox_init(&server->mailbox, loop, error)) {
        return false;
    }
    if (!peers_start(server, error)) {
        return false;
    }
    return open_listeners(server, error);
}

void server_configure(struct http_server *server, struct config *config)
{
    config_release(server->config);
    server->config = config_retain(config);
}

void server_tick(struct http_server *server)
{
    vitals_measure_disk(&server->vitals, server->config->data_dir);
    peers_sweep(server);
    arrivals_tick(&server->arrivals, server->services.store, (int64_t)uv_now(server->loop));
    callers_tick(server);
    resume_listeners(server);
}

void server_resume(struct http_server *server, const struct peer *peer,
                   struct MHD_Connection *connection)
{
    MHD_resume_connection(connection);
    pump_wake(peer->session ? &server->secure : &server->plain);
}

void server_stop(struct http_server *server)
{
    server->stopping = true;
    peers_abandon(server);
    server->stop_deadline = server->loop ? uv_now(server->loop) + STOP_GRACE : 0;
    for (size_t i = 0; i < server->listener_count; i++) {
        listener_close(&server->listeners[i]);
    }
}

bool server_is_busy(const struct http_server *server)
{
    return server->requests > 0 || server->token_checks.busy;
}

void server_fini(struct http_server *server)
{
    assert(!server_is_busy(server));
    for (size_t i = 0; i < QUEUE_COUNT; i++) {
        work_queue_stop(server->queues[i]);
    }
    peers_fini(server);
    pump_fini(&server->plain);
    pump_fini(&server->secure);
    if (server->no_memory) {
        MHD_destroy_response(server->no_memory);
    }
    free(server->listeners);
    rates_fini(&server->rates);
    arrivals_write(&server->arrivals, server->services.store);
    config_release(server->config);
}
