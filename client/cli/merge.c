/*
 * The commands that run a merge, that fetch, release, reject, list and pin its results, and that
 * remove a job.
 *
 * A result is fetched whole into memory before any file is written. If it is replaced meanwhile,
 * the fetch starts over. With a glob of apps, each app's result goes into a folder of its own.
 */
#include "base/pattern.h"
#include "base/shell.h"
#include "base/utf8.h"
#include "command.h"
#include "files.h"

enum {
    MAX_ROUNDS = 5, /* of starting over because the result was replaced */
    RESULTS_PER_PAGE = 1000,
};

static const struct cli_option fetch_options[] = {
    {"result", "ID", OPTION_WHOLE, 0, "this result, in place of a job's current one"},
    {"held", NULL, OPTION_SWITCH, 0, "the result that waits at a gate"},
    {"out", "DIR", OPTION_TEXT, OPTION_REQUIRED | OPTION_LOCAL, "the folder to write into"},
    {0},
};

static const struct table_column result_file_columns[] = {
    {"FILE", "name", COLUMN_TEXT},
    {"SIZE", "size", COLUMN_BYTES},
    {"METHODS", "methods", COLUMN_NUMBER},
    {"CLASSES", "classes", COLUMN_NUMBER},
    {0},
};

/* FILE or FOLDER/FILE, neither of them hidden, so that it stays inside the user's folder. */
static bool is_safe_result_name(const char *name)
{
    const char *file = base_name(name);
    struct error error;

    if (!printable_check(name, &error) || strchr(name, '\\')) {
        return false;
    }
    if (*name == '/' || *name == '.') {
        return false;
    }
    if (!*file || *file == '.') {
        return false;
    }
    return file == name || strchr(name, '/') == file - 1;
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

/* Returns false if the daemon has no such thing, and exits on any other failure. */
static bool get(struct client_request *request)
{
    request->method = "GET";
    request->repeatable = true;
    if (http_send(request)) {
        return true;
    }
    if (!same(request->failure.code, "not_found")) {
        fail_with(&request->failure);
    }
    return false;
}

/* Returns false if the result has gone meanwhile. */
static bool download(const cJSON *result, const char *folder, struct new_files *files)
{
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, json_get(result, "files")) {
        const char *name = json_string(file, "name", "");
        cJSON *query = json_pick(result, (const char *[]){"id", NULL});
        cJSON_AddStringToObject(query, "name", name);
        struct client_request request = {
            .route = "/v1/result/file", .query = query, .wants_bytes = true};
        if (!get(&request)) {
            return false;
        }
        if (request.content.size != json_count(file, "size", SIZE_MAX)) {
            fail("bad_answer", "%s arrived with %zu bytes instead of %s; nothing was written", name,
                 request.content.size, json_show(json_get(file, "size")));
        }
        list_push(files, (struct new_file){path_join(folder, name), request.content});
    }
    return true;
}

/* An earlier result's files stay in the folder, where they could pass for part of this one. */
static void warn_of_leftovers(const cJSON *result, const char *folder)
{
    const char *path = path_join(folder, "report.json");
    const cJSON *earlier = is_file(path) ? json_from(read_file(path)) : NULL;
    const cJSON *file = NULL;
    cJSON_ArrayForEach (file, json_get(earlier, "files")) {
        const char *name = json_string(file, "name", "");
        if (!json_find(json_get(result, "files"), "name", name) &&
            is_file(path_join(folder, name))) {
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

/*
 * Writes the result that `selectors` choose into a folder, and returns its description. If there is
 * none, it returns NULL and fills `absence`. Exits on any other failure.
 */
static cJSON *fetch_result(const cJSON *selectors, const char *folder,
                           struct client_failure *absence)
{
    for (int round = 0; round < MAX_ROUNDS; round++) {
        struct client_request request = {.route = "/v1/result", .query = selectors};
        if (json_get(selectors, "result")) {
            request =
                (struct client_request){.route = "/v1/results/detail", .query = by_id(selectors)};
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
    fail_with(&(struct client_failure){STATUS_TRY_LATER, "interrupted",
                                       "the result keeps being replaced while it is fetched"});
}

static void say_fetched(const cJSON *result, const char *folder)
{
    say("Wrote %s to %s: result %zu of %s%s%s.",
        counted((size_t)cJSON_GetArraySize(json_get(result, "files")), "file"), folder,
        json_count(result, "id", 0), json_string(result, "created", "?"),
        json_flag(result, "held") ? ", which is held" : "",
        json_flag(result, "pinned") ? ", which is pinned" : "");
}

/*
 * The packages that match the selectors' glob, and have a result of their job. Results of
 * every kind count: the daemon then says which of the packages have a result of the kind that is
 * wanted.
 */
static struct strings apps_with_results(const cJSON *selectors)
{
    const char *glob = json_string(selectors, "package", "");
    const char *job_name = json_string(selectors, "job", "manual");
    cJSON *query = json_pick(selectors, (const char *[]){"build", NULL});
    struct client_request request = {
        .method = "GET", .route = "/v1/results", .query = query, .repeatable = true};
    struct strings packages = {0};
    int listed = RESULTS_PER_PAGE;

    cJSON_AddStringToObject(query, "job", job_name);
    cJSON_AddNumberToObject(query, "limit", RESULTS_PER_PAGE);
    for (size_t offset = 0; listed == RESULTS_PER_PAGE; offset += RESULTS_PER_PAGE) {
        json_set(query, "offset", cJSON_CreateNumber((double)offset));
        const cJSON *results = json_get(http_ask(request), "results");
        const cJSON *result = NULL;
        cJSON_ArrayForEach (result, results) {
            const char *package = json_string(result, "package", NULL);
            if (package && pattern_matches(glob, package)) {
                list_push(&packages, package);
            }
        }
        listed = cJSON_GetArraySize(results);
    }
    strings_sort_unique(&packages);
    return packages;
}

/* Returns the descriptions of those that have a result. */
static cJSON *fetch_each_app(const cJSON *selectors, const struct strings *packages,
                             const char *folder)
{
    cJSON *results = cJSON_CreateArray();

    for (size_t i = 0; i < packages->count; i++) {
        const char *package = packages->at[i];
        /* A device chose the name, so it may be anything. */
        if (!is_safe_result_name(package) || strchr(package, '/')) {
            complain("warning: passing over the app '%s', whose name cannot be a folder's",
                     package);
            continue;
        }
        cJSON *one = cJSON_Duplicate(selectors, true);
        json_set(one, "package", cJSON_CreateString(package));
        const char *own_folder = path_join(folder, package);
        struct client_failure absence = {0};
        cJSON *result = fetch_result(one, own_folder, &absence);
        if (result) {
            say_fetched(result, own_folder);
            cJSON_AddItemToArray(results, result);
        }
    }
    return results;
}

static enum exit_status fetch_apps(const cJSON *selectors, const char *folder)
{
    struct strings packages = apps_with_results(selectors);
    cJSON *document = cJSON_CreateObject();
    cJSON *results = fetch_each_app(selectors, &packages, folder);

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

static enum exit_status fetch_run(const struct cli_call *call)
{
    const char *folder = json_string(call->settings, "out", NULL);
    struct client_failure absence = {0};
    const cJSON *result = fetch_result(call->parameters, folder, &absence);
    /* A glob is first tried as an app's own name. A boot merge has one result in any case. */
    bool many_apps = pattern_is_glob(json_string(call->parameters, "package", NULL)) &&
                     !json_flag(call->parameters, "boot_image_merge");
    if (!result && many_apps) {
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

static const struct cli_option merge_own_options[] = {
    {"result", "ID", OPTION_WHOLE, 0,
     "select again from this result's votes and code, starting from its options"},
    {"out", "DIR", OPTION_TEXT, OPTION_LOCAL,
     "afterwards, fetch the job's result into this folder, unless the merge is held or empty"},
    {0},
};

/* The command line does not show which builds --newest-builds chose. */
static void say_newest_builds(const cJSON *report)
{
    struct strings names = {0};
    const cJSON *build = NULL;

    if (json_count(json_get(report, "options"), "newest_builds", 0) == 0) {
        return;
    }
    cJSON_ArrayForEach (build, json_get(report, "builds")) {
        const char *name = json_string(build, "name", "?");
        if (!strings_contain(&names, name)) {
            list_push(&names, name);
        }
    }
    say("Builds:  %s", joined(&names, ", "));
}

static void say_report(const cJSON *report)
{
    say("Outcome: %s", json_string(report, "outcome", "?"));
    say("Reason:  %s", json_show(json_get(report, "reason")));
    say("From:    %s, %s, %s", counted(json_count(report, "devices", 0), "device"),
        counted(json_count(report, "packages", 0), "package"),
        counted(json_count(report, "samples", 0), "sample"));
    say_newest_builds(report);
    const cJSON *files = json_get(report, "files");
    if (cJSON_GetArraySize(files)) {
        say_blank_line();
        say_table(files, result_file_columns);
        say_blank_line();
    }
    say_each("Warning: ", json_get(report, "warnings"));
}

/* Those that the merge was given, and over them the report's, which has the inherited ones too. */
static cJSON *job_selectors(const cJSON *options, const cJSON *report)
{
    static const char *const keys[] = {"build", "package", "boot_image_merge", "format", "job"};
    const cJSON *sources[] = {options, json_get(report, "options"), report};
    cJSON *selectors = cJSON_CreateObject();

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        for (size_t j = 0; j < COUNT_OF(sources); j++) {
            const cJSON *value = json_get(sources[j], keys[i]);
            if (cJSON_IsString(value) || cJSON_IsTrue(value)) {
                json_set(selectors, keys[i], cJSON_Duplicate(value, false));
            }
        }
    }
    return selectors;
}

/*
 * Whether the job's last result may stand for this merge's. After a hold, a failure or a merge that
 * found nothing, it would pass for a result of samples that it was not made from. The exception is
 * the one result that outlives all of its devices, since it names no package: the unnamed app's.
 */
static bool last_result_serves(const cJSON *report)
{
    const char *outcome = json_string(report, "outcome", "");
    const cJSON *build = NULL;

    if (!same(outcome, "skipped-empty")) {
        return !same(outcome, "held") && !same(outcome, "failed");
    }
    cJSON_ArrayForEach (build, json_get(report, "builds")) {
        if (json_count(build, "devices", 0) > 0) {
            return false;
        }
    }
    return !json_string(report, "package", NULL) &&
           same(json_string(report, "kind", ""), "regular");
}

static bool has_result(const cJSON *selectors)
{
    return get(&(struct client_request){.route = "/v1/result", .query = selectors});
}

/* Whether the merge found nothing, so that all there is to fetch is an older result. */
static bool is_stale(const cJSON *selectors, const cJSON *report)
{
    bool is_empty = same(json_string(report, "outcome", ""), "skipped-empty");

    return is_empty && !last_result_serves(report) && has_result(selectors);
}

static void fetch_last_result(const cJSON *selectors, const cJSON *report, const char *folder)
{
    struct client_failure absence = {0};
    const cJSON *result =
        last_result_serves(report) ? fetch_result(selectors, folder, &absence) : NULL;
    if (result) {
        say_fetched(result, folder);
    } else {
        say("The merge gave no result, so nothing is written to %s.", folder);
    }
}

/* For the answer to a glob of apps. `folder` may be NULL. */
static enum exit_status finish_apps(const cJSON *options, const cJSON *answer, const char *folder)
{
    static const struct table_column columns[] = {
        {"PACKAGE", "package", COLUMN_TEXT},
        {"OUTCOME", "outcome", COLUMN_TEXT},
        {"DEVICES", "devices", COLUMN_NUMBER},
        {"REASON", "reason", COLUMN_TEXT},
        {0},
    };
    const cJSON *reports = json_get(answer, "merges");
    struct strings packages = {0};
    const cJSON *serving = NULL; /* the selectors of one of those */
    size_t in_trouble = 0;
    const cJSON *report = NULL;

    say_table(reports, columns);
    cJSON_ArrayForEach (report, reports) {
        const char *package = json_string(report, "package", "?");
        const char *outcome = json_string(report, "outcome", "");
        say_each(format("Warning for %s: ", package), json_get(report, "warnings"));
        const cJSON *selectors = job_selectors(options, report);
        if (last_result_serves(report)) {
            list_push(&packages, package);
            serving = selectors;
        }
        in_trouble += same(outcome, "held") || same(outcome, "failed");
        in_trouble += folder && is_stale(selectors, report);
    }
    if (folder) {
        fetch_each_app(serving, &packages, folder);
    }
    output_json(answer);
    if (in_trouble) {
        complain("%zu of %s failed or were held, or left only an older result", in_trouble,
                 counted((size_t)cJSON_GetArraySize(reports), "merge"));
    }
    return in_trouble ? STATUS_FAILED : STATUS_OK;
}

static enum exit_status merge_run(const struct cli_call *call)
{
    /* Not repeatable: a second run would report a skip where the first one published. */
    struct client_request request = {
        .method = "POST", .route = "/v1/merges", .query = call->parameters, .takes_long = true};
    request.body = span_of_text(cJSON_PrintUnformatted(call->body));
    const cJSON *report = http_ask(request);
    const char *folder = json_string(call->settings, "out", NULL);

    if (json_get(report, "merges")) {
        return finish_apps(call->body, report, folder);
    }
    const cJSON *selectors = job_selectors(call->body, report);
    bool stale = folder && is_stale(selectors, report);
    say_report(report);
    if (folder) {
        fetch_last_result(selectors, report, folder);
    }
    output_json(report);
    if (stale) {
        complain("the merge is empty; `fleetprof fetch%s%s` gets the job's older result",
                 command_words(selectors), shell_option("--out", folder).text);
        return STATUS_FAILED;
    }
    if (same(json_string(report, "outcome", ""), "held")) {
        complain("the merge is held, and nothing is published");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

static void show_released(const cJSON *answer)
{
    size_t id = json_count(answer, "id", 0);
    size_t pinned = json_count(answer, "pinned_result", 0);

    if (pinned) {
        say("Released result %zu, but fetch gets the pinned one until `fleetprof unpin %zu`.", id,
            pinned);
    } else {
        say("Published result %zu.", id);
    }
    say_table(json_get(answer, "files"), result_file_columns);
}

static void show_rejected(const cJSON *answer)
{
    size_t result = json_count(answer, "result", 0);

    if (result) {
        say("Deleted the held result %zu.", result);
    } else {
        say("Ended the hold, which had no result.");
    }
    say("It was held because: %s", json_string(answer, "reason", "?"));
}

static void show_removed_jobs(const cJSON *answer)
{
    static const struct table_column columns[] = {
        {"REMOVED JOB", "job", COLUMN_TEXT},
        {"BUILD", "build", COLUMN_TEXT},
        {"KIND", "kind", COLUMN_TEXT},
        {"PACKAGE", "package", COLUMN_TEXT},
        {0},
    };

    say_table(json_get(answer, "removed"), columns);
}

static const struct cli_option results_options[] = {
    {"build", "B", OPTION_TEXT, 0, "only this build's"},
    {"package", "P", OPTION_TEXT, 0, "only this package's"},
    {"job", "NAME", OPTION_TEXT, 0, "only this job's"},
    {0},
};

static void pin_show(const cJSON *answer)
{
    say(json_flag(answer, "pinned") ? "Result %zu is pinned: fetch gets it, and retention keeps it."
                                    : "Result %zu is not pinned.",
        json_count(answer, "id", 0));
}

static const char *state_of(const cJSON *result)
{
    static const char *const states[] = {"held", "pinned", "current", "released"};

    for (size_t i = 0; i < COUNT_OF(states); i++) {
        if (json_flag(result, states[i])) {
            return states[i];
        }
    }
    return "older";
}

static void say_results(cJSON *results)
{
    static const struct table_column columns[] = {
        {"ID", "id", COLUMN_NUMBER},
        {"CREATED", "created", COLUMN_TEXT},
        {"JOB", "job", COLUMN_TEXT},
        {"BUILD", "build", COLUMN_TEXT},
        {"KIND", "kind", COLUMN_TEXT},
        {"PACKAGE", "package", COLUMN_TEXT},
        {"DEVICES", "devices", COLUMN_NUMBER},
        {"METHODS", "methods", COLUMN_NUMBER},
        {"CLASSES", "classes", COLUMN_NUMBER},
        {"STATE", "state", COLUMN_TEXT},
        {0},
    };
    cJSON *result = NULL;

    cJSON_ArrayForEach (result, results) {
        json_set(result, "state", cJSON_CreateString(state_of(result)));
    }
    say_table(results, columns);
}

static bool is_unset(const cJSON *value)
{
    return cJSON_IsNull(value) || (cJSON_IsArray(value) && !value->child);
}

static void say_detail(const cJSON *result)
{
    static const struct table_column jar_columns[] = {
        {"JAR", "name", COLUMN_TEXT},
        {"ROLE", "role", COLUMN_TEXT},
        {"CHECKSUMS", "checksums", COLUMN_LIST},
        {0},
    };
    cJSON *rows = cJSON_CreateArray();
    const cJSON *member = NULL;

    cJSON_AddItemToArray(rows, cJSON_Duplicate(result, true));
    say_results(rows);
    say("Reason: %s", json_show(json_get(result, "reason")));
    say_each("Warning: ", json_get(result, "warnings"));
    say_section(json_get(result, "files"), result_file_columns);
    say_section(json_get(result, "jars"), jar_columns);
    say_blank_line();
    say("Options:");
    cJSON_ArrayForEach (member, json_get(result, "options")) {
        if (!is_unset(member)) {
            say("  %-32s %s", member->string, json_show(member));
        }
    }
    /* A publish token gets no names. */
    if (json_count(result, "total", 0) == 0) {
        return;
    }
    say_blank_line();
    say("Devices:");
    say_each("  ", json_get(result, "device_names"));
    say_paging(result, "device_names");
}

static enum exit_status results_run(const struct cli_call *call)
{
    if (call->operands.count > 0) {
        command_allow_only(call, "an ID", (const char *[]){"id", "limit", "offset", NULL});
        say_detail(command_list(call, "/v1/results/detail"));
        return STATUS_OK;
    }
    const cJSON *answer = command_list(call, "/v1/results");
    if (json_count(answer, "total", 0) == 0) {
        say("There are no such results; 'fleetprof merge' makes one.");
    }
    say_results(json_get(answer, "results"));
    say_paging(answer, "results");
    return STATUS_OK;
}

const struct cli_command merge_commands[] = {
    {
        .name = "merge",
        .summary = "Merge a build's profiles, and publish the result",
        .details =
            "It waits for the outcome, and prints it. T is a whole percentage, and P may have up "
            "to four decimals. A rule file, denylist or baseline is a path, or stored:NAME.",
        .examples = {"--build B --boot-image-merge --special-package-share android:50 --out result",
                     "--from-job nightly --build B --method-threshold 5 --job trial",
                     "--build B --package '*' --dm --out apps"},
        .options = merge_own_options,
        .takes = TAKES_MERGE,
        .run = merge_run,
    },
    {
        .name = "fetch",
        .summary = "Download a job's last result",
        .examples = {"--build B --boot-image-merge --job nightly --out result",
                     "--build B --package '*' --job nightly --out apps"},
        .options = fetch_options,
        .takes = TAKES_JOB,
        .run = fetch_run,
    },
    {
        .name = "release",
        .summary = "Publish a result that a gate held",
        .examples = {"--build B --boot-image-merge --job nightly"},
        .takes = TAKES_JOB,
        .method = "POST",
        .route = "/v1/result/release",
        .show = show_released,
    },
    {
        .name = "reject",
        .summary = "Turn down a result that a gate held",
        .details = "It deletes the held result. If there is none, it ends a hold that made no "
                   "result.",
        .examples = {"--build B --boot-image-merge --job nightly"},
        .takes = TAKES_JOB,
        .method = "POST",
        .route = "/v1/result/reject",
        .show = show_rejected,
    },
    {
        .name = "job remove",
        .summary = "Delete a job and its results",
        .details = "The build and the package may be globs. A job with a pinned result is refused.",
        .examples = {"--build B --boot-image-merge --job trial",
                     "--build '*' --package '*' --job apps"},
        .takes = TAKES_JOB,
        .method = "DELETE",
        .route = "/v1/jobs",
        .show = show_removed_jobs,
    },
    {
        .name = "results",
        .operands = "[ID]",
        .operand_key = "id",
        .summary = "List the results, or say what made one",
        .details = "With an ID, it lists that result's options, jars and devices.",
        .examples = {"--build B", "7"},
        .options = results_options,
        .paged = true,
        .run = results_run,
    },
    {
        .name = "pin",
        .operands = "ID",
        .operand_key = "id",
        .summary = "Make a result its job's current one, and keep it",
        .details = "Retention does not remove a pinned result.",
        .examples = {"7"},
        .method = "POST",
        .route = "/v1/results/pin",
        .show = pin_show,
    },
    {
        .name = "unpin",
        .operands = "ID",
        .operand_key = "id",
        .summary = "Let the newest result be current again",
        .examples = {"7"},
        .method = "DELETE",
        .route = "/v1/results/pin",
        .show = pin_show,
    },
    {0},
};
