/* Lists what someone should look at, each with the command to do so. */
#include "base/clock.h"
#include "base/shell.h"
#include "http/route.h"
#include "merge/recipe.h"

#define QUIET_DAYS 7

enum {
    MAX_ITEMS_OF_A_KIND = 50
};

struct notice {
    struct api_call *call;
    cJSON *items;
    struct buffer command; /* of the next item */
};

static void add_option(struct notice *notice, const char *option, const char *value)
{
    buffer_printf(&notice->command, " --%s%c", option, *value == '-' ? '=' : ' ');
    shell_append(&notice->command, span_of_text(value));
}

/* Uses up the command. The caller adds the message. */
static cJSON *add_item(struct notice *notice, const char *kind, struct job_key key, int64_t result)
{
    cJSON *item = json_object(notice->items, NULL);

    json_text(item, "kind", kind);
    json_text(item, "command", buffer_string(&notice->command));
    json_text(item, "build", key.build);
    json_text(item, "job", key.name);
    json_id(item, "result", result);
    notice->command.size = 0;
    return item;
}

static void add_job(struct notice *notice, const struct job_row *job, int64_t held_result)
{
    const struct recipe *recipe = recipe_of_kind(job->key.kind);
    bool held = strcmp(job->outcome, "held") == 0;

    buffer_text(&notice->command, held_result ? "fleetprof release" : "fleetprof jobs");
    add_option(notice, "build", job->key.build);
    if (held_result) {
        add_option(notice, "job", job->key.name);
        buffer_text(&notice->command,
                    strcmp(job->key.kind, kind_boot.name) == 0 ? " --boot-image-merge" : "");
    }
    if (held_result && recipe && recipe->format) {
        add_option(notice, "format", recipe->format);
    }
    if (held_result && *job->key.package) {
        add_option(notice, "package", job->key.package);
    }
    json_printf(add_item(notice, held ? "held" : "job_failed", job->key, held_result), "message",
                "Job %s %s for build %s: %s", job->key.name, held ? "is held" : "failed",
                job->key.build, job->message);
}

static bool add_jobs(struct notice *notice, struct error *error)
{
    struct api_call *call = notice->call;
    struct job_rows jobs;
    size_t listed = 0;

    bool ok = call_list_jobs(call, &jobs, error);
    for (size_t i = 0; ok && i < jobs.count && listed < MAX_ITEMS_OF_A_KIND; i++) {
        const struct job_row *job = &jobs.at[i];
        bool held = strcmp(job->outcome, "held") == 0;
        struct result_row result = {0};
        if (held || strcmp(job->outcome, "failed") == 0) {
            ok =
                !held || store_find_result(call->tx, &job->key, true, &call->arena, &result, error);
            add_job(notice, job, result.id);
            listed++;
        }
    }
    return ok;
}

static bool add_pins(struct notice *notice, struct error *error)
{
    struct api_call *call = notice->call;
    struct result_filter filter = {.key = {"", "", "", ""}, .only_pinned = true};
    struct page page = {.limit = MAX_ITEMS_OF_A_KIND};
    struct listed_results results;

    bool ok = store_page_results(call->tx, &filter, &page, &call->arena, &results, error);
    for (size_t i = 0; ok && i < results.count; i++) {
        const struct listed_result *result = &results.at[i];
        buffer_printf(&notice->command, "fleetprof unpin %lld", (long long)result->id);
        json_printf(add_item(notice, "pinned", result->key, result->id), "message",
                    "Result %lld is pinned, so nobody fetches a newer one of job %s for build %s.",
                    (long long)result->id, result->key.name, result->key.build);
    }
    return ok;
}

static bool add_builds(struct notice *notice, struct error *error)
{
    struct api_call *call = notice->call;
    struct build_rows builds;
    size_t listed = 0;

    bool ok = store_list_builds(call->tx, &call->arena, &builds, error);
    for (size_t i = 0; ok && i < builds.count && listed < MAX_ITEMS_OF_A_KIND; i++) {
        const struct build_row *build = &builds.at[i];
        struct stream_row stream = {0};
        ok = build->jars > 0 || store_find_stream(call->tx, build->id, kind_boot.name, "",
                                                  &call->arena, &stream, error);
        if (stream.id) {
            buffer_printf(&notice->command, "fleetprof build add %s",
                          *build->name == '-' ? "-- " : "");
            shell_append(&notice->command, span_of_text(build->name));
            buffer_text(&notice->command, " boot.zip");
            json_printf(add_item(notice, "no_jars", (struct job_key){.build = build->name}, 0),
                        "message", "Build %s has boot profiles, but no jars to name their items.",
                        build->name);
            listed++;
        }
    }
    return ok;
}

static bool add_devices(struct notice *notice, struct error *error)
{
    struct api_call *call = notice->call;
    int64_t now = clock_now();
    struct device_filter filter = {"", "", {"", ""}, now - QUIET_DAYS * DAY};
    struct page quiet = {0};
    struct device_rows none;
    struct activity_rows hours;
    int64_t refused = 0;

    if (!store_list_devices(call->tx, &filter, &quiet, &call->arena, &none, error) ||
        !store_list_activity(call->tx, now - DAY, &call->arena, &hours, error)) {
        return false;
    }
    for (size_t i = 0; i < hours.count; i++) {
        refused += hours.at[i].refused;
    }
    if (refused > 0) {
        buffer_text(&notice->command, "fleetprof devices --refused");
        json_printf(add_item(notice, "refusals", (struct job_key){0}, 0), "message",
                    "%lld upload%s refused in the last day.", (long long)refused,
                    refused == 1 ? " was" : "s were");
    }
    if (quiet.total > 0) {
        buffer_printf(&notice->command, "fleetprof devices --quiet %dd", QUIET_DAYS);
        json_printf(add_item(notice, "quiet_devices", (struct job_key){0}, 0), "message",
                    "%lld device%s sent nothing for %d days.", (long long)quiet.total,
                    quiet.total == 1 ? " has" : "s have", QUIET_DAYS);
    }
    return true;
}

static bool api_attention(struct api_call *call, struct error *error)
{
    struct notice notice = {.call = call, .items = json_array(call->json, "items")};
    bool ok = add_jobs(&notice, error) && add_builds(&notice, error) &&
              add_devices(&notice, error) && add_pins(&notice, error) &&
              buffer_check(&notice.command, error);

    buffer_fini(&notice.command);
    return ok;
}

/* clang-format off */
const struct api_route attention_routes[] = {
    {"GET", "/v1/attention", ACCESS_READ, RUN_READ, .handler = api_attention},
    {0},
};
/* clang-format on */
