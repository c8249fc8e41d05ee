/* Says how the daemon and its jobs are doing: the status, the jobs, the probes and the metrics. */
#include <inttypes.h>

#include "base/clock.h"
#include "http/route.h"
#include "maintenance/retention.h"
#include "store/set_aside.h"

#define FAULT_MEMORY (10 * MINUTE) /* how long the status shows a failure */
#define EXPIRY_WARNING (14 * DAY)

/* A configured job, with what the store knows of it. */
struct schedule_state {
    const char *job;
    int64_t every;
    int64_t next_run;  /* 0 until it has first been due */
    const char *error; /* may be NULL */
};
ROWS_OF(schedule_states, struct schedule_state);

static bool schedules_list(struct api_call *call, struct schedule_states *schedules,
                           struct error *error)
{
    struct scheduled_jobs jobs;
    struct schedule_rows rows;

    if (!jobs_list_scheduled(call->services->jobs, &call->arena, &jobs, error)) {
        return false;
    }
    if (!store_list_schedules(call->tx, &call->arena, &rows, error)) {
        return false;
    }
    schedules->count = jobs.count;
    schedules->at = arena_array(&call->arena, jobs.count, sizeof *schedules->at);
    if (!schedules->at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < jobs.count; i++) {
        struct schedule_state *schedule = &schedules->at[i];
        *schedule = (struct schedule_state){.job = jobs.at[i].name, .every = jobs.at[i].every};
        for (size_t j = 0; j < rows.count; j++) {
            if (strcmp(rows.at[j].job, schedule->job) == 0) {
                schedule->next_run =
                    rows.at[j].last_due ? rows.at[j].last_due + schedule->every : 0;
                schedule->error = text_or_null(rows.at[j].error);
            }
        }
    }
    return true;
}

static void describe_job(const struct job_row *job, cJSON *entry)
{
    const char *hold = *job->bare_hold ? job->bare_hold : job->result_hold;

    describe_job_key(&job->key, entry);
    json_time(entry, "last_run", job->last_run);
    json_text(entry, "outcome", job->outcome);
    json_text(entry, "message", text_or_null(*job->message ? job->message : hold));
    json_bool(entry, "held", job_is_held(job));
    json_time(entry, "last_result", job->last_result);
}

static void schedules_describe(const struct schedule_states *schedules, cJSON *answer)
{
    cJSON *list = json_array(answer, "schedules");

    for (size_t i = 0; i < schedules->count; i++) {
        const struct schedule_state *schedule = &schedules->at[i];
        cJSON *entry = json_object(list, NULL);
        json_text(entry, "job", schedule->job);
        json_integer(entry, "every_seconds", schedule->every / SECOND);
        json_time(entry, "next_run", schedule->next_run);
        json_text(entry, "error", schedule->error);
    }
}

static bool add_builds(struct api_call *call, struct error *error)
{
    struct build_rows builds;
    cJSON *list = json_array(call->json, "builds");

    if (!store_list_builds(call->tx, &call->arena, &builds, error)) {
        return false;
    }
    for (size_t i = 0; i < builds.count; i++) {
        if (!describe_build(call, &builds.at[i], json_object(list, NULL), error)) {
            return false;
        }
    }
    return true;
}

static bool add_schedules(struct api_call *call, cJSON *problems, struct error *error)
{
    struct schedule_states schedules;

    if (!schedules_list(call, &schedules, error)) {
        return false;
    }
    schedules_describe(&schedules, call->json);
    for (size_t i = 0; i < schedules.count; i++) {
        const struct schedule_state *schedule = &schedules.at[i];
        if (schedule->error) {
            json_printf(problems, NULL, "job %s could not run: %s", schedule->job, schedule->error);
        }
    }
    return true;
}

static void add_job_problem(const struct job_key *key, const char *state, const char *reason,
                            cJSON *problems)
{
    json_printf(problems, NULL, "job %s %s for build %s%s%s: %s", key->name, state, key->build,
                *key->package ? " and package " : "", key->package, reason);
}

static bool add_jobs(struct api_call *call, cJSON *problems, struct error *error)
{
    struct job_rows jobs;

    if (!call_list_jobs(call, &jobs, error)) {
        return false;
    }
    cJSON *list = json_array(call->json, "jobs");
    for (size_t i = 0; i < jobs.count; i++) {
        const struct job_row *job = &jobs.at[i];
        describe_job(job, json_object(list, NULL));

        if (*job->result_hold) {
            add_job_problem(&job->key, "is held", job->result_hold, problems);
        }
        if (*job->bare_hold) {
            add_job_problem(&job->key, "is held", job->bare_hold, problems);
        }
        if (strcmp(job->outcome, "failed") == 0) {
            add_job_problem(&job->key, "failed", job->message, problems);
        }
    }
    return true;
}

static void add_own_problems(const struct api_call *call, cJSON *problems)
{
    const struct vitals *vitals = call->vitals;
    const struct tls *tls = &call->config->tls;
    int64_t now = clock_now();
    struct error disk;

    if (!vitals_check_disk(vitals, &call->config->limits, 0, &disk)) {
        json_printf(problems, NULL, "uploads are refused: %s", disk.message);
    }
    if (vitals->fault_time > now - FAULT_MEMORY && vitals->fault_time <= now) {
        json_printf(problems, NULL, "a request failed %" PRId64 " s ago: %s",
                    (now - vitals->fault_time) / SECOND, vitals->fault.message);
    }
    if (vitals->reload.code != ERROR_NONE) {
        json_printf(problems, NULL, "the last reload failed, so the old settings apply: %s",
                    vitals->reload.message);
    }
    if (tls->credentials && tls->expires <= now) {
        json_printf(problems, NULL, "the certificate %s has expired", tls->certificate);
    } else if (tls->credentials && tls->expires < now + EXPIRY_WARNING) {
        json_printf(problems, NULL, "the certificate %s expires in %" PRId64 " hours",
                    tls->certificate, (tls->expires - now) / HOUR);
    }
}

static bool add_retention(struct api_call *call, cJSON *problems, struct error *error)
{
    struct retention_stop stop;

    if (!retention_find_stop(call->tx, &call->config->jobs.retention, &stop, error)) {
        return false;
    }
    if (stop.stopped) {
        json_printf(problems, NULL,
                    "retention has stopped, since it would remove %s; see `fleetprof attention`",
                    stop.amounts);
    }
    return true;
}

static bool api_status(struct api_call *call, struct error *error)
{
    struct usage usage;
    int64_t devices;

    if (!store_usage(call->tx, &usage, error)) {
        return false;
    }
    if (!store_count_devices(call->tx, &devices, error)) {
        return false;
    }
    json_text(call->json, "version", PACKAGE_VERSION);
    json_time(call->json, "started", call->vitals->started);
    json_integer(call->json, "devices", devices);
    json_integer(call->json, "database_bytes", usage.database_bytes);
    json_integer(call->json, "journal_rows", usage.journal_rows);
    cJSON *problems = json_array(call->json, "problems");
    add_own_problems(call, problems);
    if (!add_retention(call, problems, error)) {
        return false;
    }
    if (!add_builds(call, error)) {
        return false;
    }
    if (!add_schedules(call, problems, error)) {
        return false;
    }
    return add_jobs(call, problems, error);
}

static bool api_health(struct api_call *call, struct error *error)
{
    (void)error;
    json_text(call->json, "status", "alive");
    return true;
}

static bool api_readiness(struct api_call *call, struct error *error)
{
    json_text(call->json, "status", "ready");
    return vitals_check_disk(call->vitals, &call->config->limits, 0, error);
}

static int64_t next_run_of(const struct schedule_states *schedules, const char *job)
{
    for (size_t i = 0; i < schedules->count; i++) {
        if (strcmp(schedules->at[i].job, job) == 0) {
            return schedules->at[i].next_run;
        }
    }
    return 0;
}

static bool api_list_jobs(struct api_call *call, struct error *error)
{
    const char *build = query_text(&call->query, "build");
    struct page page = call_page(call);
    struct schedule_states schedules;
    struct job_rows jobs;
    cJSON *list = json_array(call->json, "jobs");

    if (!call_check_build(call, error)) {
        return false;
    }
    if (!schedules_list(call, &schedules, error)) {
        return false;
    }
    if (!call_list_jobs(call, &jobs, error)) {
        return false;
    }
    for (size_t i = 0; i < jobs.count; i++) {
        const struct job_row *job = &jobs.at[i];
        bool of_build = !build || strcmp(job->key.build, build) == 0;
        if (of_build && name_contains(job->key.name, call_filter(call, "match")) &&
            page_takes(&page)) {
            cJSON *entry = json_object(list, NULL);
            describe_job(job, entry);
            json_time(entry, "next_run", next_run_of(&schedules, job->key.name));
        }
    }
    schedules_describe(&schedules, call->json);
    page_describe(&page, call->json);
    return true;
}

/* The rest writes Prometheus's text format. The manual lists the metrics. */

static void write_family(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP fleetprof_%s %s\n# TYPE fleetprof_%s %s\n", name, help, name, type);
}

static void write_single(struct buffer *out, const char *name, const char *type, int64_t value,
                         const char *help)
{
    write_family(out, name, type, help);
    buffer_printf(out, "fleetprof_%s %" PRId64 "\n", name, value);
}

/* `before` ends in the label's name. The values come from the store, so have no line breaks. */
static void write_label(struct buffer *out, const char *before, const char *value)
{
    buffer_printf(out, "%s=\"", before);
    for (; *value; value++) {
        if (*value == '"' || *value == '\\') {
            buffer_u8(out, '\\');
        }
        buffer_u8(out, (uint8_t)*value);
    }
    buffer_u8(out, '"');
}

static void write_outcomes(struct buffer *out, const char *name, const int64_t *counts,
                           const char *help)
{
    write_family(out, name, "counter", help);
    for (size_t code = 0; code < ERROR_CODES; code++) {
        buffer_printf(out, "fleetprof_%s{outcome=\"%s\"} %" PRId64 "\n", name,
                      error_kinds[code].name, counts[code]);
    }
}

static void write_uploads(struct buffer *out, const struct vitals *vitals)
{
    int64_t count = vitals->uploads[ERROR_NONE];

    write_outcomes(out, "uploads_total", vitals->uploads, "Uploads answered, by error code or ok.");
    write_single(out, "upload_bytes_total", "counter", vitals->upload_bytes,
                 "Bytes of stored uploads.");
    write_family(out, "upload_ack_seconds", "histogram",
                 "From an upload's last byte until it is durable.");
    for (size_t i = 0; i < ACK_BUCKETS; i++) {
        buffer_printf(out, "fleetprof_upload_ack_seconds_bucket{le=\"%g\"} %" PRId64 "\n",
                      ack_bounds[i], vitals->acks[i]);
    }
    buffer_printf(out, "fleetprof_upload_ack_seconds_bucket{le=\"+Inf\"} %" PRId64 "\n", count);
    buffer_printf(out, "fleetprof_upload_ack_seconds_sum %.6f\n", vitals->ack_seconds);
    buffer_printf(out, "fleetprof_upload_ack_seconds_count %" PRId64 "\n", count);
}

static void write_daemon(struct buffer *out, const struct vitals *vitals,
                         const struct config *config)
{
    const struct limits *limits = &config->limits;

    write_family(out, "info", "gauge", "The daemon's version.");
    buffer_text(out, "fleetprof_info{version=\"" PACKAGE_VERSION "\"} 1\n");
    write_single(out, "start_time_seconds", "gauge", vitals->started / SECOND,
                 "When the daemon started.");
    write_single(out, "reload_failed", "gauge", vitals->reload.code != ERROR_NONE,
                 "1 if the last reload failed.");
    write_outcomes(out, "requests_total", vitals->requests,
                   "Requests answered, by error code or ok.");
    write_single(out, "in_flight_bytes", "gauge", vitals->upload_bytes_held,
                 "Bytes that have arrived of the uploads in progress.");
    write_single(out, "in_flight_limit_bytes", "gauge", limits->bytes_in_flight, "Its limit.");
    write_single(out, "connections", "gauge", vitals->connections, "Open connections.");
    write_single(out, "connections_limit", "gauge", limits->connections, "Their configured limit.");
    write_single(out, "connection_timeouts_total", "counter", vitals->timeouts,
                 "Connections closed for being idle or slow.");
    write_single(out, "disk_free_bytes", "gauge", vitals->free_disk,
                 "Free space in the data folder.");
    write_single(out, "disk_reserve_bytes", "gauge", limits->min_free_disk,
                 "The free space at which uploads are refused.");
    if (config->tls.credentials) {
        write_single(out, "certificate_expiry_time_seconds", "gauge", config->tls.expires / SECOND,
                     "When the daemon's certificate expires.");
    }
}

static void write_usage(struct buffer *out, const struct usage *usage, int64_t devices)
{
    write_single(out, "devices", "gauge", devices, "Devices with stored data.");
    write_single(out, "journal_rows", "gauge", usage->journal_rows,
                 "Changes that wait to be folded.");
    write_single(out, "journal_bytes", "gauge", usage->journal_bytes, "Their size.");
    write_single(out, "database_bytes", "gauge", usage->database_bytes, "The database's size.");
    write_single(out, "wal_bytes", "gauge", usage->log_bytes, "The size of its write-ahead log.");
}

/* Leaves the braces open. The label is not "job", which Prometheus keeps for itself. */
static void start_job(struct buffer *out, const char *name, const struct job_key *key)
{
    buffer_printf(out, "fleetprof_%s", name);
    write_label(out, "{name", key->name);
    write_label(out, ",build", key->build);
    write_label(out, ",kind", key->kind);
    write_label(out, ",package", key->package);
}

static void write_jobs(struct buffer *out, const struct job_rows *jobs)
{
    write_family(out, "job_last_outcome", "gauge", "1 for the outcome of a job's last run.");
    for (size_t i = 0; i < jobs->count; i++) {
        start_job(out, "job_last_outcome", &jobs->at[i].key);
        write_label(out, ",outcome", jobs->at[i].outcome);
        buffer_text(out, "} 1\n");
    }
    write_family(out, "job_held", "gauge", "1 while a job has a hold that nobody has dealt with.");
    for (size_t i = 0; i < jobs->count; i++) {
        start_job(out, "job_held", &jobs->at[i].key);
        buffer_printf(out, "} %d\n", job_is_held(&jobs->at[i]));
    }
    write_family(out, "job_last_run_time_seconds", "gauge", "When a job last ran.");
    for (size_t i = 0; i < jobs->count; i++) {
        start_job(out, "job_last_run_time_seconds", &jobs->at[i].key);
        buffer_printf(out, "} %" PRId64 "\n", jobs->at[i].last_run / SECOND);
    }
    write_family(out, "job_last_result_time_seconds", "gauge",
                 "When a job last published; 0 for never.");
    for (size_t i = 0; i < jobs->count; i++) {
        start_job(out, "job_last_result_time_seconds", &jobs->at[i].key);
        buffer_printf(out, "} %" PRId64 "\n", jobs->at[i].last_result / SECOND);
    }
}

static void write_schedules(struct buffer *out, const struct schedule_states *schedules)
{
    write_family(out, "schedule_failed", "gauge",
                 "1 if a scheduled job could not run when last due.");
    for (size_t i = 0; i < schedules->count; i++) {
        write_label(out, "fleetprof_schedule_failed{name", schedules->at[i].job);
        buffer_printf(out, "} %d\n", schedules->at[i].error != NULL);
    }
    write_family(out, "schedule_next_run_time_seconds", "gauge",
                 "When a scheduled job is next due.");
    for (size_t i = 0; i < schedules->count; i++) {
        if (schedules->at[i].next_run != 0) {
            write_label(out, "fleetprof_schedule_next_run_time_seconds{name", schedules->at[i].job);
            buffer_printf(out, "} %" PRId64 "\n", schedules->at[i].next_run / SECOND);
        }
    }
}

static bool write_set_aside(struct api_call *call, struct error *error)
{
    struct buffer *out = &call->answer;
    struct page page = {.limit = DEFAULT_PAGE_ROWS}; /* each is a series for Prometheus to keep */
    struct aside_rows devices;

    if (!store_list_set_aside(call->tx, &page, &call->arena, &devices, error)) {
        return false;
    }
    write_single(out, "devices_set_aside", "gauge", page.total,
                 "Devices that take no part in merges.");
    write_family(out, "device_set_aside", "gauge", "1 for each of the first of them, by name.");
    for (size_t i = 0; i < devices.count; i++) {
        write_label(out, "fleetprof_device_set_aside{device", devices.at[i].name);
        write_label(out, ",by", devices.at[i].by_admin ? "admin" : "merge");
        write_label(out, ",reason", devices.at[i].reason);
        buffer_text(out, "} 1\n");
    }
    return true;
}

static bool write_retention(struct api_call *call, struct error *error)
{
    struct retention_stop stop;

    if (!retention_find_stop(call->tx, &call->config->jobs.retention, &stop, error)) {
        return false;
    }
    write_single(&call->answer, "retention_stopped", "gauge", stop.stopped,
                 "1 while retention waits for an admin to confirm a large removal.");
    return true;
}

static bool api_metrics(struct api_call *call, struct error *error)
{
    struct buffer *out = &call->answer;
    struct usage usage;
    int64_t devices;
    struct job_rows jobs;
    struct schedule_states schedules;

    if (!store_usage(call->tx, &usage, error)) {
        return false;
    }
    if (!store_count_devices(call->tx, &devices, error)) {
        return false;
    }
    if (!call_list_jobs(call, &jobs, error)) {
        return false;
    }
    if (!schedules_list(call, &schedules, error)) {
        return false;
    }
    write_daemon(out, call->vitals, call->config);
    write_uploads(out, call->vitals);
    write_usage(out, &usage, devices);
    write_jobs(out, &jobs);
    write_schedules(out, &schedules);
    if (!write_retention(call, error)) {
        return false;
    }
    return write_set_aside(call, error);
}

/* clang-format off */
const struct api_route status_routes[] = {
    {"GET", "/v1/jobs", ACCESS_READ, RUN_READ, .handler = api_list_jobs,
     .parameters = {TAKES(TEXT, "match"), TAKES(NAME, "build"), PAGED}},
    {"GET", "/v1/status", ACCESS_READ, RUN_READ, .handler = api_status},
    {"GET", "/metrics", ACCESS_READ, RUN_READ, .handler = api_metrics,
     .content_type = "text/plain; version=0.0.4; charset=utf-8"},
    {"GET", "/healthz", ACCESS_ANYONE, RUN_AT_ONCE, .handler = api_health},
    {"GET", "/readyz", ACCESS_ANYONE, RUN_PROBE, .handler = api_readiness},
    {0},
};
/* clang-format on */
