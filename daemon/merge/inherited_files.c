#include "merge/inherited_files.h"

#include "api/option_file.h"
#include "base/file.h"

static bool takes_files(const char *key)
{
    const struct field *field = option_find(key);

    return field && (field->type == &field_file || field->type == &field_files);
}

/* Sets `*replacement` to a new item, or leaves it NULL if the file is to stay as it is. */
typedef bool file_rewriter(const cJSON *file, struct tx *tx, cJSON **replacement,
                           struct error *error);

static bool rewrite_option(cJSON *object, cJSON *option, file_rewriter *rewrite, struct tx *tx,
                           struct error *error)
{
    bool is_list = cJSON_IsArray(option);
    cJSON *next;

    for (cJSON *file = is_list ? option->child : option; file; file = next) {
        cJSON *replacement = NULL;
        next = is_list ? file->next : NULL;
        if (!rewrite(file, tx, &replacement, error)) {
            cJSON_Delete(replacement);
            return false;
        }
        if (!replacement) {
            continue;
        }
        /* The replacement takes over the key, if there is one. Its own goes with the old item. */
        char *own_key = replacement->string;
        replacement->string = file->string;
        file->string = own_key;
        cJSON_ReplaceItemViaPointer(is_list ? option : object, file, replacement);
    }
    return true;
}

/* Visits the inherited files, in the outputs too, but none that a given option will replace. */
/* NOLINTNEXTLINE(misc-no-recursion): outputs have no outputs */
static bool rewrite_files(cJSON *object, const cJSON *asked, file_rewriter *rewrite, struct tx *tx,
                          struct error *error)
{
    cJSON *outputs = json_member(asked, "outputs") ? NULL : json_member(object, "outputs");
    cJSON *output;
    cJSON *next;

    for (cJSON *option = object->child; option; option = next) {
        bool stays = !json_member(asked, option->string) && takes_files(option->string);
        next = option->next;
        if (stays && !rewrite_option(object, option, rewrite, tx, error)) {
            return false;
        }
    }
    cJSON_ArrayForEach (output, outputs) {
        if (!rewrite_files(output, asked, rewrite, tx, error)) {
            return false;
        }
    }
    return true;
}

static bool read_from_disk(const cJSON *file, struct tx *tx, cJSON **replacement,
                           struct error *error)
{
    const char *path = cJSON_GetStringValue(file);
    struct buffer content = {0};

    (void)tx;
    if (!path || span_has_prefix(span_of_text(path), STORED_PREFIX)) {
        return true;
    }
    bool ok = file_read(path, MAX_OPTION_FILE_BYTES, &content, error);
    if (ok) {
        struct option_file read = {.content = buffer_span(&content)};
        *replacement = json_new();
        json_text(*replacement, "name", path);
        json_bool(*replacement, FILE_WAS_ON_DISK, true);
        option_files_embed((struct option_files){&read, 1}, *replacement);
        ok = json_member(*replacement, "base64") ? true : error_no_memory(error);
    }
    buffer_fini(&content);
    return ok;
}

static bool name_stored_file(const cJSON *file, struct tx *tx, cJSON **replacement,
                             struct error *error)
{
    const char *name = json_member_text(file, "name");
    struct buffer text = {0};
    bool is_stored;

    if (!name || !json_member(file, "version")) {
        return true;
    }
    if (!store_has_file(tx, name, &is_stored, error)) {
        return false;
    }
    if (!is_stored) {
        *replacement = cJSON_Duplicate(file, true);
        cJSON_DeleteItemFromObjectCaseSensitive(*replacement, "version");
    } else {
        buffer_printf(&text, STORED_PREFIX "%s", name);
        *replacement = text.failed ? NULL : cJSON_CreateString(buffer_string(&text));
        buffer_fini(&text);
    }
    return *replacement ? true : error_no_memory(error);
}

bool inherit_job_files(cJSON *options, const cJSON *asked, struct error *error)
{
    return rewrite_files(options, asked, read_from_disk, NULL, error);
}

bool inherit_result_files(cJSON *options, const cJSON *asked, struct tx *tx, struct error *error)
{
    return rewrite_files(options, asked, name_stored_file, tx, error);
}
