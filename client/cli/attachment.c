#include "attachment.h"

#include "files.h"
#include "json.h"
#include "merge.h"

cJSON *attachment_load(const char *path, const char *folder)
{
    if (starts_with(path, "stored:")) {
        return cJSON_CreateString(path);
    }
    struct text content = file_read(path_from(folder, path));
    cJSON *file = cJSON_CreateObject();
    cJSON_AddStringToObject(file, "name", base_name(path));
    cJSON_AddStringToObject(file, "base64", base64(&content));
    return file;
}

static cJSON *read_json(const char *path)
{
    struct text content = file_read(path);
    const char *end = content.at;
    cJSON *document = cJSON_ParseWithOpts(content.at, &end, true);
    if (!document || end != content.at + content.count) {
        size_t line = 1;
        for (const char *at = content.at; at < end; at++) {
            line += *at == '\n';
        }
        fail("file", "%s: line %zu: not JSON in UTF-8", path, line);
    }
    return document;
}

/* A value of the wrong type stays, for the daemon to name. */
static void load_paths(cJSON *output, const char *key, const char *folder)
{
    cJSON *value = json_get(output, key);
    if (cJSON_IsString(value)) {
        json_set(output, key, attachment_load(value->valuestring, folder));
        return;
    }
    for (int i = 0; cJSON_IsArray(value) && i < cJSON_GetArraySize(value); i++) {
        const char *path = cJSON_GetStringValue(cJSON_GetArrayItem(value, i));
        if (path) {
            cJSON_ReplaceItemInArray(value, i, attachment_load(path, folder));
        }
    }
}

static void load_files_of(cJSON *selection, const char *folder)
{
    for (const struct option *option = merge_selection_options; option->name; option++) {
        if (option->type == OPTION_FILE) {
            load_paths(selection, option_key(option), folder);
        }
    }
}

/* A job without named outputs is one selection, which has no name. */
static cJSON *selection_of(const cJSON *job)
{
    cJSON *selection = cJSON_CreateObject();

    for (const struct option *option = merge_selection_options; option->name; option++) {
        const cJSON *value = json_get(job, option_key(option));
        if (value) {
            json_set(selection, option_key(option), cJSON_Duplicate(value, true));
        }
    }
    return selection;
}

cJSON *attachment_load_outputs(const char *path)
{
    cJSON *outputs = read_json(path);
    const cJSON *jobs = json_get(outputs, "jobs");
    if (cJSON_GetArraySize(jobs) == 1 && !json_get(jobs->child, "outputs")) {
        cJSON *selection = selection_of(jobs->child);
        load_files_of(selection, folder_of(path));
        return selection;
    }
    if (cJSON_GetArraySize(jobs) == 1) {
        outputs = cJSON_Duplicate(json_get(jobs->child, "outputs"), true);
    }
    if (!cJSON_IsArray(outputs)) {
        fail("file", "%s: must hold a JSON array, or a configuration with one job", path);
    }
    cJSON *output = NULL;
    cJSON_ArrayForEach (output, outputs) {
        load_files_of(output, folder_of(path));
    }
    return outputs;
}
