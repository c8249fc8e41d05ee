#include "merge.h"
#include "files.h"
#include "http.h"
#include "json.h"

#include <fnmatch.h>
#include <string.h>

enum {
    MAX_ROUNDS = 5, /* of starting over because the result was replaced */
};

const struct option job_options[] = {
    {"build", "B", OPTION_TEXT, OPTION_REQUIRED, "the build"},
    {"package", "P", OPTION_TEXT, 0, "the app, or a glob; for a boot merge, only its samples"},
    {"boot-image-merge", NULL, OPTION_SWITCH, 0, "boot profiles, not regular ones"},
    {"format", "V", OPTION_TEXT, 0, "aprof, simpleperf, or an ART version (newest uploaded)"},
    {"job", "NAME", OPTION_TEXT, 0, "each job has its own last result (manual)"},
    {0},
};

const struct option fetch_options[] = {
    {"result", "ID", OPTION_WHOLE, 0, "this result, in place of a job's current one"},
    {"held", NULL, OPTION_SWITCH, 0, "the result that waits at a gate"},
    {"out", "DIR", OPTION_TEXT, OPTION_REQUIRED | OPTION_LOCAL, "the folder to write into"},
    {0},
};

const struct column result_file_columns[] = {
    {"FILE", "name", COLUMN_TEXT},
    {"SIZE", "size", COLUMN_BYTES},
    {"METHODS", "methods", COLUMN_NUMBER},
    {"CLASSES", "classes", COLUMN_NUMBER},
    {0},
};

bool is_safe_result_name(const char *name)
{
    for (const char *at = name; *at;) {
        uint32_t character = 0;
        size_t size = utf8_decode(at, &character);
        if (!size || utf8_is_control(character) || character == '\\') {
            return false;
        }
        at += size;
    }
    const char *last = base_name(name);
    return *name != '/' && *name != '.' && *last && *last != '.' &&
           (last == name || strchr(name, '/') == last - 1);
}

static void check_description(const cJSON *result)
{
    const cJSON *files = json_get(result, "files");
    if (!json_get(result, "id") || !cJSON_IsArray(files) || !files->child) {
        fail("bad_answer", "the daemon's description of the result lacks an id or files");
    }
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, files) {
        const char *name = json_string(file, "name", "");
        if (!is_safe_result_name(name)) {
            fail("bad_answer", "the result has a file with the unsafe name '%s'", name);
        }
    }
}

/* False if the daemon has no such thing. */
static bool get(struct request *request)
{
    request->method = "GET";
    request->repeatable = true;
    if (!http_send(request) && !same(request->failure.code, "not_found")) {
        fail_with(&request->failure);
    }
    return request->failure.status == STATUS_OK;
}

/* False if the result has gone meanwhile. */
static bool download(const cJSON *result, const char *folder, struct new_files *files)
{
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, json_get(result, "files")) {
        const char *name = json_string(file, "name", "");
        cJSON *query = json_pick(result, (const char *[]){"id", NULL});
        cJSON_AddStringToObject(query, "name", name);
        struct request request = {.route = "/v1/result/file", .query = query, .wants_bytes = true};
        if (!get(&request)) {
            return false;
        }
        if (request.content.count != json_count(file, "size", SIZE_MAX)) {
            fail("bad_answer", "%s arrived with %zu bytes instead of %s; nothing was written", name,
                 request.content.count, json_show(json_get(file, "size")));
        }
        list_push(files, (struct new_file){path_join(folder, name), request.content});
    }
    return true;
}

static bool has_file(const cJSON *result, const char *name)
{
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, json_get(result, "files")) {
        if (same(json_string(file, "name", ""), name)) {
            return true;
        }
    }
    return false;
}

/* They would pass for part of this result, also with 'fleetprof place'. */
static void warn_of_leftovers(const cJSON *result, const char *folder)
{
    const char *path = path_join(folder, "report.json");
    const cJSON *earlier = is_file(path) ? cJSON_Parse(file_read(path).at) : NULL;
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, json_get(earlier, "files")) {
        const char *name = json_string(file, "name", "");
        if (!has_file(result, name) && is_file(path_join(folder, name))) {
            complain("warning: %s is left from an earlier result", path_join(folder, name));
        }
    }
}

static cJSON *by_id(const cJSON *selectors)
{
    cJSON *query = cJSON_CreateObject();
    if (cJSON_GetArraySize(selectors) > 1) {
        fail_usage("--result names one result, so it needs no other option but --out");
    }
    json_set(query, "id", cJSON_Duplicate(json_get(selectors, "result"), false));
    return query;
}

cJSON *fetch_result(const cJSON *selectors, const char *folder, struct failure *absence)
{
    for (int round = 0; round < MAX_ROUNDS; round++) {
        struct request request = {.route = "/v1/result", .query = selectors};
        if (json_get(selectors, "result")) {
            request = (struct request){.route = "/v1/results/detail", .query = by_id(selectors)};
        }
        if (!get(&request)) {
            *absence = request.failure;
            return NULL;
        }
        check_description(request.answer);
        struct new_files files = {0};
        if (download(request.answer, folder, &files)) {
            warn_of_leftovers(request.answer, folder);
            files_replace(&files);
            return request.answer;
        }
    }
    fail_with(&(struct failure){STATUS_TRY_LATER, "interrupted",
                                "the result keeps being replaced while it is fetched"});
}

void say_fetched(const cJSON *result, const char *folder)
{
    say("Wrote %s to %s: result %zu of %s%s%s.",
        counted((size_t)cJSON_GetArraySize(json_get(result, "files")), "file"), folder,
        json_count(result, "id", 0), json_string(result, "created", "?"),
        json_flag(result, "held") ? ", which is held" : "",
        json_flag(result, "pinned") ? ", which is pinned" : "");
}

static enum status fetch_apps(const cJSON *selectors, const char *folder)
{
    struct strings packages = apps_with_jobs(selectors);
    cJSON *document = cJSON_CreateObject();
    cJSON *results = apps_fetch(selectors, &packages, folder);

    if (!results->child) {
        fail("not_found", "no app of build %s that matches '%s' has %s result of the job %s",
             json_string(selectors, "build", "?"), json_string(selectors, "package", "?"),
             json_flag(selectors, "held") ? "a held" : "a",
             json_string(selectors, "job", "manual"));
    }
    cJSON_AddItemToObject(document, "results", results);
    output_json(document);
    return STATUS_OK;
}

enum status fetch_run(const struct call *call)
{
    const char *folder = json_string(call->settings, "out", NULL);
    struct failure absence = {0};
    const cJSON *result = fetch_result(call->parameters, folder, &absence);
    if (!result && apps_are_many(call->parameters)) {
        return fetch_apps(call->parameters, folder);
    }
    if (!result) {
        fail_with(&absence);
    }
    output_json(result);
    say_table(json_get(result, "files"), result_file_columns);
    say_fetched(result, folder);
    return STATUS_OK;
}

enum {
    JOBS_PER_PAGE = 1000,
};

static const char *kind_of(const cJSON *selectors)
{
    const char *wanted = json_string(selectors, "format", "");

    if (same(wanted, "aprof")) {
        return "mono";
    }
    if (same(wanted, "simpleperf")) {
        return "simpleperf";
    }
    return json_flag(selectors, "boot_image_merge") ? "boot" : "regular";
}

bool apps_are_many(const cJSON *selectors)
{
    const char *kind = kind_of(selectors);
    bool has_app_streams = same(kind, "regular") || same(kind, "mono");

    return has_app_streams && strpbrk(json_string(selectors, "package", ""), "*?[");
}

static bool is_selected(const cJSON *selectors, const cJSON *job)
{
    const char *package = json_string(job, "package", NULL);

    if (!package || !same(json_string(job, "kind", ""), kind_of(selectors))) {
        return false;
    }
    if (!same(json_string(job, "job", ""), json_string(selectors, "job", "manual"))) {
        return false;
    }
    return fnmatch(json_string(selectors, "package", ""), package, 0) == 0;
}

struct strings apps_with_jobs(const cJSON *selectors)
{
    struct strings packages = {0};
    cJSON *query = json_pick(selectors, (const char *[]){"build", NULL});
    const cJSON *jobs = NULL;

    cJSON_AddNumberToObject(query, "limit", JOBS_PER_PAGE);
    for (size_t offset = 0; offset == 0 || cJSON_GetArraySize(jobs) == JOBS_PER_PAGE;
         offset += JOBS_PER_PAGE) {
        json_set(query, "offset", cJSON_CreateNumber((double)offset));
        struct request request = {
            .method = "GET", .route = "/v1/jobs", .query = query, .repeatable = true};
        jobs = json_get(http_ask(request), "jobs");
        const cJSON *job = NULL;
        cJSON_ArrayForEach (job, jobs) {
            if (is_selected(selectors, job)) {
                list_push(&packages, json_string(job, "package", NULL));
            }
        }
    }
    return packages;
}

cJSON *apps_fetch(const cJSON *selectors, const struct strings *packages, const char *folder)
{
    cJSON *results = cJSON_CreateArray();

    for (size_t i = 0; i < packages->count; i++) {
        const char *package = packages->at[i];
        /* A device chose the name. */
        if (!is_safe_result_name(package) || strchr(package, '/')) {
            complain("warning: passing over the app '%s', whose name cannot be a folder's",
                     package);
            continue;
        }
        cJSON *one = cJSON_Duplicate(selectors, true);
        json_set(one, "package", cJSON_CreateString(package));
        const char *own_folder = path_join(folder, package);
        struct failure absence = {0};
        cJSON *result = fetch_result(one, own_folder, &absence);
        if (result) {
            say_fetched(result, own_folder);
            cJSON_AddItemToArray(results, result);
        }
    }
    return results;
}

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
