#include "http/asking.h"

struct page call_page(const struct call *call)
{
    return (struct page){.offset = query_number(&call->query, "offset", 0),
                         .limit = query_number(&call->query, "limit", DEFAULT_PAGE_ROWS)};
}

const char *call_filter(const struct call *call, const char *name)
{
    const char *text = query_text(&call->query, name);
    return text ? text : "";
}

bool call_check_build(struct call *call, struct error *error)
{
    const char *name = query_text(&call->query, "build");
    int64_t build;

    return !name || store_find_build(call->tx, name, &build, error);
}

int64_t call_min_package_devices(const struct call *call)
{
    return call->caller.role == ACCESS_ADMIN ? 0 : call->config->jobs.min_package_devices;
}

bool call_list_jobs(struct call *call, struct job_rows *jobs, struct error *error)
{
    size_t kept = 0;

    if (!store_list_jobs(call->tx, &call->arena, jobs, error)) {
        return false;
    }
    /* A job that never had a result may be the only trace of a rare package. */
    for (size_t i = 0; i < jobs->count; i++) {
        const struct job_row *job = &jobs->at[i];
        if (!*job->key.package || job->last_result || call_min_package_devices(call) <= 1) {
            jobs->at[kept++] = *job;
        }
    }
    jobs->count = kept;
    return true;
}

bool describe_build(struct call *call, const struct build_row *build, cJSON *entry,
                    struct error *error)
{
    struct stream_rows streams;

    if (!store_list_streams(call->tx, build->id, &call->arena, &streams, error)) {
        return false;
    }
    json_text(entry, "name", build->name);
    json_time(entry, "created", build->created);
    json_time(entry, "last_active", build->last_active);
    json_integer(entry, "jars", build->jars);
    cJSON *list = json_array(entry, "streams");
    for (size_t i = 0; i < streams.count; i++) {
        if (stream_is_hidden(&streams.at[i], call_min_package_devices(call))) {
            continue;
        }
        cJSON *stream = json_object(list, NULL);
        json_text(stream, "kind", streams.at[i].kind);
        json_text(stream, "package", text_or_null(streams.at[i].package));
        json_integer(stream, "devices", streams.at[i].devices);
        json_time(stream, "last_upload", streams.at[i].last_upload);
    }
    return true;
}

void describe_job_key(const struct job_key *key, cJSON *entry)
{
    json_text(entry, "job", key->name);
    json_text(entry, "build", key->build);
    json_text(entry, "kind", key->kind);
    json_text(entry, "package", text_or_null(key->package));
}

void describe_job(const struct job_row *job, cJSON *entry)
{
    describe_job_key(&job->key, entry);
    json_time(entry, "last_run", job->last_run);
    json_text(entry, "outcome", job->outcome);
    json_text(entry, "message", text_or_null(job->message));
    json_time(entry, "last_result", job->last_result);
}

bool describe_result_files(struct call *call, int64_t result, struct error *error)
{
    struct result_file_rows files;

    if (!store_list_result_files(call->tx, result, &call->arena, &files, error)) {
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
