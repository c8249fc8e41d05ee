/* Lists results, says what made one, and pins it. */
#include "http/asking.h"
#include "http/handlers.h"
#include "merge/result_snapshot.h"

static void describe_result(const struct listed_result *result, cJSON *entry)
{
    json_integer(entry, "id", result->id);
    json_time(entry, "created", result->created);
    describe_job_key(&result->key, entry);
    json_bool(entry, "held", result->held);
    json_bool(entry, "pinned", result->pinned);
    json_bool(entry, "current", result->current);
    json_integer(entry, "devices", result->devices);
    json_text(entry, "file", result->main_file);
    json_integer(entry, "methods", result->methods);
    json_integer(entry, "classes", result->classes);
}

bool api_list_results(struct call *call, struct error *error)
{
    struct result_filter filter = {
        .key = {call_filter(call, "job"), call_filter(call, "build"), "",
                call_filter(call, "package")},
    };
    struct page page = call_page(call);
    struct listed_results results;
    cJSON *list = json_array(call->json, "results");

    bool ok = call_check_build(call, error) &&
              store_page_results(call->tx, &filter, &page, &call->arena, &results, error);
    for (size_t i = 0; ok && i < results.count; i++) {
        describe_result(&results.at[i], json_object(list, NULL));
    }
    page_describe(&page, call->json);
    return ok;
}

static void move_member(cJSON *from, const char *key, cJSON *to)
{
    cJSON *member = cJSON_DetachItemFromObjectCaseSensitive(from, key);
    json_add(to, key, member ? member : cJSON_CreateNull());
}

static bool quote_report(struct call *call, int64_t result, struct error *error)
{
    struct buffer text = {0};
    cJSON *report = NULL;
    bool ok = store_read_result_file(call->tx, result, "report.json", &text, error) &&
              json_parse(buffer_span(&text), &report, error);

    move_member(report, "reason", call->json);
    move_member(report, "options", call->json);
    move_member(report, "warnings", call->json);
    move_member(cJSON_GetArrayItem(cJSON_GetObjectItem(report, "builds"), 0), "jars", call->json);
    cJSON_Delete(report);
    buffer_fini(&text);
    return ok;
}

/* A device that has been removed is no longer among them. */
static bool list_voters(struct call *call, int64_t result, struct error *error)
{
    struct page page = call_page(call);
    struct arena arena = {0};
    struct snapshot_row snapshot;
    struct ids voters = {0};
    struct strings names = {0};
    bool ok = store_read_snapshot(call->tx, result, &arena, &snapshot, error) &&
              result_snapshot_read_voters(&snapshot, &voters, error);

    for (size_t i = 0; ok && i < voters.count; i++) {
        const char *name;
        ok = store_name_device(call->tx, voters.at[i], &arena, &name, error) &&
             (!name || vec_push(&names, name) || error_no_memory(error));
    }
    vec_sort(&names, strings_compare);
    cJSON *list = json_array(call->json, "device_names");
    for (size_t i = 0; i < names.count; i++) {
        if (page_takes(&page)) {
            json_text(list, NULL, names.at[i]);
        }
    }
    page_describe(&page, call->json);
    vec_free(&names);
    vec_free(&voters);
    arena_fini(&arena);
    return ok;
}

static bool find_result(struct call *call, struct listed_result *result, struct error *error)
{
    return store_get_result(call->tx, query_number(&call->query, "id", 0), &call->arena, result,
                            error);
}

bool api_result_detail(struct call *call, struct error *error)
{
    struct listed_result result;

    if (!find_result(call, &result, error)) {
        return false;
    }
    describe_result(&result, call->json);
    return describe_result_files(call, result.id, error) && quote_report(call, result.id, error) &&
           list_voters(call, result.id, error);
}

static bool set_pin(struct call *call, bool pinned, struct error *error)
{
    struct listed_result result;

    if (!find_result(call, &result, error)) {
        return false;
    }
    if (result.held) {
        return error_set(error, ERROR_CONFLICT,
                         "result %lld is held at a gate; `fleetprof release` publishes it",
                         (long long)result.id);
    }
    json_integer(call->json, "id", result.id);
    json_bool(call->json, "pinned", pinned);
    return store_pin_result(call->tx, result.id, pinned, error) &&
           call_audit(call, pinned ? "pin" : "unpin",
                      arena_printf(&call->arena, "result %lld of build %s", (long long)result.id,
                                   result.key.build),
                      error);
}

bool api_pin(struct call *call, struct error *error)
{
    return set_pin(call, true, error);
}

bool api_unpin(struct call *call, struct error *error)
{
    return set_pin(call, false, error);
}
