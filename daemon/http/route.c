/* Lists the tables of routes and finds a request's row. The rest is what the handlers share. */
#include "http/route.h"

#include "base/shell.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

extern const struct api_route admin_routes[], agents_routes[], attention_routes[], builds_routes[],
    devices_routes[], metrics_routes[], questions_routes[], results_routes[], status_routes[],
    top_routes[], web_routes[];

/* Every upload is looked up here, so its table comes first. */
const struct api_route *const route_tables[] = {
    devices_routes,   metrics_routes, agents_routes, admin_routes, attention_routes, builds_routes,
    questions_routes, results_routes, status_routes, top_routes,   web_routes,       NULL,
};

static bool path_fits(const char *pattern, const char *path)
{
    size_t fixed = strcspn(pattern, "*");
    return strncmp(pattern, path, fixed) == 0 && (pattern[fixed] == '*' || path[fixed] == '\0');
}

bool route_find(struct api_call *call, const char *method, const char *path, const char **allowed,
                struct error *error)
{
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    const char *others = "";

    for (const struct api_route *const *table = route_tables; *table; table++) {
        for (const struct api_route *row = *table; row->method; row++) {
            if (!path_fits(row->path, path)) {
                continue;
            }
            if (strcmp(row->method, wanted) == 0) {
                call->route = row;
                call->path_rest = arena_text(&call->arena, path + strcspn(row->path, "*"));
                if (!call->path_rest) {
                    return error_no_memory(error);
                }
                return true;
            }
            others = arena_printf(&call->arena, "%s%s%s", others, *others ? ", " : "", row->method);
            if (!others) {
                return error_no_memory(error);
            }
        }
    }
    if (!*others) {
        return error_set(error, ERROR_NOT_FOUND, "there is no route %.100s", path);
    }
    *allowed = others;
    return error_set(error, ERROR_WRONG_METHOD, "%.100s takes %s", path, others);
}

bool call_set_etag(struct api_call *call, const char *tag, struct error *error)
{
    const char *known = call->if_none_match;

    call->etag = arena_printf(&call->arena, "\"%s\"", tag);
    if (!call->etag) {
        return error_no_memory(error);
    }
    /* With its quotes, a tag cannot be part of another in the list. */
    call->not_modified = known && (strcmp(known, "*") == 0 || strstr(known, call->etag));
    return true;
}

bool call_audit(struct api_call *call, const char *action, const char *subject, struct error *error)
{
    assert(call->route->run == RUN_WRITE);
    if (!subject) {
        return error_no_memory(error);
    }
    return store_audit(call->tx, call->caller.actor, action, subject, error);
}

static bool open_spool(struct api_call *call, FILE **file, struct error *error)
{
    char *path = arena_printf(&call->arena, "%s/spool-XXXXXX", call->config->data_dir);
    if (!path) {
        return error_no_memory(error);
    }
    int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor < 0) {
        return error_system(error, path);
    }
    unlink(path);
    *file = fdopen(descriptor, "w+");
    if (!*file) {
        close(descriptor);
        return error_no_memory(error);
    }
    return true;
}

bool call_spool(struct api_call *call, FILE **file, struct span bytes, struct error *error)
{
    if (!*file && !open_spool(call, file, error)) {
        return false;
    }
    if (bytes.size == 0) {
        return true;
    }
    if (fwrite(bytes.data, bytes.size, 1, *file) != 1 || fflush(*file) != 0) {
        return error_system(error, "spooling the body");
    }
    return true;
}

bool call_spool_answer(void *context, struct error *error)
{
    struct api_call *call = context;
    struct span bytes = buffer_span(&call->answer);

    call->answer.size = 0;
    call->spooled_bytes += (int64_t)bytes.size;
    if (!buffer_check(&call->answer, error)) {
        return false;
    }
    if (!vitals_check_disk(call->vitals, &call->config->limits, call->spooled_bytes, error)) {
        return false;
    }
    return call_spool(call, &call->spooled, bytes, error);
}

struct page call_page(const struct api_call *call)
{
    return (struct page){.offset = query_number(&call->query, "offset", 0),
                         .limit = query_number(&call->query, "limit", DEFAULT_PAGE_ROWS)};
}

const char *call_filter(const struct api_call *call, const char *name)
{
    const char *text = query_text(&call->query, name);
    return text ? text : "";
}

bool call_check_result(const struct api_call *call, const char *name, struct error *error)
{
    if (query_number(&call->query, name, 1) == 0) {
        return error_set(error, ERROR_NOT_FOUND, "there is no result 0");
    }
    return true;
}

bool call_check_build(struct api_call *call, struct error *error)
{
    const char *name = query_text(&call->query, "build");
    int64_t build;

    if (!name) {
        return true;
    }
    return store_find_build(call->tx, name, &build, error);
}

int64_t call_min_package_devices(const struct api_call *call)
{
    return call->caller.role == ACCESS_ADMIN ? 0 : call->config->jobs.min_package_devices;
}

struct job_filter call_job_filter(const struct api_call *call, enum job_sort sort)
{
    /* A job that never had a result may be the only trace of a rare package. */
    bool hides = call_min_package_devices(call) > 1;

    return (struct job_filter){
        .sort = sort, .match = "", .build = "", .package_needs_result = hides};
}

bool describe_streams(struct api_call *call, int64_t build, const char *match, struct page *page,
                      cJSON *entry, struct error *error)
{
    struct arena arena = {0};
    struct stream_rows streams;
    bool ok = store_list_streams(call->tx, build, &arena, &streams, error);
    cJSON *list = json_array(entry, "streams");

    for (size_t i = 0; ok && i < streams.count; i++) {
        bool is_hidden = stream_is_hidden(&streams.at[i], call_min_package_devices(call));
        if (is_hidden || !name_contains(streams.at[i].package, match) || !page_takes(page)) {
            continue;
        }
        cJSON *stream = json_object(list, NULL);
        json_text(stream, "kind", streams.at[i].kind);
        json_text(stream, "package", text_or_null(streams.at[i].package));
        json_integer(stream, "devices", streams.at[i].devices);
        json_time(stream, "last_upload", streams.at[i].last_upload);
    }
    arena_fini(&arena);
    return ok;
}

bool describe_build(struct api_call *call, const struct build_row *build, struct page *page,
                    cJSON *entry, struct error *error)
{
    json_text(entry, "name", build->name);
    json_time(entry, "created", build->created);
    json_time(entry, "last_active", build->last_active);
    json_integer(entry, "jars", build->jars);
    return describe_streams(call, build->id, "", page, entry, error);
}

void describe_job_key(const struct job_key *key, cJSON *entry)
{
    json_text(entry, "job", key->name);
    json_text(entry, "build", key->build);
    json_text(entry, "kind", key->kind);
    json_text(entry, "package", text_or_null(key->package));
}

const char *call_job_options(struct api_call *call, const struct job_key *key)
{
    const struct stream_kind *kind = stream_kind_find(key->kind);

    return arena_printf(&call->arena, "%s%s%s%s%s", shell_option("--build", key->build).text,
                        shell_option("--job", key->name).text,
                        kind && kind->boot_image_merge ? " --boot-image-merge" : "",
                        shell_option("--format", kind ? kind->format : NULL).text,
                        shell_option("--package", key->package).text);
}
