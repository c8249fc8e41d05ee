#include "kinds/art/select/outputs.h"

#include "art/profile.h"
#include "base/file.h"
#include "base/pattern.h"
#include "dex/jar_role.h"
#include "kinds/simpleperf/measure.h"

#define DEFAULT_DENYLIST "denylist"

enum {
    MAX_OUTPUTS = 64
};

static const struct field output_fields[] = {
    {"name", &field_label, .offset = offsetof(struct output_options, name)},
    FIELDS_OF(selection_option_fields),
    {0},
};

/* The name becomes a folder on the client. */
static bool check_output_name(const struct art_options *options, size_t at, struct error *error)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const char *name = options->outputs[at].name;
    bool is_plain = name && name[strspn(name, allowed)] == '\0';

    if (!is_plain || strcmp(name, "preloaded-classes") == 0 || strcmp(name, "art-profile") == 0) {
        return error_set(error, ERROR_INVALID,
                         "each needs a name of letters, digits, - and _ that no file has");
    }
    for (size_t i = 0; i < at; i++) {
        if (strcmp(options->outputs[i].name, name) == 0) {
            return error_set(error, ERROR_INVALID, "the name \"%s\" appears twice", name);
        }
    }
    return true;
}

/* A budget takes the place of the threshold that the output would inherit. */
static void drop_replaced(const cJSON *given, struct output_options *output)
{
    for (const struct field *field = selection_option_fields; field->name; field++) {
        const cJSON *value = cJSON_GetObjectItemCaseSensitive(given, field->name);
        if (field->replaces && value && !cJSON_IsNull(value)) {
            const struct field *replaced = fields_find(selection_option_fields, field->replaces);
            *(int64_t *)((char *)output + replaced->offset) = NOT_SET;
        }
    }
}

static bool read_outputs(struct art_options *options, struct error *error)
{
    const cJSON *array = options->named_outputs;
    size_t count = (size_t)cJSON_GetArraySize(array);
    struct arena *arena = &options->merge.arena;
    const cJSON *element;

    if (!array) {
        options->outputs = &options->own;
        options->output_count = 1;
        return true;
    }
    if (!cJSON_IsArray(array) || count == 0 || count > MAX_OUTPUTS) {
        return error_set(error, ERROR_INVALID, "must be an array of 1 to %d objects", MAX_OUTPUTS);
    }
    options->outputs = arena_array(arena, count, sizeof *options->outputs);
    if (!options->outputs) {
        return error_no_memory(error);
    }
    cJSON_ArrayForEach (element, array) {
        size_t at = options->output_count++;

        /* The job's own options are each output's defaults. */
        options->outputs[at] = options->own;
        drop_replaced(element, &options->outputs[at]);
        if (!fields_read(output_fields, element, arena, &options->outputs[at], error)) {
            return false;
        }
        if (!check_output_name(options, at, error)) {
            return false;
        }
    }
    return true;
}

static bool check_format(struct art_options *options, struct error *error)
{
    if (!profile_version_parse(options->merge.format, &options->version, error)) {
        return false;
    }
    if (profile_version_is_boot(options->version) == options->merge.boot_image_merge) {
        return true;
    }
    if (options->merge.boot_image_merge) {
        return error_set(error, ERROR_INVALID, "version %s cannot hold a boot profile; use %s",
                         options->merge.format, profile_version_list(VERSIONS_BOOT).text);
    }
    return error_set(error, ERROR_INVALID,
                     "version %s cannot hold a regular profile; add --boot-image-merge, or use %s",
                     options->merge.format,
                     profile_version_list(VERSIONS_REGULAR | VERSIONS_NEWEST_FIRST).text);
}

/* A report spells out every option of each output, with the defaults that were settled. */
static bool spells_default(const struct field *field, const cJSON *value)
{
    bool is_settled = field->type == &field_share && field->initial == NOT_SET;

    if (is_settled && cJSON_GetNumberValue(value) == share_percent(PROFMAN_THRESHOLD)) {
        return true;
    }
    return field_is_default(field, value);
}

/* An option that would be ignored means that the merge is not the one that was meant. */
static bool check_options_apply(const cJSON *object, bool boot, bool is_output, struct error *error)
{
    const cJSON *value;

    cJSON_ArrayForEach (value, object) {
        const struct field *field = fields_find(art_option_fields, value->string);

        if (!field || !field->only_for ||
            strcmp(field->only_for, boot ? KIND_BOOT : KIND_REGULAR) == 0) {
            continue;
        }
        if (is_output ? spells_default(field, value) : option_asks_nothing(field, value)) {
            continue;
        }
        struct option_name option = option_name_of(field->name);
        if (boot) {
            return error_set(error, ERROR_INVALID, "%s is for an app, not for a boot merge",
                             option.text);
        }
        return error_set(error, ERROR_INVALID,
                         "options such as %s need --boot-image-merge; to select less of an app, "
                         "use --min-device-share",
                         option.text);
    }
    return true;
}

bool art_check_options(struct merge_options *merge, const cJSON *asked, struct error *error)
{
    struct art_options *options = (struct art_options *)merge;
    const cJSON *output;

    options->replaces_denylist =
        cJSON_GetObjectItemCaseSensitive(asked, "preloaded_classes_denylist") ||
        cJSON_GetObjectItemCaseSensitive(asked, "outputs");
    if (!read_outputs(options, error)) {
        return error_wrap(error, "outputs");
    }
    if (merge->format && !check_format(options, error)) {
        return error_wrap(error, "format");
    }
    cJSON_ArrayForEach (output, cJSON_GetObjectItemCaseSensitive(asked, "outputs")) {
        if (!check_options_apply(output, merge->boot_image_merge, true, error)) {
            return error_wrap(error, "outputs");
        }
    }
    return check_options_apply(asked, merge->boot_image_merge, false, error);
}

/* The files that one of the output's options names; none if it is another type of option. */
static struct option_files files_of(const struct field *field, struct output_options *output)
{
    void *value = (char *)output + field->offset;

    if (field->type == &field_file) {
        return (struct option_files){value, 1};
    }
    return field->type == &field_files ? *(struct option_files *)value : (struct option_files){0};
}

static void complete_output(struct output_options *output, bool boot, cJSON *object)
{
    for (const struct field *field = selection_option_fields; field->name; field++) {
        cJSON *written = cJSON_GetObjectItem(object, field->name);
        if (written) {
            option_files_embed(files_of(field, output), written);
        }
    }
    /* Settling has given these values, which an app's merge would refuse. */
    if (!boot) {
        cJSON_DeleteItemFromObject(object, "method_threshold");
        cJSON_DeleteItemFromObject(object, "class_threshold");
        cJSON_DeleteItemFromObject(object, "preloaded_class_threshold");
    }
}

void art_write_options(const struct merge_options *merge, bool whole, cJSON *object)
{
    const struct art_options *options = (const struct art_options *)merge;

    if (!options->named_outputs) {
        if (whole) {
            complete_output(options->outputs, merge->boot_image_merge, object);
        }
        return;
    }
    /* The job's own selection is only the outputs' default, and is not in force. */
    for (const struct field *field = selection_option_fields; field->name; field++) {
        cJSON_DeleteItemFromObject(object, field->name);
    }
    cJSON *array = json_array(object, "outputs");
    for (size_t i = 0; i < options->output_count; i++) {
        cJSON *written = json_object(array, NULL);
        fields_write(output_fields, &options->outputs[i], written);
        if (whole) {
            complete_output(&options->outputs[i], merge->boot_image_merge, written);
        }
    }
}

static bool load_from_disk(struct option_file *file, struct merge_options *merge,
                           struct error *error)
{
    struct buffer content = {0};

    /* Else any admin's token could read the daemon's files. */
    if (!merge->scheduled) {
        return error_set(error, ERROR_INVALID,
                         "a request cannot name the path \"%s\"; send the file's content, or name "
                         "\"stored:NAME\"",
                         file->name);
    }
    /* A schedule has read it already, and has noted what it held. */
    if (file->content.data) {
        return true;
    }
    bool ok = file_read(file->name, MAX_OPTION_FILE_BYTES, &content, error);
    if (ok) {
        file->content = buffer_span(&content);
        ok = arena_keep(&merge->arena, &file->content, error);
    }
    buffer_fini(&content);
    return ok;
}

static bool load_file(struct option_file *file, struct merge_options *merge, struct tx *tx,
                      struct error *error)
{
    struct file_row row;

    if (file->source == FILE_ON_DISK) {
        return load_from_disk(file, merge, error);
    }
    if (file->source != FILE_STORED || !tx) {
        return true;
    }
    if (!store_get_file(tx, file->name, &merge->arena, &row, error)) {
        return false;
    }
    file->content = row.content;
    file->version = row.version;
    return true;
}

static bool refuse_files(struct error *error)
{
    return error_set(
        error, ERROR_TOO_LARGE,
        "the options' files have over %d MiB, counted once for each output that uses them; "
        "give a large file only to the outputs that need it",
        MAX_OPTION_FILE_BYTES >> 20);
}

bool outputs_load_files(struct art_options *options, struct tx *tx, struct error *error)
{
    size_t bytes = 0;

    for (size_t i = 0; i < options->output_count; i++) {
        for (const struct field *field = selection_option_fields; field->name; field++) {
            struct option_files files = files_of(field, &options->outputs[i]);
            for (size_t j = 0; j < files.count; j++) {
                if (!load_file(&files.at[j], &options->merge, tx, error)) {
                    return false;
                }
                /* Each output parses its own copy, and the result keeps each. */
                bytes += files.at[j].content.size;
                if (bytes > MAX_OPTION_FILE_BYTES) {
                    return refuse_files(error);
                }
            }
        }
    }
    return true;
}

bool outputs_load_from_disk(struct merge_options *options, struct error *error)
{
    return outputs_load_files((struct art_options *)options, NULL, error);
}

bool outputs_admit_costly(const struct art_options *options)
{
    for (size_t i = 0; i < options->output_count; i++) {
        if (options->outputs[i].costly_share > 0) {
            return true;
        }
    }
    return false;
}

const char *output_role_of(const struct output_options *output, const struct dex_file_row *file)
{
    bool is_named = patterns_match(&output->jars, file->jar);

    if ((output->jars.count > 0 && !is_named) || patterns_match(&output->skip_jars, file->jar)) {
        return NULL;
    }
    /* The platform's script never selects from a mainline jar, since an update replaces it. */
    if (strcmp(file->role, ROLE_MAINLINE) == 0) {
        return is_named ? ROLE_BOOT : NULL;
    }
    return file->role;
}

bool output_covers_role(const struct inputs *inputs, const struct output_options *output,
                        const char *role)
{
    for (size_t i = 0; i < inputs->own_files; i++) {
        const char *selected_as = output_role_of(output, &inputs->code.files.at[i]);
        if (selected_as && strcmp(selected_as, role) == 0) {
            return true;
        }
    }
    return false;
}

static bool check_globs(const struct inputs *inputs, const struct strings *globs,
                        const char *option, struct error *error)
{
    for (size_t i = 0; i < globs->count; i++) {
        /* This looks for slips. A job may name all of ART's jars where only some are registered. */
        if (jar_belongs_to_art(globs->at[i])) {
            continue;
        }
        size_t at = 0;
        while (at < inputs->own_files &&
               !pattern_matches(globs->at[i], inputs->code.files.at[at].jar)) {
            at++;
        }
        if (at == inputs->own_files) {
            return error_set(error, ERROR_INVALID, "%s: no jar of build \"%s\" matches \"%s\"",
                             option, inputs->key.build, globs->at[i]);
        }
    }
    return true;
}

static bool settle_output(const struct inputs *inputs, struct output_options *output,
                          struct error *error)
{
    bool boot = output_covers_role(inputs, output, ROLE_BOOT);
    bool server = output_covers_role(inputs, output, ROLE_SYSTEM_SERVER);
    bool only_server = inputs->options->boot_image_merge && server && !boot;

    if (output->method_threshold == NOT_SET) {
        bool takes_all = only_server || output_budgets(output, ITEM_METHOD);
        output->method_threshold = takes_all ? 0 : PROFMAN_THRESHOLD;
    }
    if (output->class_threshold == NOT_SET) {
        output->class_threshold = only_server ? 0 : PROFMAN_THRESHOLD;
    }
    if (output->preloaded_class_threshold == NOT_SET) {
        bool takes_all = output_budgets(output, ITEM_PRELOADED);
        output->preloaded_class_threshold = takes_all ? 0 : PROFMAN_THRESHOLD;
    }
    if (inputs->own_files == 0) {
        const char *need = option_needing_code(art_options_of(inputs), output);
        return need ? art_lack_code(inputs, inputs->key.build, need, error) : true;
    }
    if (!check_globs(inputs, &output->jars, "--jars", error)) {
        return false;
    }
    if (!check_globs(inputs, &output->skip_jars, "--skip-jars", error)) {
        return false;
    }
    if (boot || server || output_covers_role(inputs, output, ROLE_APP)) {
        return true;
    }
    if (output->jars.count > 0 || output->skip_jars.count > 0) {
        return error_set(error, ERROR_INVALID, "%s leaves no jar of build \"%s\" to select over",
                         output->skip_jars.count > 0 ? "--skip-jars" : "--jars", inputs->key.build);
    }
    return error_set(error, ERROR_INVALID,
                     "build \"%s\" has only mainline jars; register its boot.zip, or name them "
                     "with --jars",
                     inputs->key.build);
}

/* A preloaded class whose initialiser throws stops the boot, so nobody should have to ask. */
static bool give_default_denylist(struct inputs *inputs, struct tx *tx, struct error *error)
{
    struct art_options *options = art_options_of(inputs);
    bool is_stored = false;

    if (!options->merge.boot_image_merge) {
        return true;
    }
    if (!store_has_file(tx, DEFAULT_DENYLIST, &is_stored, error)) {
        return false;
    }
    for (size_t i = 0; is_stored && i < options->output_count; i++) {
        struct option_file *denylist = &options->outputs[i].denylist;
        if (denylist->source == FILE_ABSENT) {
            *denylist = (struct option_file){FILE_STORED, DEFAULT_DENYLIST, {0}, 0};
        }
    }
    return true;
}

/* So that a scheduled job runs again when only the recordings have changed. */
static bool list_recordings(struct inputs *inputs, struct tx *tx, struct error *error)
{
    for (size_t i = 0; i < inputs->sources.count; i++) {
        struct stream_row stream;
        int64_t build;

        if (!store_find_build(tx, inputs->sources.at[i].build, &build, error)) {
            return false;
        }
        if (!store_find_stream(tx, build, KIND_SIMPLEPERF, "", &inputs->arena, &stream, error)) {
            return false;
        }
        if (!vec_push(&inputs->other_streams, stream)) {
            return error_no_memory(error);
        }
    }
    return true;
}

bool art_settle(struct inputs *inputs, struct tx *tx, struct error *error)
{
    struct art_options *options = art_options_of(inputs);

    /* A result has kept its code, and the denylist that applied to it. */
    bool is_live = !inputs_are_from_result(inputs);
    if (!is_live && inputs->own_files == 0) {
        return error_set(error, ERROR_INVALID,
                         "the result was made without registered code, so its items have no names");
    }
    if (is_live && !art_list_code(inputs, error)) {
        return false;
    }
    if ((is_live || options->replaces_denylist) && !give_default_denylist(inputs, tx, error)) {
        return false;
    }
    if (!outputs_load_files(options, tx, error)) {
        return false;
    }
    for (size_t i = 0; i < options->output_count; i++) {
        if (!settle_output(inputs, &options->outputs[i], error)) {
            return false;
        }
    }
    return outputs_admit_costly(options) ? list_recordings(inputs, tx, error) : true;
}
