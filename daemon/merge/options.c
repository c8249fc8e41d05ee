#include "merge/options.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/utf8.h"

enum {
    MAX_OUTPUTS = 64,
    MAX_GROWTH_PERCENT = 1000000
};

const struct criteria default_criteria = {
    .method_threshold = 10,
    .class_threshold = 10,
    .clean_class_threshold = 5,
    .preloaded_class_threshold = 10,
    .upgrade_startup_to_hot = true,
};

static bool read_special_package(const struct field *field, const cJSON *value, struct arena *arena,
                                 void *target, struct error *error)
{
    struct special_package *special = target;
    const char *text = cJSON_GetStringValue(value);
    const char *colon = text ? strrchr(text, ':') : NULL;
    size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;

    (void)field;
    if (digits == 0 || colon == text || colon[1 + digits] || strtol(colon + 1, NULL, 10) > 100) {
        return error_set(error, ERROR_INVALID,
                         "must be NAME:T with a whole percentage, such as android:1");
    }
    special->threshold = strtol(colon + 1, NULL, 10);
    special->name = arena_copy(arena, text, (size_t)(colon - text));
    return special->name || error_no_memory(error);
}

static bool read_special_packages(const struct field *field, const cJSON *value,
                                  struct arena *arena, void *target, struct error *error)
{
    static const struct field_type one = {.read = read_special_package};
    struct special_packages *specials = target;
    void *elements;

    (void)field;
    bool ok = fields_read_list(&one, sizeof *specials->at, value, arena, &elements,
                               &specials->count, error);
    specials->at = elements;
    return ok;
}

static void write_special_packages(const struct field *field, const void *source, cJSON *object)
{
    const struct special_packages *specials = source;
    cJSON *array = json_array(object, field->name);

    for (size_t i = 0; i < specials->count; i++) {
        json_printf(array, NULL, "%s:%d", specials->at[i].name, (int)specials->at[i].threshold);
    }
}

static const struct field_type field_special_packages = {
    .read = read_special_packages, .write = write_special_packages, .is_list = true};

#define OUTPUT(member) .offset = offsetof(struct output_options, member)
#define OPTION(member) .offset = offsetof(struct merge_options, member)

static const struct field selection_fields[] = {
    {"method_threshold", &field_integer, OUTPUT(criteria.method_threshold), .most = 100},
    {"class_threshold", &field_integer, OUTPUT(criteria.class_threshold), .most = 100},
    {"clean_class_threshold", &field_integer, OUTPUT(criteria.clean_class_threshold), .most = 100},
    {"preloaded_class_threshold", &field_integer, OUTPUT(criteria.preloaded_class_threshold),
     .most = 100},
    {"special_package", &field_special_packages, OUTPUT(criteria.special_packages)},
    {"preloaded_classes_denylist", &field_file, OUTPUT(denylist)},
    {"upgrade_startup_to_hot", &field_bool, OUTPUT(criteria.upgrade_startup_to_hot)},
    {"jars", &field_texts, OUTPUT(jars)},
    {"skip_jars", &field_texts, OUTPUT(skip_jars)},
    {"min_package_share", &field_share, OUTPUT(criteria.min_package_share), .most = 100},
    {"always_package", &field_texts, OUTPUT(criteria.always_packages)},
    {"min_device_share", &field_share, OUTPUT(criteria.min_device_share), .most = 100},
    {"hot_threshold", &field_share, OUTPUT(criteria.letter_thresholds[0]), .most = 100},
    {"startup_threshold", &field_share, OUTPUT(criteria.letter_thresholds[1]), .most = 100},
    {"post_startup_threshold", &field_share, OUTPUT(criteria.letter_thresholds[2]), .most = 100},
    {"receiver_threshold", &field_share, OUTPUT(criteria.receiver_threshold), .most = 100},
    {"include", &field_files, OUTPUT(include)},
    {"exclude", &field_files, OUTPUT(exclude)},
    {"baseline", &field_file, OUTPUT(baseline)},
    {"preloaded_baseline", &field_file, OUTPUT(preloaded_baseline)},
    {"margin", &field_share, OUTPUT(criteria.margin), .most = 100},
    {"entry_margin", &field_share, OUTPUT(criteria.entry_margin), .most = 100},
    {"admit_costly", &field_share, OUTPUT(criteria.costly_share), .most = 100},
    {0},
};

static const struct field output_fields[] = {
    {"name", &field_label, OUTPUT(name)},
    {"", &field_inline, .detail = selection_fields},
    {0},
};

static const struct field result_fields[] = {
    {"build", &field_label, OPTION(build)},
    {"package", &field_label, OPTION(package)},
    {"boot_image_merge", &field_bool, OPTION(boot_image_merge)},
    {"also_build", &field_texts, OPTION(also_builds)},
    {"also_package", &field_texts, OPTION(also_packages)},
    {"label", &field_texts, OPTION(labels)},
    {"since", &field_text, OPTION(since)},
    {"event", &field_text, OPTION(event)},
    {"format", &field_text, OPTION(format)},
    {"inline_caches", &field_bool, OPTION(inline_caches)},
    {"dm", &field_bool, OPTION(dm)},
    {"", &field_inline, OPTION(own), .detail = selection_fields},
    {"filter_module", &field_texts, OPTION(mono_patterns.of[MONO_FILTER_MODULE])},
    {"skip_module", &field_texts, OPTION(mono_patterns.of[MONO_SKIP_MODULE])},
    {"filter_type", &field_texts, OPTION(mono_patterns.of[MONO_FILTER_TYPE])},
    {"skip_type", &field_texts, OPTION(mono_patterns.of[MONO_SKIP_TYPE])},
    {"filter_method", &field_texts, OPTION(mono_patterns.of[MONO_FILTER_METHOD])},
    {"skip_method", &field_texts, OPTION(mono_patterns.of[MONO_SKIP_METHOD])},
    {"outputs", &field_json, OPTION(named_outputs)},
    {"min_new_methods_percent_change", &field_integer, OPTION(min_new_methods_percent),
     .most = 100},
    {"min_new_classes_percent_change", &field_integer, OPTION(min_new_classes_percent),
     .most = 100},
    {"min_matched_percent", &field_integer, OPTION(min_matched_percent), .most = 100},
    {"min_devices", &field_integer, OPTION(min_devices), .most = INT32_MAX},
    {"max_growth", &field_share, OPTION(max_growth), .most = MAX_GROWTH_PERCENT},
    {"max_shrinkage", &field_share, OPTION(max_shrinkage), .most = 100},
    {0},
};

static const struct field request_fields[] = {
    {"job", &field_label, OPTION(job)},
    {"force_merge", &field_bool, OPTION(force_merge)},
    {"", &field_inline, .detail = result_fields},
    {0},
};

static const struct field scheduled_fields[] = {
    {"name", &field_label, OPTION(job)},
    {"every", &field_duration, OPTION(every)},
    {"force_merge", &field_bool, OPTION(force_merge)},
    {"", &field_inline, .detail = result_fields},
    {0},
};

/* The name becomes a folder on the client. */
static bool check_output_name(const struct merge_options *options, size_t at, struct error *error)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    const char *name = options->outputs[at].name;

    if (!name || name[strspn(name, allowed)] || !strcmp(name, "preloaded-classes") ||
        !strcmp(name, "art-profile")) {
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

static bool read_outputs(struct merge_options *options, struct error *error)
{
    const cJSON *array = options->named_outputs;
    size_t count = (size_t)cJSON_GetArraySize(array);
    const cJSON *element;

    options->outputs = &options->own;
    options->output_count = 1;
    if (!array) {
        return true;
    }
    if (!cJSON_IsArray(array) || count == 0 || count > MAX_OUTPUTS) {
        return error_set(error, ERROR_INVALID, "must be an array of 1 to %d objects", MAX_OUTPUTS);
    }
    options->outputs = arena_array(&options->arena, count, sizeof *options->outputs);
    options->output_count = 0;
    if (!options->outputs) {
        return error_no_memory(error);
    }
    cJSON_ArrayForEach (element, array) {
        struct output_options *output = &options->outputs[options->output_count];
        *output = options->own;
        if (!fields_read(output_fields, element, &options->arena, output, error) ||
            !check_output_name(options, options->output_count++, error)) {
            return false;
        }
    }
    return true;
}

static bool check_format(struct merge_options *options, struct error *error)
{
    if (!profile_version_parse(options->format, &options->version, error)) {
        return false;
    }
    if (profile_version_is_boot(options->version) == options->boot_image_merge) {
        return true;
    }
    if (options->boot_image_merge) {
        return error_set(error, ERROR_INVALID, "version %s cannot hold a boot profile; use %s",
                         options->format, profile_version_list(VERSIONS_BOOT).text);
    }
    return error_set(error, ERROR_INVALID,
                     "version %s cannot hold a regular profile; add --boot-image-merge, or use %s",
                     options->format,
                     profile_version_list(VERSIONS_REGULAR | VERSIONS_NEWEST_FIRST).text);
}

static bool check_selectors(const struct merge_options *options, struct error *error)
{
    int64_t moment;

    for (size_t i = 0; i < options->labels.count; i++) {
        const char *label = options->labels.at[i];
        const char *equals = strchr(label, '=');
        if (!equals || equals == label || !equals[1]) {
            return error_set(error, ERROR_INVALID, "label: \"%s\" is not KEY=VALUE", label);
        }
    }
    return !options->since || moment_parse(options->since, clock_now(), &moment, error) ||
           error_wrap(error, "since");
}

static bool has_boot_criteria(const struct criteria *criteria)
{
    return criteria->method_threshold != NOT_SET || criteria->class_threshold != NOT_SET ||
           criteria->clean_class_threshold != default_criteria.clean_class_threshold ||
           criteria->preloaded_class_threshold != default_criteria.preloaded_class_threshold ||
           criteria->special_packages.count > 0 || criteria->always_packages.count > 0 ||
           criteria->min_package_share > 0;
}

/* An option that would be ignored means that the merge is not the one that was meant. */
static bool check_kind(const struct merge_options *options, struct error *error)
{
    for (size_t i = 0; i < options->output_count; i++) {
        const struct output_options *output = &options->outputs[i];
        if (options->boot_image_merge && (options->dm || output->criteria.min_device_share > 0)) {
            return error_set(error, ERROR_INVALID,
                             "--dm and --min-device-share are for an app, not for a boot merge");
        }
        if (!options->boot_image_merge &&
            (has_boot_criteria(&output->criteria) || output->denylist.source != FILE_ABSENT ||
             output->preloaded_baseline.source != FILE_ABSENT)) {
            return error_set(
                error, ERROR_INVALID,
                "profman's thresholds and the options for preloading and packages need "
                "--boot-image-merge; for an app, use --min-device-share");
        }
    }
    return true;
}

bool options_check_art(struct merge_options *options, struct error *error)
{
    return (!options->format || check_format(options, error) || error_wrap(error, "format")) &&
           check_kind(options, error);
}

static bool check_recipe(struct merge_options *options, const cJSON *object, struct error *error)
{
    const cJSON *value;

    cJSON_ArrayForEach (value, object) {
        bool asks_nothing =
            cJSON_IsNull(value) || cJSON_IsFalse(value) || (cJSON_IsArray(value) && !value->child);
        if (!asks_nothing && !recipe_check_key(options->recipe, value->string, error)) {
            return false;
        }
    }
    return !options->recipe->check || options->recipe->check(options, error);
}

bool options_read(struct merge_options *options, const cJSON *object, bool scheduled,
                  struct error *error)
{
    *options = (struct merge_options){
        .job = scheduled ? NULL : "manual",
        .scheduled = scheduled,
        .own.criteria = default_criteria,
        .min_new_methods_percent = 2,
        .min_new_classes_percent = 2,
        .min_matched_percent = 75,
        .min_devices = NOT_SET,
        .max_growth = NOT_SET,
        .max_shrinkage = NOT_SET,
    };
    options->own.criteria.method_threshold = options->own.criteria.class_threshold = NOT_SET;
    if (!fields_read(scheduled ? scheduled_fields : request_fields, object, &options->arena,
                     options, error)) {
        return false;
    }
    const char *missing = !options->job ? "name" : !options->build ? "build" : NULL;
    missing = !missing && scheduled && !options->every ? "every" : missing;
    if (missing) {
        return error_set(error, ERROR_INVALID, "the key \"%s\" is missing", missing);
    }
    options->recipe = recipe_for(options->boot_image_merge, options->format);
    options->kind = options->recipe->kind;
    return (read_outputs(options, error) || error_wrap(error, "outputs")) &&
           check_selectors(options, error) && check_recipe(options, object, error);
}

void options_fini(struct merge_options *options)
{
    arena_fini(&options->arena);
}

bool options_admit_costly(const struct merge_options *options)
{
    bool any = false;

    for (size_t i = 0; i < options->output_count; i++) {
        any = any || options->outputs[i].criteria.costly_share > 0;
    }
    return any;
}

enum {
    MAX_FILE_BYTES = 128 << 20
};

static bool load_from_disk(struct option_file *file, struct arena *arena, struct error *error)
{
    struct buffer content = {0};
    bool ok = file_read(file->name, MAX_FILE_BYTES, &content, error);

    file->content = buffer_span(&content);
    ok = ok && arena_keep(arena, &file->content, error);
    buffer_fini(&content);
    return ok;
}

static bool option_file_load(struct option_file *file, struct tx *tx, bool may_read_disk,
                             struct arena *arena, struct error *error)
{
    struct file_row row;

    if (file->source == FILE_ON_DISK) {
        return may_read_disk ? load_from_disk(file, arena, error)
                             : error_set(error, ERROR_INVALID,
                                         "a request cannot name the path \"%s\"; send the file's "
                                         "content, or name \"stored:NAME\"",
                                         file->name);
    }
    if (file->source != FILE_STORED || !tx) {
        return true;
    }
    if (!store_get_file(tx, file->name, arena, &row, error)) {
        return false;
    }
    file->content = row.content;
    file->version = row.version;
    return true;
}

static bool load_files(struct merge_options *options, struct option_files files, struct tx *tx,
                       struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < files.count; i++) {
        ok = option_file_load(&files.at[i], tx, options->scheduled, &options->arena, error);
    }
    return ok;
}

bool options_load_files(struct merge_options *options, struct tx *tx, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < options->output_count; i++) {
        struct output_options *output = &options->outputs[i];
        ok =
            load_files(options, (struct option_files){&output->denylist, 1}, tx, error) &&
            load_files(options, (struct option_files){&output->baseline, 1}, tx, error) &&
            load_files(options, (struct option_files){&output->preloaded_baseline, 1}, tx, error) &&
            load_files(options, output->include, tx, error) &&
            load_files(options, output->exclude, tx, error);
    }
    return ok;
}

void options_write(const struct merge_options *options, cJSON *object)
{
    /* With named outputs the job's own selection is only their default, and is not in force. */
    for (const struct field *field = result_fields; field->name; field++) {
        if (field->type != &field_inline || !options->named_outputs) {
            fields_write((const struct field[]){*field, {0}}, options, object);
        }
    }
    for (cJSON *value = object ? object->child : NULL, *next; value; value = next) {
        next = value->next;
        if (!recipe_takes(options->recipe, value->string)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(object, value));
        }
    }
    cJSON *array = options->named_outputs ? json_array(object, "outputs") : NULL;
    for (size_t i = 0; options->named_outputs && i < options->output_count; i++) {
        fields_write(output_fields, &options->outputs[i], json_object(array, NULL));
    }
}

static void complete_output(const struct output_options *output, bool boot, cJSON *object)
{
    for (const struct field *field = selection_fields; field->name; field++) {
        void *value = (char *)output + field->offset;
        cJSON *written = cJSON_GetObjectItem(object, field->name);
        if (field->type == &field_file) {
            option_files_embed((struct option_files){value, 1}, written);
        } else if (field->type == &field_files) {
            option_files_embed(*(struct option_files *)value, written);
        }
    }
    if (!boot) {
        cJSON_DeleteItemFromObject(object, "method_threshold");
        cJSON_DeleteItemFromObject(object, "class_threshold");
    }
}

void options_write_whole(const struct merge_options *options, cJSON *object)
{
    options_write(options, object);
    const cJSON *named = cJSON_GetObjectItem(object, "outputs");
    for (size_t i = 0; i < options->output_count; i++) {
        complete_output(&options->outputs[i], options->boot_image_merge,
                        named ? cJSON_GetArrayItem(named, (int)i) : object);
    }
}
