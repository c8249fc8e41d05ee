/* Runs merges. Serves, lists, releases, rejects and pins their results, and removes jobs. */
#include <inttypes.h>

#include "base/nearest.h"
#include "base/pattern.h"
#include "http/route.h"
#include "merge/result_snapshot.h"
#include "store/contents.h"

static bool is_publisher(const struct api_call *call)
{
    return call->caller.role == ACCESS_PUBLISH;
}

static bool api_merge(struct api_call *call, struct error *error)
{
    const struct requester requester = {call->caller.actor, is_publisher(call),
                                        query_number(&call->query, "result", 0)};
    cJSON *options;

    if (!call_check_result(call, "result", error)) {
        return false;
    }
    if (!json_parse(buffer_span(&call->body), &options, error)) {
        return error_wrap(error, "the merge's options");
    }
    bool ok = jobs_merge(call->services->jobs, options, requester, &call->answer, error);
    cJSON_Delete(options);
    return ok;
}

static struct job_key key_of(const struct query_string *query)
{
    const char *job = query_text(query, "job");
    const char *package = query_text(query, "package");
    const struct stream_kind *kind =
        stream_kind_for(query_switch(query, "boot_image_merge"), query_text(query, "format"));

    return (struct job_key){
        .name = job ? job : "manual",
        .build = query_text(query, "build"),
        .kind = kind->name,
        .package = package ? package : "",
    };
}

static const char *show_key(struct api_call *call, const struct job_key *key)
{
    return arena_printf(&call->arena, "%s job %s of build %s%s%s", key->kind, key->name, key->build,
                        *key->package ? " and package " : "", key->package);
}

/* Always fails, with the best advice that it can find. */
static bool explain_absence(struct api_call *call, const struct job_key *key, bool held,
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
    if (!shown) {
        return error_no_memory(error);
    }
    if (!store_page_results(call->tx, &filter, &(struct page){.limit = MAX_PAGE_ROWS}, &call->arena,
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

static bool find_result(struct api_call *call, const struct job_key *key, bool held,
                        struct result_row *result, struct error *error)
{
    int64_t build;

    if (!store_find_build(call->tx, key->build, &build, error)) {
        return false;
    }
    bool ok = held ? store_find_result(call->tx, key, true, &call->arena, result, error)
                   : store_find_current_result(call->tx, key, &call->arena, result, error);
    if (!ok) {
        return false;
    }
    if (result->id == 0) {
        return explain_absence(call, key, held, error);
    }
    return true;
}

static bool is_censored(const struct api_call *call, const char *file)
{
    return is_publisher(call) && strcmp(file, REPORT_FILE) == 0;
}

/* Fills the empty buffer with the file as this caller may see it. */
static bool read_result_file(struct api_call *call, int64_t result, const char *name,
                             struct buffer *content, struct error *error)
{
    if (!store_read_result_file(call->tx, result, name, content, error)) {
        return false;
    }
    return is_censored(call, name) ? report_withhold_devices(content, error) : true;
}

static bool measure_again(struct api_call *call, int64_t result, struct result_file_row *file,
                          struct error *error)
{
    struct buffer content = {0};
    bool ok = read_result_file(call, result, file->name, &content, error);

    if (ok) {
        struct digest digest = digest_of(buffer_span(&content));
        file->size = (int64_t)content.size;
        file->sha256 = arena_text(&call->arena, digest.hex);
        ok = file->sha256 ? true : error_no_memory(error);
    }
    buffer_fini(&content);
    return ok;
}

/* The sizes and digests are of what read_result_file() gives. */
static bool list_result_files(struct api_call *call, int64_t result, struct result_file_rows *files,
                              struct error *error)
{
    if (!store_list_result_files(call->tx, result, &call->arena, files, error)) {
        return false;
    }
    for (size_t i = 0; i < files->count; i++) {
        struct result_file_row *file = &files->at[i];
        if (is_censored(call, file->name) && !measure_again(call, result, file, error)) {
            return false;
        }
    }
    return true;
}

static bool describe_result_files(struct api_call *call, int64_t result, struct error *error)
{
    struct result_file_rows files;

    if (!list_result_files(call, result, &files, error)) {
        return false;
    }
    cJSON *list = json_array(call->json, "files");
    for (size_t i = 0; i < files.count; i++) {
        const struct result_file_row *file = &files.at[i];
        cJSON *entry = json_object(list, NULL);
        json_text(entry, "name", file->name);
        json_integer(entry, "size", file->size);
        json_text(entry, "sha256", file->sha256);
        if (file->methods >= 0) {
            json_integer(entry, "methods", file->methods);
        }
        if (file->classes >= 0) {
            json_integer(entry, "classes", file->classes);
        }
    }
    return true;
}

static bool describe_with_files(struct api_call *call, const struct result_row *result,
                                struct error *error)
{
    json_integer(call->json, "id", result->id);
    json_time(call->json, "created", result->created);
    json_bool(call->json, "held", result->held);
    json_bool(call->json, "pinned", result->pinned);
    return describe_result_files(call, result->id, error);
}

static bool api_result(struct api_call *call, struct error *error)
{
    struct job_key key = key_of(&call->query);
    struct result_row result;
    char tag[64];

    if (!find_result(call, &key, query_switch(&call->query, "held"), &result, error)) {
        return false;
    }
    /* The tag includes the time, since a restored database gives its ids out again. */
    snprintf(tag, sizeof tag, "%" PRId64 "-%" PRId64 "%s%s", result.id, result.created,
             result.held ? "-held" : "", result.pinned ? "-pinned" : "");
    if (!call_set_etag(call, tag, error)) {
        return false;
    }
    return describe_with_files(call, &result, error);
}

/* The audit trail is never deleted, so it must not learn a package's name. */
static bool audit_job(struct api_call *call, const char *action, struct job_key key,
                      struct error *error)
{
    key.package = "";
    return call_audit(call, action, show_key(call, &key), error);
}

/* A later merge may have replaced the held result that an admin has looked at. */
static bool check_reviewed(const struct api_call *call, int64_t held, struct error *error)
{
    long long reviewed = query_number(&call->query, "id", held);

    if (reviewed == held) {
        return true;
    }
    if (!held) {
        return error_set(error, ERROR_CONFLICT, "result %lld is no longer held", reviewed);
    }
    return error_set(error, ERROR_CONFLICT, "result %lld is now the held one; review that instead",
                     (long long)held);
}

static bool api_release(struct api_call *call, struct error *error)
{
    struct job_key key = key_of(&call->query);
    struct result_row result;
    struct result_row current;

    if (!find_result(call, &key, true, &result, error)) {
        return false;
    }
    if (!check_reviewed(call, result.id, error)) {
        return false;
    }
    if (!store_release_result(call->tx, result.id, error)) {
        return false;
    }
    if (!store_find_current_result(call->tx, &key, &call->arena, &current, error)) {
        return false;
    }
    if (current.pinned) {
        json_integer(call->json, "pinned_result", current.id);
    }
    result.held = false;
    if (!audit_job(call, "release", key, error)) {
        return false;
    }
    return describe_with_files(call, &result, error);
}

/* Frees what deleted results leave behind. The upkeep takes what is more than one slice. */
static bool purge_contents(struct api_call *call, struct error *error)
{
    bool more;
    return store_purge_contents(call->tx, &more, error);
}

static bool api_reject(struct api_call *call, struct error *error)
{
    struct job_key key = key_of(&call->query);
    struct job_row job;

    if (!store_find_job(call->tx, &key, &call->arena, &job, error)) {
        return false;
    }
    if (!job.id || !job_is_held(&job)) {
        return explain_absence(call, &key, true, error);
    }
    int64_t result = *job.result_hold ? job.newest_result : 0;
    if (!check_reviewed(call, result, error)) {
        return false;
    }
    if (!store_reject_hold(call->tx, &job, error)) {
        return false;
    }
    if (!purge_contents(call, error)) {
        return false;
    }
    json_id(call->json, "result", result);
    json_text(call->json, "reason", *job.result_hold ? job.result_hold : job.bare_hold);
    return audit_job(call, "reject", key, error);
}

/* The key's build and package may be globs. A name stands for itself alone if a job has it. */
static bool select_jobs(struct api_call *call, const struct job_key *key, struct job_rows *jobs,
                        struct error *error)
{
    struct job_row *exact = arena_array(&call->arena, 1, sizeof *exact);
    size_t kept = 0;

    if (!exact) {
        return error_no_memory(error);
    }
    if (!store_find_job(call->tx, key, &call->arena, exact, error)) {
        return false;
    }
    if (exact->id) {
        *jobs = (struct job_rows){exact, 1};
        return true;
    }
    if (!store_list_jobs(call->tx, &call->arena, jobs, error)) {
        return false;
    }
    for (size_t i = 0; i < jobs->count; i++) {
        const struct job_key *other = &jobs->at[i].key;
        bool is_of_job = strcmp(other->name, key->name) == 0 && strcmp(other->kind, key->kind) == 0;
        bool fits = pattern_matches(key->build, other->build) &&
                    pattern_matches(key->package, other->package);
        if (is_of_job && fits) {
            jobs->at[kept++] = jobs->at[i];
        }
    }
    jobs->count = kept;
    return true;
}

static bool api_remove_job(struct api_call *call, struct error *error)
{
    struct job_key key = key_of(&call->query);
    const char *shown = show_key(call, &key);
    cJSON *list = json_array(call->json, "removed");
    struct job_rows jobs;

    if (!shown) {
        return error_no_memory(error);
    }
    if (!select_jobs(call, &key, &jobs, error)) {
        return false;
    }
    if (jobs.count == 0) {
        return error_set(error, ERROR_NOT_FOUND,
                         "there is no %s; check --boot-image-merge, --package and --format against "
                         "`fleetprof jobs`",
                         shown);
    }
    for (size_t i = 0; i < jobs.count; i++) {
        if (!store_remove_job(call->tx, jobs.at[i].id, error)) {
            return false;
        }
        if (!audit_job(call, "job remove", jobs.at[i].key, error)) {
            return false;
        }
        describe_job_key(&jobs.at[i].key, json_object(list, NULL));
    }
    return purge_contents(call, error);
}

static bool api_result_file(struct api_call *call, struct error *error)
{
    int64_t id = query_number(&call->query, "id", 0);
    const char *name = query_text(&call->query, "name");
    struct result_file_rows files;
    struct nearest nearest;

    if (!list_result_files(call, id, &files, error)) {
        return false;
    }
    nearest_init(&nearest, name);
    for (size_t i = 0; i < files.count; i++) {
        nearest_offer(&nearest, files.at[i].name);
        if (strcmp(files.at[i].name, name) == 0) {
            if (!call_set_etag(call, files.at[i].sha256, error)) {
                return false;
            }
            if (call->not_modified) {
                return true;
            }
            return read_result_file(call, id, name, &call->answer, error);
        }
    }
    if (files.count == 0) {
        return error_set(error, ERROR_NOT_FOUND, "there is no result %" PRId64, id);
    }
    error_format(error, ERROR_NOT_FOUND, "result %" PRId64 " has no file \"%.255s\"", id, name);
    return nearest_suggest(&nearest, error);
}

static void move_member(cJSON *from, const char *key, cJSON *to)
{
    cJSON *member = cJSON_DetachItemFromObjectCaseSensitive(from, key);
    json_add(to, key, member ? member : cJSON_CreateNull());
}

/* A job goes by one package, so only the options say which others a result has merged. */
static bool describe_other_packages(struct api_call *call, const struct listed_result *result,
                                    cJSON *entry, struct error *error)
{
    const struct stream_kind *kind = stream_kind_find(result->key.kind);
    struct result_file_rows files;
    cJSON *options = NULL;

    if (!kind || !fields_find(kind->option_fields, "also_package")) {
        return true;
    }
    if (!result_snapshot_load_setting(call->tx, result->id, &call->arena, &options, &files,
                                      error)) {
        return false;
    }
    move_member(options, "also_package", entry);
    cJSON_Delete(options);
    return true;
}

static bool describe_result(struct api_call *call, const struct listed_result *result, cJSON *entry,
                            struct error *error)
{
    json_integer(entry, "id", result->id);
    json_time(entry, "created", result->created);
    describe_job_key(&result->key, entry);
    json_bool(entry, "held", result->held);
    json_bool(entry, "released", result->released);
    json_bool(entry, "pinned", result->pinned);
    json_bool(entry, "current", result->id == result->current_result);
    json_id(entry, "current_result", result->current_result);
    json_integer(entry, "devices", result->devices);
    json_text(entry, "file", result->main_file);
    json_integer(entry, "methods", result->methods);
    json_integer(entry, "classes", result->classes);
    return describe_other_packages(call, result, entry, error);
}

static bool api_list_results(struct api_call *call, struct error *error)
{
    struct result_filter filter = {
        .key = {call_filter(call, "job"), call_filter(call, "build"), "",
                call_filter(call, "package")},
    };
    struct page page = call_page(call);
    struct listed_results results;
    cJSON *list = json_array(call->json, "results");

    if (!call_check_build(call, error)) {
        return false;
    }
    if (!store_page_results(call->tx, &filter, &page, &call->arena, &results, error)) {
        return false;
    }
    for (size_t i = 0; i < results.count; i++) {
        if (!describe_result(call, &results.at[i], json_object(list, NULL), error)) {
            return false;
        }
    }
    page_describe(&page, call->json);
    return true;
}

static bool quote_report(struct api_call *call, int64_t result, struct error *error)
{
    struct buffer text = {0};
    cJSON *report = NULL;
    bool ok = read_result_file(call, result, REPORT_FILE, &text, error);

    if (ok) {
        ok = json_parse_trusted(buffer_span(&text), &report, error);
    }
    move_member(report, "reason", call->json);
    move_member(report, "gate_file", call->json);
    move_member(report, "options", call->json);
    move_member(report, "warnings", call->json);
    move_member(cJSON_GetArrayItem(cJSON_GetObjectItem(report, "builds"), 0), "jars", call->json);
    cJSON_Delete(report);
    buffer_fini(&text);
    return ok;
}

/* A device that has been removed has no name any more, and is left out. */
static bool name_devices(struct api_call *call, const struct ids *devices, struct arena *arena,
                         struct error *error)
{
    struct page page = call_page(call);
    struct strings names = {.at = arena_array(arena, devices->count, sizeof *names.at)};

    if (!names.at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < devices->count; i++) {
        const char *name;
        if (!store_name_device(call->tx, devices->at[i], arena, &name, error)) {
            return false;
        }
        if (name) {
            names.at[names.count++] = name;
        }
    }
    vec_sort(&names, strings_compare);
    cJSON *list = json_array(call->json, "device_names");
    for (size_t i = 0; i < names.count; i++) {
        if (page_takes(&page)) {
            json_text(list, NULL, names.at[i]);
        }
    }
    page_describe(&page, call->json);
    return true;
}

static bool list_voters(struct api_call *call, int64_t result, struct error *error)
{
    /* A fleet's names are many, so they do not go into the call's arena, which lasts longer. */
    struct arena arena = {0};
    struct snapshot_row snapshot;
    struct ids voters = {0};
    bool ok = store_read_snapshot_voters(call->tx, result, &arena, &snapshot, error);

    if (ok) {
        ok = result_snapshot_read_voters(&snapshot, &voters, error);
    }
    if (ok) {
        ok = name_devices(call, &voters, &arena, error);
    }
    vec_free(&voters);
    arena_fini(&arena);
    return ok;
}

static bool find_result_by_id(struct api_call *call, struct listed_result *result,
                              struct error *error)
{
    return store_get_result(call->tx, query_number(&call->query, "id", 0), &call->arena, result,
                            error);
}

static bool api_result_detail(struct api_call *call, struct error *error)
{
    struct listed_result result;

    if (!find_result_by_id(call, &result, error)) {
        return false;
    }
    if (!describe_result(call, &result, call->json, error)) {
        return false;
    }
    if (!describe_result_files(call, result.id, error)) {
        return false;
    }
    if (!quote_report(call, result.id, error)) {
        return false;
    }
    if (is_publisher(call)) {
        return name_devices(call, &(struct ids){0}, &call->arena, error);
    }
    return list_voters(call, result.id, error);
}

static bool set_pin(struct api_call *call, bool pinned, struct error *error)
{
    struct listed_result result;

    if (!find_result_by_id(call, &result, error)) {
        return false;
    }
    if (result.held) {
        const char *options = call_job_options(call, &result.key);
        if (!options) {
            return error_no_memory(error);
        }
        return error_set(error, ERROR_CONFLICT,
                         "result %lld is held at a gate; `fleetprof release%s` publishes it",
                         (long long)result.id, options);
    }
    json_integer(call->json, "id", result.id);
    json_bool(call->json, "pinned", pinned);
    if (!store_pin_result(call->tx, result.id, pinned, error)) {
        return false;
    }
    return call_audit(call, pinned ? "pin" : "unpin",
                      arena_printf(&call->arena, "result %lld of build %s", (long long)result.id,
                                   result.key.build),
                      error);
}

static bool api_pin(struct api_call *call, struct error *error)
{
    return set_pin(call, true, error);
}

static bool api_unpin(struct api_call *call, struct error *error)
{
    return set_pin(call, false, error);
}

/* clang-format off */
#define NAMES_JOB NEEDS(NAME, "build"), TAKES(NAME, "package"), TAKES(SWITCH, "boot_image_merge"), \
                  TAKES(NAME, "format"), TAKES(NAME, "job")

const struct api_route results_routes[] = {
    {"POST", "/v1/merges", ACCESS_PUBLISH, RUN_MERGE, .handler = api_merge, .body = BODY_REQUEST,
     .content_type = "application/json", .parameters = {TAKES(NUMBER, "result")}},
    {"GET", "/v1/result", ACCESS_READ_OR_PUBLISH, RUN_READ, .handler = api_result,
     .parameters = {NAMES_JOB, TAKES(SWITCH, "held")}},
    {"GET", "/v1/result/file", ACCESS_READ_OR_PUBLISH, RUN_READ, .handler = api_result_file,
     .content_type = "application/octet-stream",
     .parameters = {NEEDS(NUMBER, "id"), NEEDS(TEXT, "name")}},
    {"POST", "/v1/result/release", ACCESS_ADMIN, RUN_WRITE, .handler = api_release,
     .parameters = {NAMES_JOB, TAKES(SWITCH, "held"), TAKES(NUMBER, "id")}},
    {"POST", "/v1/result/reject", ACCESS_ADMIN, RUN_WRITE, .handler = api_reject,
     .parameters = {NAMES_JOB, TAKES(NUMBER, "id")}},
    {"DELETE", "/v1/jobs", ACCESS_ADMIN, RUN_WRITE, .handler = api_remove_job,
     .parameters = {NAMES_JOB}},
    {"GET", "/v1/results", ACCESS_READ_OR_PUBLISH, RUN_READ, .handler = api_list_results,
     .parameters = {TAKES(NAME, "build"), TAKES(NAME, "package"), TAKES(NAME, "job"), PAGED}},
    {"GET", "/v1/results/detail", ACCESS_READ_OR_PUBLISH, RUN_READ, .handler = api_result_detail,
     .parameters = {NEEDS(NUMBER, "id"), PAGED}},
    {"POST", "/v1/results/pin", ACCESS_ADMIN, RUN_WRITE, .handler = api_pin,
     .parameters = {NEEDS(NUMBER, "id")}},
    {"DELETE", "/v1/results/pin", ACCESS_ADMIN, RUN_WRITE, .handler = api_unpin,
     .parameters = {NEEDS(NUMBER, "id")}},
    {0},
};
/* clang-format on */
