/* Says how the daemon and its jobs are doing: the status, the jobs and the probes. */
#include <inttypes.h>

#include "base/clock.h"
#include "http/overview.h"
#include "maintenance/retention.h"

#define FAULT_MEMORY (10 * MINUTE) /* how long the status shows a failure */
#define EXPIRY_WARNING (14 * DAY)

/* The manual has these numbers too. */
enum {
    /* The status lists all builds and streams while they keep within both of these. */
    MAX_BUILDS = 100,
    MAX_STREAMS = 500,
    /* Or else only so many. */
    RECENT_BUILDS = 10,
    FIRST_STREAMS = MAX_STREAMS / RECENT_BUILDS
};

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
        json_bool(entry, "overdue", schedule->is_overdue);
    }
}

struct build_overview {
    struct build_counts total;
    struct build_counts left_out;
};

static bool add_builds(struct api_call *call, struct build_overview *overview, struct error *error)
{
    struct build_rows builds;
    cJSON *list = json_array(call->json, "builds");

    if (!store_count_builds(call->tx, &overview->total, error)) {
        return false;
    }
    bool all_fit = overview->total.builds <= MAX_BUILDS && overview->total.streams <= MAX_STREAMS;
    bool ok = all_fit
                  ? store_list_builds(call->tx, &call->arena, &builds, error)
                  : store_list_recent_builds(call->tx, RECENT_BUILDS, &call->arena, &builds, error);
    if (!ok) {
        return false;
    }
    overview->left_out = overview->total;
    for (size_t i = 0; i < builds.count; i++) {
        struct page streams = {.limit = all_fit ? MAX_STREAMS : FIRST_STREAMS};
        if (!describe_build(call, &builds.at[i], &streams, json_object(list, NULL), error)) {
            return false;
        }
        overview->left_out.builds--;
        overview->left_out.streams -= MIN(streams.total, streams.limit);
    }
    /* Streams that the caller may not see are then all that is missing, and go unmentioned. */
    if (all_fit) {
        overview->left_out = (struct build_counts){0};
    }
    return true;
}

static bool add_schedules(struct api_call *call, cJSON *problems, struct error *error)
{
    struct schedule_states schedules;

    if (!overview_list_schedules(call, &schedules, error)) {
        return false;
    }
    schedules_describe(&schedules, call->json);
    for (size_t i = 0; i < schedules.count; i++) {
        const struct schedule_state *schedule = &schedules.at[i];
        if (schedule->error) {
            json_printf(problems, NULL, "job %s could not run: %s", schedule->job, schedule->error);
        }
        if (schedule->is_overdue) {
            json_printf(problems, NULL, "job %s is overdue by more than an hour", schedule->job);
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

static void add_unlisted_problem(int64_t jobs, const char *state, cJSON *problems)
{
    if (jobs > 0) {
        json_printf(problems, NULL,
                    "further %s jobs are not listed here (%" PRId64 "); see `fleetprof jobs --%s`",
                    state, jobs, state);
    }
}

static bool add_jobs(struct api_call *call, struct job_overview *overview, cJSON *problems,
                     struct error *error)
{
    if (!overview_list_jobs(call, overview, error)) {
        return false;
    }
    cJSON *list = json_array(call->json, "jobs");
    for (size_t i = 0; i < overview->jobs.count; i++) {
        const struct job_row *job = &overview->jobs.at[i];
        describe_job(job, json_object(list, NULL));

        if (*job->result_hold) {
            add_job_problem(&job->key, "is held", job->result_hold, problems);
        }
        if (*job->bare_hold) {
            add_job_problem(&job->key, "is held", job->bare_hold, problems);
        }
        if (job_has_failed(job)) {
            add_job_problem(&job->key, "failed", job->message, problems);
        }
    }
    add_unlisted_problem(overview->left_out.failed, "failed", problems);
    add_unlisted_problem(overview->left_out.held, "held", problems);
    return true;
}

static void describe_counts(struct build_counts builds, struct job_counts jobs, cJSON *entry)
{
    json_integer(entry, "builds", builds.builds);
    json_integer(entry, "streams", builds.streams);
    json_integer(entry, "jobs", jobs.jobs);
    json_integer(entry, "held_jobs", jobs.held);
    json_integer(entry, "failed_jobs", jobs.failed);
}

/* A status that lists everything says nothing of this. */
static void add_left_out(const struct build_overview *builds, const struct job_overview *jobs,
                         cJSON *answer)
{
    if (builds->left_out.builds > 0 || builds->left_out.streams > 0 || jobs->left_out.jobs > 0) {
        describe_counts(builds->total, jobs->total, json_object(answer, "totals"));
        describe_counts(builds->left_out, jobs->left_out, json_object(answer, "left_out"));
    }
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
    struct build_overview builds;
    struct job_overview jobs;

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
    if (!add_builds(call, &builds, error)) {
        return false;
    }
    if (!add_schedules(call, problems, error)) {
        return false;
    }
    if (!add_jobs(call, &jobs, problems, error)) {
        return false;
    }
    add_left_out(&builds, &jobs, call->json);
    return true;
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

static bool read_job_filter(struct api_call *call, struct job_filter *filter, struct error *error)
{
    bool held = query_switch(&call->query, "held");
    bool failed = query_switch(&call->query, "failed");

    if (held && failed) {
        return error_set(error, ERROR_INVALID, "give only one of --held and --failed");
    }
    *filter = call_job_filter(call, JOBS_ALL);
    if (held || failed) {
        filter->sort = held ? JOBS_HELD : JOBS_FAILED;
    }
    filter->match = call_filter(call, "match");
    filter->build = call_filter(call, "build");
    return call_check_build(call, error);
}

static bool api_list_jobs(struct api_call *call, struct error *error)
{
    struct page page = call_page(call);
    struct job_filter filter;
    struct schedule_states schedules;
    struct job_rows jobs;
    cJSON *list = json_array(call->json, "jobs");

    if (!read_job_filter(call, &filter, error)) {
        return false;
    }
    if (!overview_list_schedules(call, &schedules, error)) {
        return false;
    }
    if (!store_page_jobs(call->tx, &filter, &page, &call->arena, &jobs, error)) {
        return false;
    }
    for (size_t i = 0; i < jobs.count; i++) {
        cJSON *entry = json_object(list, NULL);
        describe_job(&jobs.at[i], entry);
        json_time(entry, "next_run", next_run_of(&schedules, jobs.at[i].key.name));
    }
    schedules_describe(&schedules, call->json);
    page_describe(&page, call->json);
    return true;
}

/* clang-format off */
const struct api_route status_routes[] = {
    {"GET", "/v1/jobs", ACCESS_READ, RUN_READ, .handler = api_list_jobs,
     .parameters = {TAKES(TEXT, "match"), TAKES(NAME, "build"), TAKES(SWITCH, "held"),
                    TAKES(SWITCH, "failed"), PAGED}},
    {"GET", "/v1/status", ACCESS_READ, RUN_READ, .handler = api_status},
    {"GET", "/healthz", ACCESS_ANYONE, RUN_AT_ONCE, .handler = api_health},
    {"GET", "/readyz", ACCESS_ANYONE, RUN_PROBE, .handler = api_readiness},
    {0},
};
/* clang-format on */
