#include "merge.h"

#include "apps.h"
#include "http.h"
#include "json.h"

const struct option merge_input_options[] = {
    {"also-build", "GLOB", OPTION_TEXT, OPTION_REPEATS, "carry these builds' samples over by name"},
    {"also-package", "GLOB", OPTION_TEXT, OPTION_REPEATS, "Mono: merge these packages too"},
    {"label", "KEY=VALUE", OPTION_LABEL, OPTION_REPEATS, "only devices with these labels"},
    {"since", "WHEN", OPTION_TEXT, 0, "only devices heard since: 7d, 2026-01-31"},
    {"event", "NAME", OPTION_TEXT, 0, "simpleperf's event (that of most devices)"},
    {0},
};

const struct option merge_output_options[] = {
    {"inline-caches", NULL, OPTION_SWITCH, 0, "add inline caches to the text files"},
    {"dm", NULL, OPTION_SWITCH, 0, "for an app, also write a .dm for each APK"},
    {"outputs", "FILE", OPTION_OUTPUTS, 0, "named selections: a JSON array, or a job file"},
    {0},
};

const struct option merge_selection_options[] = {
    {"method-threshold", "T", OPTION_WHOLE, 0, "percent of the top method's votes (10)"},
    {"class-threshold", "T", OPTION_WHOLE, 0, "percent of the top class's votes (10)"},
    {"clean-class-threshold", "T", OPTION_WHOLE, 0, "the same for clean classes (5)"},
    {"preloaded-class-threshold", "T", OPTION_WHOLE, 0, "the same for preloaded-classes (10)"},
    {"special-package", "NAME:T", OPTION_TEXT, OPTION_REPEATS,
     "a lower threshold for what this package used"},
    {"preloaded-classes-denylist", "FILE", OPTION_FILE, 0, "never preload these (stored:denylist)"},
    {"upgrade-startup-to-hot", "true|false", OPTION_BOOLEAN, 0,
     "a startup method also gets H (true)"},
    {"jars", "GLOB", OPTION_TEXT, OPTION_REPEATS, "select over these jars only"},
    {"skip-jars", "GLOB", OPTION_TEXT, OPTION_REPEATS, "and not over these"},
    {"min-package-share", "P", OPTION_DECIMAL, 0, "percent of packages that must use an item"},
    {"always-package", "NAME", OPTION_TEXT, OPTION_REPEATS, "admit all that this package used"},
    {"min-device-share", "P", OPTION_DECIMAL, 0, "percent of an app's devices, likewise"},
    {"hot-threshold", "P", OPTION_DECIMAL, 0, "percent of a method's votes that H needs"},
    {"startup-threshold", "P", OPTION_DECIMAL, 0, "likewise S"},
    {"post-startup-threshold", "P", OPTION_DECIMAL, 0, "likewise P"},
    {"receiver-threshold", "P", OPTION_DECIMAL, 0, "percent of hot votes that a receiver needs"},
    {"include", "FILE", OPTION_FILE, OPTION_REPEATS, "add what these rules name; or stored:NAME"},
    {"exclude", "FILE", OPTION_FILE, OPTION_REPEATS, "drop what these rules name; this wins"},
    {"baseline", "FILE", OPTION_FILE, 0, "what margins compare with (the last result)"},
    {"preloaded-baseline", "FILE", OPTION_FILE, 0, "the same for preloaded-classes"},
    {"margin", "P", OPTION_DECIMAL, 0, "points below its threshold an item stays in"},
    {"entry-margin", "P", OPTION_DECIMAL, 0, "points above it that a new item needs"},
    {"admit-costly", "P", OPTION_DECIMAL, 0, "add methods with this percent of measured Java time"},
    {"filter-module", "REGEX", OPTION_TEXT, OPTION_REPEATS, "Mono: keep only these assemblies"},
    {"skip-module", "REGEX", OPTION_TEXT, OPTION_REPEATS, "Mono: leave these assemblies out"},
    {"filter-type", "REGEX", OPTION_TEXT, OPTION_REPEATS, "Mono: keep only these types' methods"},
    {"skip-type", "REGEX", OPTION_TEXT, OPTION_REPEATS, "Mono: leave these types' methods out"},
    {"filter-method", "REGEX", OPTION_TEXT, OPTION_REPEATS, "Mono: keep only these methods"},
    {"skip-method", "REGEX", OPTION_TEXT, OPTION_REPEATS, "Mono: leave these methods out"},
    {0},
};

const struct option merge_publishing_options[] = {
    {"force-merge", NULL, OPTION_SWITCH, 0, "publish however little changed"},
    {"min-new-methods-percent-change", "T", OPTION_WHOLE, 0,
     "or if this percent of methods changed (2)"},
    {"min-new-classes-percent-change", "T", OPTION_WHOLE, 0, "or this percent of classes (2)"},
    {"min-matched-percent", "T", OPTION_WHOLE, 0, "hold if fewer samples match their jar (75)"},
    {"min-devices", "N", OPTION_WHOLE, 0, "hold a result from fewer devices"},
    {"max-growth", "P", OPTION_DECIMAL, 0, "hold a result that grew by more percent"},
    {"max-shrinkage", "P", OPTION_DECIMAL, 0, "hold a result that shrank by more percent"},
    {0},
};

const struct option merge_local_options[] = {
    {"out", "DIR", OPTION_TEXT, OPTION_LOCAL, "fetch the job's last result into this folder"},
    {0},
};

static void say_report(const cJSON *report)
{
    say("Outcome: %s", json_string(report, "outcome", "?"));
    say("Reason:  %s", json_show(json_get(report, "reason")));
    say("From:    %s, %s, %s", counted(json_count(report, "devices", 0), "device"),
        counted(json_count(report, "packages", 0), "package"),
        counted(json_count(report, "samples", 0), "sample"));
    const cJSON *files = json_get(report, "files");
    if (cJSON_GetArraySize(files)) {
        say_blank_line();
        say_table(files, result_file_columns);
        say_blank_line();
    }
    const cJSON *warning = NULL;
    cJSON_ArrayForEach (warning, json_get(report, "warnings")) {
        say("Warning: %s", json_show(warning));
    }
}

static cJSON *job_selectors(const cJSON *parameters)
{
    static const char *const keys[] = {"build",  "package", "boot_image_merge",
                                       "format", "job",     NULL};
    return json_pick(parameters, keys);
}

static void fetch_last_result(const cJSON *parameters, const char *folder)
{
    struct failure absence = {0};
    const cJSON *result = fetch_result(job_selectors(parameters), folder, &absence);
    if (result) {
        say_fetched(result, folder);
    } else {
        say("The job has no result, so nothing is written to %s.", folder);
    }
}

/* For the answer to a glob of apps. `folder` may be NULL. */
static enum status finish_apps(const cJSON *parameters, const cJSON *answer, const char *folder)
{
    static const struct column columns[] = {
        {"PACKAGE", "package", COLUMN_TEXT},
        {"OUTCOME", "outcome", COLUMN_TEXT},
        {"DEVICES", "devices", COLUMN_NUMBER},
        {"REASON", "reason", COLUMN_TEXT},
        {0},
    };
    const cJSON *reports = json_get(answer, "merges");
    struct strings packages = {0};
    size_t in_trouble = 0;
    const cJSON *report = NULL;

    say_table(reports, columns);
    cJSON_ArrayForEach (report, reports) {
        const char *package = json_string(report, "package", "?");
        const char *outcome = json_string(report, "outcome", "");
        const cJSON *warning = NULL;
        cJSON_ArrayForEach (warning, json_get(report, "warnings")) {
            say("Warning for %s: %s", package, json_show(warning));
        }
        list_push(&packages, package);
        in_trouble += same(outcome, "held") || same(outcome, "failed");
    }
    if (folder) {
        apps_fetch(job_selectors(parameters), &packages, folder);
    }
    output_json(answer);
    if (in_trouble) {
        complain("%zu of %s failed or were held", in_trouble, counted(packages.count, "merge"));
    }
    return in_trouble ? STATUS_FAILED : STATUS_OK;
}

enum status merge_run(const struct call *call)
{
    /* Not repeatable: a second run would report a skip where the first one published. */
    struct request request = {.method = "POST", .route = "/v1/merges", .takes_long = true};
    text_add(&request.body, cJSON_PrintUnformatted(call->parameters));
    const cJSON *report = http_ask(request);
    const char *folder = json_string(call->settings, "out", NULL);

    if (json_get(report, "merges")) {
        return finish_apps(call->parameters, report, folder);
    }
    say_report(report);
    if (folder) {
        fetch_last_result(call->parameters, folder);
    }
    output_json(report);
    if (same(json_string(report, "outcome", ""), "held")) {
        complain("the merge is held, and nothing is published");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}
