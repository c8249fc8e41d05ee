/* Says what is stored and what is wrong. */
#include <inttypes.h>

#include "base/clock.h"
#include "http/asking.h"
#include "http/handlers.h"
#include "http/schedules.h"

#define FAULT_MEMORY (10 * MINUTE)
#define EXPIRY_WARNING (14 * DAY)

static bool add_builds(struct call *call, struct error *error)
{
    struct build_rows builds;
    cJSON *list = json_array(call->json, "builds");

    bool ok = store_list_builds(call->tx, &call->arena, &builds, error);
    for (size_t i = 0; ok && i < builds.count; i++) {
        ok = describe_build(call, &builds.at[i], json_object(list, NULL), error);
    }
    return ok;
}

static bool add_schedules(struct call *call, cJSON *problems, struct error *error)
{
    struct schedules schedules;

    if (!schedules_list(call, &schedules, error)) {
        return false;
    }
    schedules_describe(&schedules, call->json);
    for (size_t i = 0; i < schedules.count; i++) {
        const struct schedule *schedule = &schedules.at[i];
        if (schedule->error) {
            json_printf(problems, NULL, "job %s could not run: %s", schedule->job, schedule->error);
        }
    }
    return true;
}

static bool add_jobs(struct call *call, cJSON *problems, struct error *error)
{
    struct job_rows jobs;

    if (!call_list_jobs(call, &jobs, error)) {
        return false;
    }
    cJSON *list = json_array(call->json, "jobs");
    for (size_t i = 0; i < jobs.count; i++) {
        const struct job_row *job = &jobs.at[i];
        describe_job(job, json_object(list, NULL));

        bool held = strcmp(job->outcome, "held") == 0;
        if (held || strcmp(job->outcome, "failed") == 0) {
            json_printf(problems, NULL, "job %s %s for build %s%s%s: %s", job->key.name,
                        held ? "is held" : "failed", job->key.build,
                        *job->key.package ? " and package " : "", job->key.package, job->message);
        }
    }
    return true;
}

static void add_own_problems(const struct call *call, cJSON *problems)
{
    const struct vitals *vitals = call->vitals;
    const struct tls *tls = &call->config->tls;
    int64_t now = clock_now();
    struct error disk;

    if (!vitals_check_disk(vitals, &call->config->limits, 0, &disk)) {
        json_printf(problems, NULL, "uploads are refused: %s", disk.message);
    }
    if (vitals->fault_time > now - FAULT_MEMORY) {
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

bool api_status(struct call *call, struct error *error)
{
    struct usage usage;
    int64_t devices;

    if (!store_usage(call->tx, &usage, error) || !store_count_devices(call->tx, &devices, error)) {
        return false;
    }
    json_text(call->json, "version", PACKAGE_VERSION);
    json_time(call->json, "started", call->vitals->started);
    json_integer(call->json, "devices", devices);
    json_integer(call->json, "database_bytes", usage.database_bytes);
    json_integer(call->json, "journal_rows", usage.journal_rows);
    cJSON *problems = json_array(call->json, "problems");
    add_own_problems(call, problems);
    return add_builds(call, error) && add_schedules(call, problems, error) &&
           add_jobs(call, problems, error);
}

bool api_health(struct call *call, struct error *error)
{
    (void)error;
    json_text(call->json, "status", "alive");
    return true;
}

bool api_readiness(struct call *call, struct error *error)
{
    json_text(call->json, "status", "ready");
    return store_ping(call->tx, error) &&
           vitals_check_disk(call->vitals, &call->config->limits, 0, error);
}
