#include "apps.h"

#include "fetch.h"
#include "files.h"
#include "http.h"
#include "json.h"

#include <fnmatch.h>
#include <string.h>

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
