/* Lists what someone should look at, each with the command to do so, and how the agents fare. */
#include "base/clock.h"
#include "base/shell.h"
#include "http/overview.h"
#include "maintenance/retention.h"
#include "store/agents.h"
#include "store/set_aside.h"
#include "tally/stream_kind.h"

#define QUIET_DAYS 7

enum {
    MAX_ITEMS_OF_A_KIND = 50
};

struct attention_list {
    struct api_call *call;
    cJSON *items;
    struct buffer command; /* of the next item */
};

/* Adds an item with the command built so far, and empties that. The caller adds the message. */
static cJSON *add_item(struct attention_list *list, const char *kind, struct job_key key,
                       int64_t result)
{
    cJSON *item = json_object(list->items, NULL);

    json_text(item, "kind", kind);
    json_text(item, "command", buffer_string(&list->command));
    json_text(item, "build", key.build);
    json_text(item, "job", key.name);
    json_id(item, "result", result);
    list->command.size = 0;
    return item;
}

static void add_failure(struct attention_list *list, const struct job_row *job)
{
    const struct job_key *key = &job->key;

    buffer_printf(&list->command, "fleetprof jobs%s", shell_option("--build", key->build).text);
    json_printf(add_item(list, "job_failed", *key, 0), "message",
                "Job %s failed for build %s%s%s: %s", key->name, key->build,
                *key->package ? " and package " : "", key->package, job->message);
}

static void add_hold(struct attention_list *list, const struct job_row *job, bool of_result)
{
    const struct job_key *key = &job->key;
    const char *options = call_job_options(list->call, key);
    const char *advice = "Mend that and merge again, or end the hold with";

    if (!options) {
        list->command.failed = true;
        return;
    }
    if (of_result) {
        advice = "Release it if it is right, or else delete it with";
        buffer_printf(&list->command, "fleetprof release%s", options);
    } else {
        buffer_printf(&list->command, "fleetprof jobs%s", shell_option("--build", key->build).text);
    }
    /* The same command would delete the held result. */
    if (!of_result && *job->result_hold) {
        advice = "Mend that and merge again. Or, once no result is held, end the hold with";
    }
    json_printf(add_item(list, "held", *key, of_result ? job->newest_result : 0), "message",
                "Job %s is held for build %s%s%s: %s %s `fleetprof reject%s`.", key->name,
                key->build, *key->package ? " and package " : "", key->package,
                of_result ? job->result_hold : job->bare_hold, advice, options);
}

static int compare_keys(const struct job_key *left, const struct job_key *right)
{
    const char *lefts[] = {left->name, left->build, left->kind, left->package};
    const char *rights[] = {right->name, right->build, right->kind, right->package};
    int order = 0;

    for (size_t i = 0; order == 0 && i < COUNT_OF(lefts); i++) {
        order = strcmp(lefts[i], rights[i]);
    }
    return order;
}

static bool list_jobs(struct api_call *call, enum job_sort sort, struct job_rows *jobs,
                      struct error *error)
{
    struct job_filter filter = call_job_filter(call, sort);
    struct page page = {.limit = MAX_ITEMS_OF_A_KIND};

    return store_page_jobs(call->tx, &filter, &page, &call->arena, jobs, error);
}

/* Both lists are in the order of their keys, and so are the items. */
static void add_holds_and_failures(struct attention_list *list, struct job_rows held,
                                   struct job_rows failed)
{
    size_t holds = 0;
    size_t next = 0; /* of the failures */

    for (size_t i = 0; i < held.count; i++) {
        const struct job_row *job = &held.at[i];
        while (next < failed.count && compare_keys(&failed.at[next].key, &job->key) < 0) {
            add_failure(list, &failed.at[next++]);
        }
        if (*job->result_hold && holds++ < MAX_ITEMS_OF_A_KIND) {
            add_hold(list, job, true);
        }
        if (*job->bare_hold && holds++ < MAX_ITEMS_OF_A_KIND) {
            add_hold(list, job, false);
        }
    }
    while (next < failed.count) {
        add_failure(list, &failed.at[next++]);
    }
}

/* Failures and holds are counted apart, so that neither crowds the other out. */
static bool add_jobs(struct attention_list *list, struct error *error)
{
    struct job_filter filter = call_job_filter(list->call, JOBS_ALL);
    struct job_counts total;
    struct job_rows held;
    struct job_rows failed;

    if (!store_count_troubled_jobs(list->call->tx, &filter, &total, error)) {
        return false;
    }
    if (!list_jobs(list->call, JOBS_HELD, &held, error)) {
        return false;
    }
    if (!list_jobs(list->call, JOBS_FAILED, &failed, error)) {
        return false;
    }
    add_holds_and_failures(list, held, failed);
    if (total.holds > MAX_ITEMS_OF_A_KIND) {
        buffer_text(&list->command, "fleetprof jobs --held");
        json_printf(add_item(list, "held", (struct job_key){0}, 0), "message",
                    "Further holds are not listed here (%lld).",
                    (long long)total.holds - MAX_ITEMS_OF_A_KIND);
    }
    if (total.failed > MAX_ITEMS_OF_A_KIND) {
        buffer_text(&list->command, "fleetprof jobs --failed");
        json_printf(add_item(list, "job_failed", (struct job_key){0}, 0), "message",
                    "Further failures are not listed here (%lld).",
                    (long long)total.failed - MAX_ITEMS_OF_A_KIND);
    }
    return true;
}

static bool add_schedules(struct attention_list *list, struct error *error)
{
    struct schedule_states schedules;

    if (!overview_list_schedules(list->call, &schedules, error)) {
        return false;
    }
    for (size_t i = 0; i < schedules.count; i++) {
        const struct schedule_state *schedule = &schedules.at[i];
        struct job_key key = {.name = schedule->job};
        if (schedule->error) {
            buffer_text(&list->command, "fleetprof jobs");
            json_printf(add_item(list, "job_failed", key, 0), "message", "Job %s could not run: %s",
                        schedule->job, schedule->error);
        }
        if (schedule->is_overdue) {
            buffer_text(&list->command, "fleetprof jobs");
            json_printf(add_item(list, "job_overdue", key, 0), "message",
                        "Job %s has been due for over an hour, and has not ended. See in each "
                        "daemon's log whether it is still merging, and restart one that is frozen.",
                        schedule->job);
        }
    }
    return true;
}

static bool add_pins(struct attention_list *list, struct error *error)
{
    struct api_call *call = list->call;
    struct result_filter filter = {.key = {"", "", "", ""}, .only_pinned = true};
    struct page page = {.limit = MAX_ITEMS_OF_A_KIND};
    struct listed_results results;

    if (!store_page_results(call->tx, &filter, &page, &call->arena, &results, error)) {
        return false;
    }
    for (size_t i = 0; i < results.count; i++) {
        const struct listed_result *result = &results.at[i];
        buffer_printf(&list->command, "fleetprof unpin %lld", (long long)result->id);
        json_printf(add_item(list, "pinned", result->key, result->id), "message",
                    "Result %lld is pinned, so nobody fetches a newer one of job %s for build %s.",
                    (long long)result->id, result->key.name, result->key.build);
    }
    return true;
}

static bool add_builds(struct attention_list *list, struct error *error)
{
    struct api_call *call = list->call;
    struct build_rows builds;
    size_t listed = 0;

    if (!store_list_builds(call->tx, &call->arena, &builds, error)) {
        return false;
    }
    for (size_t i = 0; i < builds.count && listed < MAX_ITEMS_OF_A_KIND; i++) {
        const struct build_row *build = &builds.at[i];
        struct stream_row stream = {0};
        if (build->jars > 0) {
            continue;
        }
        if (!store_find_stream(call->tx, build->id, stream_kind_for(true, NULL)->name, "",
                               &call->arena, &stream, error)) {
            return false;
        }
        if (stream.id) {
            buffer_printf(&list->command, "fleetprof build add%s boot.zip",
                          shell_operand(build->name).text);
            json_printf(add_item(list, "no_jars", (struct job_key){.build = build->name}, 0),
                        "message", "Build %s has boot profiles, but no jars to name their items.",
                        build->name);
            listed++;
        }
    }
    return true;
}

static bool add_devices(struct attention_list *list, struct error *error)
{
    struct api_call *call = list->call;
    int64_t now = clock_now();
    struct device_filter filter = {.match = "",
                                   .build = "",
                                   .label = {"", ""},
                                   .silent_since = now - QUIET_DAYS * DAY,
                                   .token = ""};
    struct page quiet = {0};
    struct device_rows none;
    struct activity_rows hours;
    int64_t refused = 0;

    if (!store_list_devices(call->tx, &filter, &quiet, &call->arena, &none, error)) {
        return false;
    }
    if (!store_list_activity(call->tx, now - DAY, &call->arena, &hours, error)) {
        return false;
    }
    /* Later hours are from a clock that was ahead. */
    for (size_t i = 0; i < hours.count && hours.at[i].hour <= now; i++) {
        refused += hours.at[i].refused;
    }
    if (refused > 0) {
        buffer_text(&list->command, "fleetprof devices --refused");
        json_printf(add_item(list, "refusals", (struct job_key){0}, 0), "message",
                    "%lld upload%s refused in the last day.", (long long)refused,
                    refused == 1 ? " was" : "s were");
    }
    if (quiet.total > 0) {
        buffer_printf(&list->command, "fleetprof devices --quiet %dd", QUIET_DAYS);
        json_printf(add_item(list, "quiet_devices", (struct job_key){0}, 0), "message",
                    "%lld device%s sent nothing for %d days.", (long long)quiet.total,
                    quiet.total == 1 ? " has" : "s have", QUIET_DAYS);
    }
    return true;
}

static bool add_troubles(struct attention_list *list, struct error *error)
{
    struct trouble_rows troubles;

    if (!store_list_troubles(list->call->tx, MAX_ITEMS_OF_A_KIND, &list->call->arena, &troubles,
                             error)) {
        return false;
    }
    for (size_t i = 0; i < troubles.count; i++) {
        const struct trouble_row *row = &troubles.at[i];
        buffer_text(&list->command, "fleetprof devices --troubled");
        json_printf(add_item(list, "agent_trouble", (struct job_key){0}, 0), "message",
                    "%lld agent%s on build %s report%s: \"%s\"", (long long)row->agents,
                    row->agents == 1 ? "" : "s", row->build, row->agents == 1 ? "s" : "",
                    row->trouble);
    }
    return true;
}

static bool is_spent(const struct api_call *call, const struct token_row *token)
{
    int64_t quota = call->config->agents.devices_per_token;

    return quota && access_is_enrol_token(token) && token->devices_made >= quota;
}

static bool add_spent_tokens(struct attention_list *list, struct error *error)
{
    struct api_call *call = list->call;
    struct token_rows tokens;
    size_t listed = 0;

    if (!call->config->agents.devices_per_token) {
        return true;
    }
    if (!store_list_tokens(call->tx, &call->arena, &tokens, error)) {
        return false;
    }
    for (size_t i = 0; i < tokens.count && listed < MAX_ITEMS_OF_A_KIND; i++) {
        const struct token_row *token = &tokens.at[i];
        struct error lapse;
        if (!is_spent(call, token) || !access_check_holds(token, &lapse)) {
            continue;
        }
        listed++;
        buffer_text(&list->command, "fleetprof token list");
        json_printf(add_item(list, "token_spent", (struct job_key){0}, 0), "message",
                    "The token %s has enrolled %lld devices, and enrols no more. If your fleet is "
                    "that large, raise agents.devices_per_token. If not, the token has leaked: "
                    "revoke it with --remove-devices.",
                    token->name, (long long)token->devices_made);
    }
    return true;
}

/* Neither command lets the device in, since that may spoil the next result. */
static void add_aside_device(struct attention_list *list, const struct aside_row *device)
{
    struct shell_words name = shell_operand(device->name);

    if (device->by_admin) {
        buffer_printf(&list->command, "fleetprof devices%s",
                      shell_option("--match", device->name).text);
        json_printf(add_item(list, "set_aside", (struct job_key){0}, 0), "message",
                    "The device %s is set aside by an admin, until `fleetprof device reset%s` or "
                    "`fleetprof device remove%s`.%s%s",
                    device->name, name.text, name.text, *device->reason ? " " : "", device->reason);
        return;
    }
    buffer_printf(&list->command, "fleetprof device set-aside%s", name.text);
    json_printf(add_item(list, "set_aside", (struct job_key){.build = device->build}, 0), "message",
                "The device %s is set aside on build %s. %s If it is sound, `fleetprof device "
                "admit%s` lets it in. If it is faulty, keep it out of all merges.",
                device->name, device->build, device->reason, name.text);
}

static bool add_set_aside(struct attention_list *list, struct error *error)
{
    struct page page = {.limit = MAX_ITEMS_OF_A_KIND};
    struct aside_rows devices;

    if (!store_list_set_aside(list->call->tx, &page, &list->call->arena, &devices, error)) {
        return false;
    }
    for (size_t i = 0; i < devices.count; i++) {
        add_aside_device(list, &devices.at[i]);
    }
    return true;
}

static bool add_retention(struct attention_list *list, struct error *error)
{
    struct api_call *call = list->call;
    struct retention_stop stop;

    if (!retention_find_stop(call->tx, &call->config->jobs.retention, &stop, error)) {
        return false;
    }
    if (stop.stopped) {
        buffer_text(&list->command, "fleetprof retention confirm");
        json_printf(
            add_item(list, "retention_stopped", (struct job_key){0}, 0), "message",
            "Retention has stopped, since it would remove %s. Before you confirm that, "
            "check that the daemon's clock is and was right, that the periods are as "
            "you meant them, and that devices can reach the daemon.%s",
            stop.amounts,
            stop.only_by_clock
                ? " Only the clock finds that data old. By the daemon's running time, it is not."
                : "");
    }
    return true;
}

static bool add_all(struct attention_list *list, struct error *error)
{
    if (!add_retention(list, error)) {
        return false;
    }
    if (!add_schedules(list, error)) {
        return false;
    }
    if (!add_jobs(list, error)) {
        return false;
    }
    if (!add_set_aside(list, error)) {
        return false;
    }
    if (!add_builds(list, error)) {
        return false;
    }
    if (!add_spent_tokens(list, error)) {
        return false;
    }
    if (!add_troubles(list, error)) {
        return false;
    }
    if (!add_devices(list, error)) {
        return false;
    }
    if (!add_pins(list, error)) {
        return false;
    }
    return buffer_check(&list->command, error);
}

static bool api_attention(struct api_call *call, struct error *error)
{
    struct attention_list list = {.call = call, .items = json_array(call->json, "items")};
    bool ok = add_all(&list, error);

    buffer_fini(&list.command);
    return ok;
}

static const char *enrolment_state(const struct api_call *call, const struct token_row *token)
{
    struct error lapse;

    if (!access_check_holds(token, &lapse)) {
        return token->revoked ? "revoked" : "expired";
    }
    return is_spent(call, token) ? "spent" : "open";
}

static bool describe_enrolment(struct api_call *call, const struct token_row *token, cJSON *entry,
                               struct error *error)
{
    struct agent_health health;

    if (!store_survey_agents(call->tx, token->id, clock_now() - QUIET_DAYS * DAY, &health, error)) {
        return false;
    }
    json_text(entry, "token", token->name);
    json_text(entry, "state", enrolment_state(call, token));
    json_time(entry, "expires", token->expires);
    json_integer(entry, "agents", health.agents);
    json_integer(entry, "troubled", health.troubled);
    json_integer(entry, "quiet", health.silent);
    return true;
}

static bool api_agents(struct api_call *call, struct error *error)
{
    struct token_rows tokens;
    struct trouble_rows troubles;
    cJSON *enrolments = json_array(call->json, "enrolments");
    cJSON *list = json_array(call->json, "troubles");

    if (!store_list_tokens(call->tx, &call->arena, &tokens, error)) {
        return false;
    }
    for (size_t i = 0; i < tokens.count; i++) {
        if (access_is_enrol_token(&tokens.at[i]) &&
            !describe_enrolment(call, &tokens.at[i], json_object(enrolments, NULL), error)) {
            return false;
        }
    }
    if (!store_list_troubles(call->tx, MAX_ITEMS_OF_A_KIND, &call->arena, &troubles, error)) {
        return false;
    }
    for (size_t i = 0; i < troubles.count; i++) {
        cJSON *entry = json_object(list, NULL);
        json_text(entry, "trouble", troubles.at[i].trouble);
        json_text(entry, "build", troubles.at[i].build);
        json_integer(entry, "agents", troubles.at[i].agents);
    }
    return true;
}

/* clang-format off */
const struct api_route attention_routes[] = {
    {"GET", "/v1/attention", ACCESS_READ, RUN_READ, .handler = api_attention},
    {"GET", "/v1/agents", ACCESS_READ, RUN_READ, .handler = api_agents},
    {0},
};
/* clang-format on */
