#include "http/server.h"

#include "base/clock.h"
#include "http/request.h"

#define STOP_GRACE (10 * SECOND)

static const struct {
    const char *name;
    size_t threads;
} queue_plans[QUEUE_COUNT] = {
    [QUEUE_TOKENS] = {"tokens", 1},       [QUEUE_QUICK] = {"reads", 2},
    [QUEUE_QUESTIONS] = {"questions", 2}, [QUEUE_MERGES] = {"merge-requests", 1},
    [QUEUE_SLOW] = {"admin", 2},
};

static bool open_listeners(struct server *server, struct error *error)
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
        if ((!pump->daemon && !pump_start(pump, server, address->tls, error)) ||
            !listener_open(&server->listeners[i], server, pump, address, error)) {
            return false;
        }
    }
    return true;
}

bool server_start(struct server *server, uv_loop_t *loop, struct config *config,
                  const struct services *services, struct error *error)
{
    server->loop = loop;
    server->config = config_retain(config);
    server->services = *services;
    server->vitals.started = clock_now();
    vitals_measure_disk(&server->vitals, config->data_dir);

    server->no_memory = answer_for_no_memory();
    bool ok = server->no_memory || error_no_memory(error);
    for (size_t i = 0; ok && i < QUEUE_COUNT; i++) {
        ok = work_queue_start(&server->queues[i], queue_plans[i].name, queue_plans[i].threads,
                              error);
    }
    return ok && mailbox_init(&server->mailbox, loop, error) && peers_start(server, error) &&
           open_listeners(server, error);
}

void server_configure(struct server *server, struct config *config)
{
    config_release(server->config);
    server->config = config_retain(config);
}

void server_tick(struct server *server)
{
    vitals_measure_disk(&server->vitals, server->config->data_dir);
    peers_sweep(server);
    arrivals_tick(&server->arrivals, server->services.store, (int64_t)uv_now(server->loop));
    for (size_t i = 0; i < server->listener_count; i++) {
        listener_resume(&server->listeners[i]);
    }
}

void server_stop(struct server *server)
{
    server->stopping = true;
    server->stop_deadline = server->loop ? uv_now(server->loop) + STOP_GRACE : 0;
    for (size_t i = 0; i < server->listener_count; i++) {
        listener_close(&server->listeners[i]);
    }
}

bool server_is_busy(const struct server *server)
{
    return server->requests > 0;
}

void server_fini(struct server *server)
{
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
