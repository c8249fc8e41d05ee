/* Writes Prometheus's text format. docs/monitoring.md lists the metrics. */
#include <inttypes.h>

#include "base/clock.h"
#include "http/asking.h"
#include "http/handlers.h"
#include "http/schedules.h"

static void family(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP fleetprof_%s %s\n# TYPE fleetprof_%s %s\n", name, help, name, type);
}

static void single(struct buffer *out, const char *name, const char *type, int64_t value,
                   const char *help)
{
    family(out, name, type, help);
    buffer_printf(out, "fleetprof_%s %" PRId64 "\n", name, value);
}

/* `before` ends in the label's name. The values are checked labels, so they have no line breaks. */
static void label(struct buffer *out, const char *before, const char *value)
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

static void outcomes(struct buffer *out, const char *name, const int64_t *counts, const char *help)
{
    family(out, name, "counter", help);
    for (size_t code = 0; code < ERROR_CODES; code++) {
        buffer_printf(out, "fleetprof_%s{outcome=\"%s\"} %" PRId64 "\n", name,
                      error_kinds[code].name, counts[code]);
    }
}

static void write_uploads(struct buffer *out, const struct vitals *vitals)
{
    int64_t count = vitals->uploads[ERROR_NONE];

    outcomes(out, "uploads_total", vitals->uploads, "Uploads answered, by error code or ok.");
    single(out, "upload_bytes_total", "counter", vitals->upload_bytes, "Bytes of stored uploads.");
    family(out, "upload_ack_seconds", "histogram",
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

    family(out, "info", "gauge", "The daemon's version.");
    buffer_text(out, "fleetprof_info{version=\"" PACKAGE_VERSION "\"} 1\n");
    single(out, "start_time_seconds", "gauge", vitals->started / SECOND,
           "When the daemon started.");
    single(out, "reload_failed", "gauge", vitals->reload.code != ERROR_NONE,
           "1 if the last reload failed.");
    outcomes(out, "requests_total", vitals->requests, "Requests answered, by error code or ok.");
    single(out, "in_flight_bytes", "gauge", vitals->upload_bytes_held,
           "Memory set aside for the bodies of uploads.");
    single(out, "in_flight_limit_bytes", "gauge", limits->bytes_in_flight, "Its limit.");
    single(out, "connections", "gauge", vitals->connections, "Open connections.");
    single(out, "connections_limit", "gauge", limits->connections, "Their configured limit.");
    single(out, "connection_timeouts_total", "counter", vitals->timeouts,
           "Connections closed for being idle or slow.");
    single(out, "disk_free_bytes", "gauge", vitals->free_disk, "Free space in the data folder.");
    single(out, "disk_reserve_bytes", "gauge", limits->min_free_disk,
           "The free space at which uploads are refused.");
    if (config->tls.credentials) {
        single(out, "certificate_expiry_time_seconds", "gauge", config->tls.expires / SECOND,
               "When the daemon's certificate expires.");
    }
}

static void write_usage(struct buffer *out, const struct usage *usage, int64_t devices)
{
    single(out, "devices", "gauge", devices, "Devices with stored data.");
    single(out, "journal_rows", "gauge", usage->journal_rows, "Changes that wait to be folded.");
    single(out, "journal_bytes", "gauge", usage->journal_bytes, "Their size.");
    single(out, "database_bytes", "gauge", usage->database_bytes, "The database's size.");
    single(out, "wal_bytes", "gauge", usage->log_bytes, "The size of its write-ahead log.");
}

/* Leaves the braces open. The label is not "job", which Prometheus keeps for itself. */
static void start_job(struct buffer *out, const char *name, const struct job_key *key)
{
    buffer_printf(out, "fleetprof_%s", name);
    label(out, "{name", key->name);
    label(out, ",build", key->build);
    label(out, ",kind", key->kind);
    label(out, ",package", key->package);
}

static void write_jobs(struct buffer *out, const struct job_rows *jobs)
{
    family(out, "job_last_outcome", "gauge", "1 for the outcome of a job's last run.");
    for (size_t i = 0; i < jobs->count; i++) {
        start_job(out, "job_last_outcome", &jobs->at[i].key);
        label(out, ",outcome", jobs->at[i].outcome);
        buffer_text(out, "} 1\n");
    }
    family(out, "job_last_run_time_seconds", "gauge", "When a job last ran.");
    for (size_t i = 0; i < jobs->count; i++) {
        start_job(out, "job_last_run_time_seconds", &jobs->at[i].key);
        buffer_printf(out, "} %" PRId64 "\n", jobs->at[i].last_run / SECOND);
    }
    family(out, "job_last_result_time_seconds", "gauge", "When a job last published; 0 for never.");
    for (size_t i = 0; i < jobs->count; i++) {
        start_job(out, "job_last_result_time_seconds", &jobs->at[i].key);
        buffer_printf(out, "} %" PRId64 "\n", jobs->at[i].last_result / SECOND);
    }
}

static void write_schedules(struct buffer *out, const struct schedules *schedules)
{
    family(out, "schedule_failed", "gauge", "1 if a scheduled job could not run when last due.");
    for (size_t i = 0; i < schedules->count; i++) {
        label(out, "fleetprof_schedule_failed{name", schedules->at[i].job);
        buffer_printf(out, "} %d\n", schedules->at[i].error != NULL);
    }
    family(out, "schedule_next_run_time_seconds", "gauge", "When a scheduled job is next due.");
    for (size_t i = 0; i < schedules->count; i++) {
        if (schedules->at[i].next_run != 0) {
            label(out, "fleetprof_schedule_next_run_time_seconds{name", schedules->at[i].job);
            buffer_printf(out, "} %" PRId64 "\n", schedules->at[i].next_run / SECOND);
        }
    }
}

bool api_metrics(struct call *call, struct error *error)
{
    struct buffer *out = &call->answer;
    struct usage usage;
    int64_t devices;
    struct job_rows jobs;
    struct schedules schedules;

    if (!store_usage(call->tx, &usage, error) || !store_count_devices(call->tx, &devices, error) ||
        !call_list_jobs(call, &jobs, error) || !schedules_list(call, &schedules, error)) {
        return false;
    }
    call->content_type = "text/plain; version=0.0.4; charset=utf-8";
    write_daemon(out, call->vitals, call->config);
    write_uploads(out, call->vitals);
    write_usage(out, &usage, devices);
    write_jobs(out, &jobs);
    write_schedules(out, &schedules);
    return true;
}
