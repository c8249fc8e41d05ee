#include "fetch.h"

#include "apps.h"
#include "files.h"
#include "http.h"
#include "json.h"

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
