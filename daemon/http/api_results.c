/* Runs merges, and serves their results. */
#include <inttypes.h>

#include "base/nearest.h"
#include "http/asking.h"
#include "http/handlers.h"
#include "merge/other_streams.h"
#include "merge/recipe.h"

bool api_merge(struct call *call, struct error *error)
{
    cJSON *options;

    if (!json_parse(buffer_span(&call->body), &options, error)) {
        return error_wrap(error, "the merge's options");
    }
    call->content_type = "application/json";
    bool ok = jobs_merge(call->services->jobs, options, call->caller.actor, &call->answer, error);
    cJSON_Delete(options);
    return ok;
}

static struct job_key key_of(const struct query *query)
{
    const char *job = query_text(query, "job");
    const char *package = query_text(query, "package");
    const struct recipe *recipe =
        recipe_for(query_switch(query, "boot_image_merge"), query_text(query, "format"));

    return (struct job_key){
        .name = job ? job : "manual",
        .build = query_text(query, "build"),
        .kind = recipe->kind->name,
        .package = package ? package : "",
    };
}

static const char *show_key(struct call *call, const struct job_key *key)
{
    return arena_printf(&call->arena, "%s job %s of build %s%s%s", key->kind, key->name, key->build,
                        *key->package ? " and package " : "", key->package);
}

static bool explain_absence(struct call *call, const struct job_key *key, bool held,
                            struct error *error)
{
    struct result_filter filter = {.key = {"", key->build, "", ""}};
    const char *shown = show_key(call, key);
    struct listed_results results;
    struct nearest nearest;
    const char *advice;

    if (!advise_on_other_streams(call->tx, key, call_min_package_devices(call), &call->arena,
                                 &advice, error)) {
        return false;
    }
    if (!(shown || error_no_memory(error)) ||
        !store_page_results(call->tx, &filter, &(struct page){.limit = MAX_PAGE_ROWS}, &call->arena,
                            &results, error)) {
        return false;
    }
    nearest_init(&nearest, key->name);
    for (size_t i = 0; i < results.count; i++) {
        const struct job_key *other = &results.at[i].key;
        if (results.at[i].held != held) {
            continue;
        }
        if (strcmp(other->name, key->name) == 0) {
            return error_set(error, ERROR_NOT_FOUND,
                             "the %s has no %sresult; check --boot-image-merge, --package and "
                             "--format against `fleetprof results`%s%s",
                             shown, held ? "held " : "", *advice ? "." : "", advice);
        }
        nearest_offer(&nearest, other->name);
    }
    if (*advice && nearest.count == 0) {
        return error_set(error, ERROR_NOT_FOUND, "the %s has no %sresult.%s", shown,
                         held ? "held " : "", advice);
    }
    error_format(error, ERROR_NOT_FOUND, "the %s has no %sresult", shown, held ? "held " : "");
    return nearest_suggest(&nearest, error);
}

static bool find_result(struct call *call, const struct job_key *key, bool held,
                        struct result_row *result, struct error *error)
{
    int64_t build;

    if (!store_find_build(call->tx, key->build, &build, error) ||
        !(held ? store_find_result(call->tx, key, true, &call->arena, result, error)
               : store_find_current_result(call->tx, key, &call->arena, result, error))) {
        return false;
    }
    return result->id != 0 || explain_absence(call, key, held, error);
}

static bool describe(struct call *call, const struct result_row *result, struct error *error)
{
    json_integer(call->json, "id", result->id);
    json_time(call->json, "created", result->created);
    json_bool(call->json, "held", result->held);
    json_bool(call->json, "pinned", result->pinned);
    return describe_result_files(call, result->id, error);
}

bool api_result(struct call *call, struct error *error)
{
    struct job_key key = key_of(&call->query);
    struct result_row result;
    char tag[64];

    if (!find_result(call, &key, query_switch(&call->query, "held"), &result, error)) {
        return false;
    }
    /* With the time, since a restored database gives its ids out again. */
    snprintf(tag, sizeof tag, "%" PRId64 "-%" PRId64 "%s%s", result.id, result.created,
             result.held ? "-held" : "", result.pinned ? "-pinned" : "");
    return call_set_etag(call, tag, error) && describe(call, &result, error);
}

bool api_release(struct call *call, struct error *error)
{
    struct job_key key = key_of(&call->query);
    struct result_row result;

    if (!find_result(call, &key, true, &result, error) ||
        !store_release_result(call->tx, result.id, error)) {
        return false;
    }
    result.held = false;
    return call_audit(call, "release", show_key(call, &key), error) &&
           describe(call, &result, error);
}

bool api_result_file(struct call *call, struct error *error)
{
    int64_t id = query_number(&call->query, "id", 0);
    const char *name = query_text(&call->query, "name");
    struct result_file_rows files;
    struct nearest nearest;

    if (!store_list_result_files(call->tx, id, &call->arena, &files, error)) {
        return false;
    }
    nearest_init(&nearest, name);
    for (size_t i = 0; i < files.count; i++) {
        nearest_offer(&nearest, files.at[i].name);
        if (strcmp(files.at[i].name, name) == 0) {
            call->content_type = "application/octet-stream";
            return call_set_etag(call, files.at[i].sha256, error) &&
                   (call->not_modified ||
                    store_read_result_file(call->tx, id, name, &call->answer, error));
        }
    }
    if (files.count == 0) {
        return error_set(error, ERROR_NOT_FOUND, "there is no result %" PRId64, id);
    }
    error_format(error, ERROR_NOT_FOUND, "result %" PRId64 " has no file \"%.255s\"", id, name);
    return nearest_suggest(&nearest, error);
}
