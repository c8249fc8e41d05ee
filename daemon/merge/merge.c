#include "merge/merge.h"

#include "kinds/art/count/count.h"

static bool read_snapshot(struct tx *tx, void *context, struct error *error)
{
    struct merge *merge = context;

    return inputs_read(&merge->inputs, tx, merge->min_package_devices, error) &&
           choices_make(&merge->choices, tx, &merge->inputs, error) &&
           count_merge(&merge->counts, tx, &merge->inputs, merge->now, error);
}

bool merge_read(struct merge *merge, struct error *error)
{
    merge->details = json_new();
    merge->warnings = json_array(merge->details, "warnings");
    return store_read(merge->store, read_snapshot, merge, error);
}

void merge_fini(struct merge *merge)
{
    for (size_t i = 0; i < merge->files.count; i++) {
        buffer_fini(&merge->files.at[i].content);
    }
    vec_free(&merge->files);
    cJSON_Delete(merge->details);
    merge_counts_fini(&merge->counts);
    choices_fini(&merge->choices);
    inputs_fini(&merge->inputs);
    arena_fini(&merge->arena);
}

bool merge_add_file(struct merge *merge, struct result_file file, struct error *error)
{
    for (size_t i = 0; file.name && i < merge->files.count; i++) {
        if (strcmp(merge->files.at[i].name, file.name) == 0) {
            buffer_fini(&file.content);
            return error_set(error, ERROR_INVALID, "two jars would both give the file %s",
                             file.name);
        }
    }
    file.digest = digest_of(buffer_span(&file.content));
    if (!file.name || file.content.failed || !vec_push(&merge->files, file)) {
        buffer_fini(&file.content);
        return error_no_memory(error);
    }
    return true;
}

cJSON *merge_list(struct merge *merge, const char *name)
{
    cJSON *list = cJSON_GetObjectItemCaseSensitive(merge->details, name);
    return list ? list : json_array(merge->details, name);
}
