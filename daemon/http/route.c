#include "http/route.h"

#include <fcntl.h>
#include <unistd.h>

static bool path_fits(const char *pattern, const char *path)
{
    size_t fixed = strcspn(pattern, "*");
    return strncmp(pattern, path, fixed) == 0 && (pattern[fixed] == '*' || path[fixed] == '\0');
}

bool route_find(const char *method, const char *path, struct arena *arena,
                const struct route **route, const char **allowed, struct error *error)
{
    const char *wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    const char *others = "";

    for (const struct route *row = routes; row->method; row++) {
        if (!path_fits(row->path, path)) {
            continue;
        }
        if (strcmp(row->method, wanted) == 0) {
            *route = row;
            return true;
        }
        others = arena_printf(arena, "%s%s%s", others, *others ? ", " : "", row->method);
        if (!others) {
            return error_no_memory(error);
        }
    }
    if (!*others) {
        return error_set(error, ERROR_NOT_FOUND, "there is no route %.100s", path);
    }
    *allowed = others;
    return error_set(error, ERROR_WRONG_METHOD, "%.100s takes %s", path, others);
}

bool call_set_etag(struct call *call, const char *tag, struct error *error)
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

bool call_audit(struct call *call, const char *action, const char *subject, struct error *error)
{
    return subject ? store_audit(call->tx, call->caller.actor, action, subject, error)
                   : error_no_memory(error);
}

static bool open_spool(struct call *call, FILE **file, struct error *error)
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

bool call_spool(struct call *call, FILE **file, struct span bytes, struct error *error)
{
    return (*file || open_spool(call, file, error)) &&
           (bytes.size == 0 ||
            (fwrite(bytes.data, bytes.size, 1, *file) == 1 && fflush(*file) == 0) ||
            error_system(error, "spooling the body"));
}

bool call_spool_answer(void *context, struct error *error)
{
    struct call *call = context;
    struct span bytes = buffer_span(&call->answer);

    call->answer.size = 0;
    call->spooled_bytes += (int64_t)bytes.size;
    return buffer_check(&call->answer, error) &&
           vitals_check_disk(call->vitals, &call->config->limits, call->spooled_bytes, error) &&
           call_spool(call, &call->spooled, bytes, error);
}
