#include "api/option_file.h"

#include <nettle/base64.h>

#include "base/digest.h"

static bool read_sent_file(const cJSON *value, struct arena *arena, struct option_file *file,
                           struct error *error)
{
    const char *name = json_member_text(value, "name");
    const char *text = json_member_text(value, "base64");
    struct base64_decode_ctx decoder;

    if (!name || !text) {
        return error_set(error, ERROR_INVALID,
                         "must be a path, \"stored:NAME\", or an object with name and base64");
    }
    /* Nettle 4 reads this as the room that it has, before it sets it. */
    size_t size = BASE64_DECODE_LENGTH(strlen(text)) + 1;
    uint8_t *bytes = arena_array(arena, size, 1);
    file->name = arena_text(arena, name);
    if (!bytes || !file->name) {
        return error_no_memory(error);
    }
    base64_decode_init(&decoder);
    bool decoded = base64_decode_update(&decoder, &size, bytes, strlen(text), text);
    if (!decoded || !base64_decode_final(&decoder)) {
        return error_set(error, ERROR_INVALID, "the content of %s is not base64", name);
    }
    file->source = FILE_SENT;
    file->content = (struct span){bytes, size};
    return true;
}

static bool read_file(const struct field *field, const cJSON *value, struct arena *arena,
                      void *target, struct error *error)
{
    struct option_file *file = target;

    *file = (struct option_file){0};
    if (!cJSON_IsString(value)) {
        return read_sent_file(value, arena, file, error);
    }
    if (!field_text.read(field, value, arena, &file->name, error)) {
        return false;
    }
    bool stored = strncmp(file->name, STORED_PREFIX, strlen(STORED_PREFIX)) == 0;
    file->source = stored ? FILE_STORED : FILE_ON_DISK;
    file->name += stored ? strlen(STORED_PREFIX) : 0;
    return true;
}

static bool read_files(const struct field *field, const cJSON *value, struct arena *arena,
                       void *target, struct error *error)
{
    struct option_files *files = target;
    void *elements;

    (void)field;
    bool ok = fields_read_list(&field_file, sizeof *files->at, value, arena, &elements,
                               &files->count, error);
    files->at = elements;
    return ok;
}

static void describe(const struct option_file *file, cJSON *parent, const char *key)
{
    if (file->source == FILE_ABSENT) {
        json_text(parent, key, NULL);
        return;
    }
    cJSON *object = json_object(parent, key);
    struct digest digest = digest_of(file->content);
    json_text(object, "name", file->name);
    json_text(object, "sha256", digest.hex);
    if (file->source == FILE_STORED) {
        json_integer(object, "version", file->version);
    }
}

static void write_file(const struct field *field, const void *source, cJSON *object)
{
    describe(source, object, field->name);
}

static void write_files(const struct field *field, const void *source, cJSON *object)
{
    const struct option_files *files = source;
    cJSON *array = json_array(object, field->name);

    for (size_t i = 0; i < files->count; i++) {
        describe(&files->at[i], array, NULL);
    }
}

void option_files_embed(struct option_files files, cJSON *written)
{
    cJSON *object = cJSON_IsArray(written) ? written->child : written;

    for (size_t i = 0; i < files.count && cJSON_IsObject(object); i++, object = object->next) {
        struct span content = files.at[i].content;
        char *text = calloc(BASE64_ENCODE_RAW_LENGTH(content.size) + 1, 1);
        if (text && content.size > 0) {
            base64_encode_raw(text, content.size, content.data);
        }
        /* A NULL item marks the document as incomplete. */
        json_add(object, "base64", text ? cJSON_CreateString(text) : NULL);
        free(text);
    }
}

const struct field_type field_file = {.read = read_file, .write = write_file};
const struct field_type field_files = {.read = read_files, .write = write_files, .is_list = true};
