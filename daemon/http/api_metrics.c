/* Writes the metrics, in Prometheus's text format. The manual lists them. */
#include <inttypes.h>

#include "base/clock.h"
#include "http/overview.h"
#include "maintenance/retention.h"
#include "store/set_aside.h"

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

static void write_job_counts(struct buffer *out, const char *name, const struct job_counts *counts,
                             const char *help)
{
    write_family(out, name, "gauge", help);
    buffer_printf(out, "fleetprof_%s{state=\"any\"} %" PRId64 "\n", name, counts->jobs);
    buffer_printf(out, "fleetprof_%s{state=\"held\"} %" PRId64 "\n", name, counts->held);
    buffer_printf(out, "fleetprof_%s{state=\"failed\"} %" PRId64 "\n", name, counts->failed);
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
    write_family(out, "schedule_overdue", "gauge",
                 "1 if a scheduled job has been due for over an hour, and has not ended.");
    for (size_t i = 0; i < schedules->count; i++) {
        write_label(out, "fleetprof_schedule_overdue{name", schedules->at[i].job);
        buffer_printf(out, "} %d\n", schedules->at[i].is_overdue);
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
    struct job_overview overview;
    struct schedule_states schedules;

    if (!store_usage(call->tx, &usage, error)) {
        return false;
    }
    if (!store_count_devices(call->tx, &devices, error)) {
        return false;
    }
    if (!overview_list_jobs(call, &overview, error)) {
        return false;
    }
    if (!overview_list_schedules(call, &schedules, error)) {
        return false;
    }
    write_daemon(out, call->vitals, call->config);
    write_uploads(out, call->vitals);
    write_usage(out, &usage, devices);
    write_job_counts(out, "jobs", &overview.total,
                     "All jobs, and those that are held or have failed.");
    write_job_counts(out, "jobs_left_out", &overview.left_out,
                     "Those of them that have no series of their own, since there are too many.");
    write_jobs(out, &overview.jobs);
    write_schedules(out, &schedules);
    if (!write_retention(call, error)) {
        return false;
    }
    return write_set_aside(call, error);
}

/* clang-format off */
const struct api_route metrics_routes[] = {
    {"GET", "/metrics", ACCESS_READ, RUN_READ, .handler = api_metrics,
     .content_type = "text/plain; version=0.0.4; charset=utf-8"},
    {0},
};
/* clang-format on */
