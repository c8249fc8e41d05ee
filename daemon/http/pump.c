#include "http/pump.h"

#include <gnutls/abstract.h>
#include <limits.h>

#include "http/request.h"

enum {
    POOL_BYTES = 16 << 10, /* for a connection's headers and buffers */
    /* A run reads half a pool from each ready connection. */
    RUNS_PER_TURN = 8
};

static void on_idle(uv_idle_t *again);

static void run(struct pump *pump)
{
    MHD_UNSIGNED_LONG_LONG timeout;
    bool more = true;

    for (int runs = 0; more && runs < RUNS_PER_TURN; runs++) {
        MHD_run(pump->daemon);
        more = MHD_get_timeout(pump->daemon, &timeout) == MHD_YES;
    }
    if (more) {
        pump_wake(pump);
    } else {
        uv_idle_stop(&pump->again);
    }
}

static void on_idle(uv_idle_t *again)
{
    run(CONTAINER_OF(again, struct pump, again));
}

static void on_readable(uv_poll_t *votes, int status, int events)
{
    (void)status, (void)events;
    run(CONTAINER_OF(votes, struct pump, votes));
}

void pump_wake(struct pump *pump)
{
    uv_idle_start(&pump->again, on_idle);
}

/* Never called: each session gets the credentials of the configuration of its time. */
static int no_certificate(gnutls_session_t session, const gnutls_datum_t *names, int name_count,
                          const gnutls_pk_algorithm_t *algorithms, int algorithm_count,
                          gnutls_pcert_st **chain, unsigned *length, gnutls_privkey_t *key)
{
    (void)session, (void)names, (void)name_count, (void)algorithms, (void)algorithm_count;
    (void)chain, (void)length, (void)key;
    return -1;
}

bool pump_start(struct pump *pump, struct server *server, bool tls, struct error *error)
{
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
                     (tls ? MHD_USE_TLS : 0);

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
    return loop_check(uv_poll_init(server->loop, &pump->votes, descriptor), "poll", error) &&
           loop_check(uv_poll_start(&pump->votes, UV_READABLE, on_readable), "poll", error);
}

void pump_fini(struct pump *pump)
{
    if (pump->daemon) {
        MHD_stop_daemon(pump->daemon);
    }
}
