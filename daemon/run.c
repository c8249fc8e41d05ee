/*
 * Opens the store, starts ingest, the jobs and the server, and runs the loop. A stop lets the
 * requests in hand finish, and then ends those four in reverse. A start that fails halfway takes
 * the same way out.
 *
 * SIGHUP loads the configuration on a queue and installs it on the loop. If loading fails, nothing
 * changes. A SIGHUP during a reload causes another.
 */
#include "run.h"

#include <signal.h>
#include <systemd/sd-daemon.h>

#include "base/log.h"
#include "http/server.h"
#include "maintenance/measuring.h"

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct reload {
    struct task task;
    bool running;
    bool wanted;
    struct config *config; /* NULL after a failure */
    struct error error;
};

struct daemon {
    const struct config_source *source;
    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(handled_signals)];
    uv_timer_t timer;
    struct services services;
    struct http_server server;
    struct work_queue *reloader;
    struct reload reload;
};

bool run_load_config(const struct config_source *source, struct config **config,
                     struct error *error)
{
    if (!config_load(source, config, error)) {
        return false;
    }
    if ((*config)->jobs.scheduled && !jobs_check((*config)->jobs.scheduled, error)) {
        config_release(*config);
        *config = NULL;
        return error_wrap(error, "%s", source->file);
    }
    return true;
}

static void start_reload(struct daemon *daemon);

static void finish_reload(struct task *task, size_t thread)
{
    struct daemon *daemon = CONTAINER_OF(task, struct daemon, reload.task);
    struct reload *reload = &daemon->reload;

    (void)thread;
    if (reload->config) {
        server_configure(&daemon->server, reload->config);
        daemon->server.vitals.reload.code = ERROR_NONE;
        log_info("reloaded the configuration");
        log_set_level((enum log_level)reload->config->log_level);
        config_release(reload->config);
        if (!daemon->server.stopping) {
            jobs_tick(daemon->services.jobs); /* a new job is due at once */
        }
    } else {
        daemon->server.vitals.reload = reload->error;
        log_error("keeping the old configuration: %s", reload->error.message);
    }
    reload->running = false;
    start_reload(daemon);
}

/* This may read the server's configuration off the loop, since only finish_reload() replaces it. */
static bool load_and_configure_jobs(struct daemon *daemon, struct config **config,
                                    struct error *error)
{
    if (!run_load_config(daemon->source, config, error)) {
        return false;
    }
    if (!config_check_reload(daemon->server.config, *config, error)) {
        return false;
    }
    return jobs_configure(daemon->services.jobs, &(*config)->jobs, error);
}

static void load_again(struct task *task, size_t thread)
{
    struct daemon *daemon = CONTAINER_OF(task, struct daemon, reload.task);
    struct reload *reload = &daemon->reload;

    (void)thread;
    reload->config = NULL;
    if (!load_and_configure_jobs(daemon, &reload->config, &reload->error)) {
        config_release(reload->config);
        reload->config = NULL;
    }
    task->run = finish_reload;
    server_post(&daemon->server, task);
}

static void start_reload(struct daemon *daemon)
{
    struct reload *reload = &daemon->reload;

    if (reload->wanted && !reload->running && !daemon->server.stopping) {
        reload->wanted = false;
        reload->running = true;
        reload->task.run = load_again;
        work_queue_push(daemon->reloader, &reload->task);
    }
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->loop->data;

    if (number == SIGHUP) {
        daemon->reload.wanted = true;
        start_reload(daemon);
    } else if (!daemon->server.stopping) {
        jobs_wind_down(daemon->services.jobs);
        log_info("stopping, with %zu requests in hand", daemon->server.requests);
        sd_notify(0, "STOPPING=1");
        server_stop(&daemon->server);
    }
}

static void on_tick(uv_timer_t *timer)
{
    struct daemon *daemon = timer->loop->data;

    server_tick(&daemon->server);
    if (!daemon->server.stopping) {
        jobs_tick(daemon->services.jobs);
    }
}

/* After an upgrade this reads every sample once, which may outlast systemd's patience. */
static bool measure_members(struct store *store, struct error *error)
{
    bool more = true;

    for (int slices = 0; more; slices++) {
        if (slices == 1) {
            log_info("measuring the stored samples, which is needed only once");
        }
        if (slices > 0) {
            sd_notify(0, "EXTEND_TIMEOUT_USEC=90000000");
        }
        if (!measure_some_members(store, &more, error)) {
            return false;
        }
    }
    return true;
}

/* Signals come first: one that arrives during a long start is then handled after it. */
static bool start(struct daemon *daemon, struct config *config, struct error *error)
{
    struct services *services = &daemon->services;

    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        uv_signal_t *handle = &daemon->signals[i];
        if (!loop_check(uv_signal_init(&daemon->loop, handle), "signals", error)) {
            return false;
        }
        if (!loop_check(uv_signal_start(handle, on_signal, handled_signals[i]), "signals", error)) {
            return false;
        }
    }
    /* The store comes before the sockets: it refuses a second daemon, which must not touch them. */
    const char *place = config->database ? config->database : config->data_dir;
    if (!store_open(place, STORE_OWNER, &services->store, error)) {
        return false;
    }
    if (config->database && !store_claim_folder(services->store, config->data_dir, error)) {
        return false;
    }
    if (!measure_members(services->store, error)) {
        return false;
    }
    if (!ingest_start(services->store, (size_t)config->workers, &services->ingest, error)) {
        return false;
    }
    if (!jobs_start(services->store, &services->jobs, error)) {
        return false;
    }
    if (!jobs_configure(services->jobs, &config->jobs, error)) {
        return false;
    }
    if (!work_queue_start(&daemon->reloader, "reload", 1, error)) {
        return false;
    }
    if (!server_start(&daemon->server, &daemon->loop, config, services, error)) {
        return false;
    }
    uv_timer_init(&daemon->loop, &daemon->timer);
    uv_timer_start(&daemon->timer, on_tick, 0, JOBS_TICK_MILLISECONDS);
    log_info("fleetprofd " PACKAGE_VERSION " is ready, with its data in %s",
             config->database ? "PostgreSQL" : config->data_dir);
    sd_notify(0, "READY=1");
    return true;
}

static bool is_done(const struct daemon *daemon)
{
    return daemon->server.stopping && !server_is_busy(&daemon->server) && !daemon->reload.running;
}

static void close_handle(uv_handle_t *handle, void *context)
{
    (void)context;
    if (!uv_is_closing(handle)) {
        uv_close(handle, NULL);
    }
}

static void end(struct daemon *daemon)
{
    server_stop(&daemon->server);
    uv_walk(&daemon->loop, close_handle, NULL);
    /* Closing gave the signals their defaults. Another SIGTERM may cut the wait for a job short. */
    signal(SIGHUP, SIG_IGN);
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    server_fini(&daemon->server);
    uv_loop_close(&daemon->loop);

    work_queue_stop(daemon->reloader);
    jobs_stop(daemon->services.jobs);
    ingest_stop(daemon->services.ingest);
    store_close(daemon->services.store);
}

bool run_daemon(const struct config_source *source, struct config *config, struct error *error)
{
    struct daemon daemon = {.source = source};

    /* A closed socket or a file that is too large then fails the write, and not the process. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    log_set_level((enum log_level)config->log_level);
    if (!loop_check(uv_loop_init(&daemon.loop), "the event loop", error)) {
        return false;
    }
    daemon.loop.data = &daemon;
    bool ok = start(&daemon, config, error);
    while (ok && !is_done(&daemon)) {
        uv_run(&daemon.loop, UV_RUN_ONCE);
    }
    end(&daemon);
    if (ok) {
        log_info("stopped");
    }
    return ok;
}
