/* What the kinds' functions add to a merge: its files, details, objections and outcome. */
#include "merge/merge.h"

#include <stdarg.h>

struct change spans_change(struct spans *before, struct spans *after)
{
    int64_t shared = 0;

    spans_sort_unique(before);
    spans_sort_unique(after);
    for (size_t i = 0; i < after->count; i++) {
        shared += vec_find(before, &after->at[i], spans_compare) != NULL;
    }
    return (struct change){.before = (int64_t)before->count,
                           .added = (int64_t)after->count - shared,
                           .removed = (int64_t)before->count - shared};
}

bool merge_has_file(const struct merge *merge, const char *name)
{
    for (size_t i = 0; i < merge->files.count; i++) {
        if (strcmp(merge->files.at[i].name, name) == 0) {
            return true;
        }
    }
    return false;
}

bool merge_add_file(struct merge *merge, struct result_file file, struct error *error)
{
    if (file.name && merge_has_file(merge, file.name)) {
        buffer_fini(&file.content);
        return error_set(error, ERROR_INVALID, "two jars would both give the file %s", file.name);
    }
    file.digest = digest_of(buffer_span(&file.content));
    if (!file.name || file.content.failed || !vec_push(&merge->files, file)) {
        buffer_fini(&file.content);
        return error_no_memory(error);
    }
    return true;
}

bool merge_conclude(struct merge *merge, enum outcome outcome, struct error *error,
                    const char *format, ...)
{
    va_list arguments;

    merge->outcome = outcome;
    va_start(arguments, format);
    merge->reason = arena_vprintf(&merge->arena, format, arguments);
    va_end(arguments);
    return merge->reason ? true : error_no_memory(error);
}

bool merge_object(struct merge *merge, const char *gate, const char *file, struct error *error,
                  const char *format, ...)
{
    va_list arguments;

    if (merge->objection.gate) {
        return true;
    }
    merge->objection.gate = gate;
    merge->objection.file = file;
    va_start(arguments, format);
    merge->objection.reason = arena_vprintf(&merge->arena, format, arguments);
    va_end(arguments);
    return merge->objection.reason ? true : error_no_memory(error);
}

cJSON *merge_list(struct merge *merge, const char *name)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(merge->details, name);
    return list ? list : json_array(merge->details, name);
}
