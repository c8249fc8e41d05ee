#include "merge/inputs.h"

#include "base/pattern.h"
#include "kinds/art/count/app_code.h"

void inputs_fini(struct inputs *inputs)
{
    vec_free(&inputs->sources);
    code_fini(&inputs->code);
    arena_fini(&inputs->arena);
    *inputs = (struct inputs){.options = inputs->options};
}

const char *inputs_code_package(const struct inputs *inputs)
{
    return inputs->options->kind->spans_packages ? "" : inputs->key.package;
}

const struct result_file_row *inputs_last_file(const struct inputs *inputs, const char *name)
{
    for (size_t i = 0; i < inputs->last_files.count; i++) {
        if (strcmp(inputs->last_files.at[i].name, name) == 0) {
            return &inputs->last_files.at[i];
        }
    }
    return NULL;
}

bool inputs_lack_code(const struct inputs *inputs, const char *build, const char *need,
                      struct error *error)
{
    const char *package = inputs_code_package(inputs);
    return error_set(error, ERROR_INVALID,
                     "build \"%s\" has no registered jars, which %s needs; run `fleetprof build "
                     "add %s%s%s JAR...`",
                     build, need, build, *package ? " --package " : "", package);
}

static bool add_other_packages(struct inputs *inputs, struct tx *tx, int64_t build,
                               const char *name, struct error *error)
{
    struct stream_rows streams;
    bool ok = store_list_streams(tx, build, &inputs->arena, &streams, error);

    for (size_t i = 0; ok && i < streams.count; i++) {
        const struct stream_row *stream = &streams.at[i];
        if (strcmp(stream->kind, inputs->key.kind) == 0 &&
            strcmp(stream->package, inputs->key.package) != 0 &&
            patterns_match(&inputs->options->also_packages, stream->package)) {
            ok = vec_push(&inputs->sources, (struct source){.build = name, .stream = *stream}) ||
                 error_no_memory(error);
        }
    }
    return ok;
}

static bool check_other_packages(const struct inputs *inputs, struct error *error)
{
    const struct strings *patterns = &inputs->options->also_packages;

    for (size_t i = 0; i < patterns->count; i++) {
        bool found = false;
        for (size_t j = 0; !found && j < inputs->sources.count; j++) {
            const struct stream_row *stream = &inputs->sources.at[j].stream;
            found = stream->id && pattern_matches(patterns->at[i], stream->package);
        }
        if (!found) {
            return error_set(error, ERROR_NOT_FOUND,
                             "--also-package: no package with %s profiles matches \"%s\"",
                             inputs->key.kind, patterns->at[i]);
        }
    }
    return true;
}

static bool push_source(struct inputs *inputs, struct source source, struct error *error)
{
    return vec_push(&inputs->sources, source) || error_no_memory(error);
}

/* While boot profiling is on, an app saves its own samples in boot profiles. */
static bool add_app_sources(struct inputs *inputs, struct tx *tx, int64_t build,
                            struct source source, struct error *error)
{
    struct app_code code;

    if (!app_code_find(tx, build, inputs->key.package, &inputs->arena, &code, error)) {
        return false;
    }
    source.files = code.files;
    if (!push_source(inputs, source, error)) {
        return false;
    }
    if (!code.in_boot_profiles) {
        return true;
    }
    source.is_boot_format = true;
    return store_find_stream(tx, build, kind_boot.name, "", &inputs->arena, &source.stream,
                             error) &&
           push_source(inputs, source, error);
}

static bool add_build(struct inputs *inputs, struct tx *tx, int64_t build, const char *name,
                      struct error *error)
{
    const struct merge_options *options = inputs->options;
    struct source source = {.build = name};

    inputs->builds++;
    if (!store_find_stream(tx, build, inputs->key.kind, inputs_code_package(inputs), &inputs->arena,
                           &source.stream, error)) {
        return false;
    }
    if (options->kind == &kind_regular) {
        return add_app_sources(inputs, tx, build, source, error);
    }
    if (options->kind == &kind_boot &&
        !code_list_platform(tx, build, &inputs->arena, &source.files, error)) {
        return false;
    }
    if (options->kind == &kind_simpleperf &&
        !app_mappings_find(tx, build, source.stream.id, &inputs->arena, &source.mappings, error)) {
        return false;
    }
    if (!push_source(inputs, source, error)) {
        return false;
    }
    return options->also_packages.count == 0 || add_other_packages(inputs, tx, build, name, error);
}

static bool add_other_builds(struct inputs *inputs, struct tx *tx, struct error *error)
{
    const struct strings *patterns = &inputs->options->also_builds;
    struct build_rows builds;

    if (!store_list_builds(tx, &inputs->arena, &builds, error)) {
        return false;
    }
    for (size_t i = 0; i < patterns->count; i++) {
        size_t at = 0;
        while (at < builds.count && !pattern_matches(patterns->at[i], builds.at[at].name)) {
            at++;
        }
        if (at == builds.count) {
            return error_set(error, ERROR_NOT_FOUND, "--also-build: no build matches \"%s\"",
                             patterns->at[i]);
        }
    }
    for (size_t i = 0; i < builds.count; i++) {
        const struct build_row *build = &builds.at[i];
        if (!patterns_match(patterns, build->name) || strcmp(build->name, inputs->key.build) == 0) {
            continue;
        }
        size_t first = inputs->sources.count;
        if (!add_build(inputs, tx, build->id, build->name, error)) {
            return false;
        }
        const struct source *source = &inputs->sources.at[first];
        /* Not every build has every app. */
        bool named = strings_contain(patterns, build->name) && inputs->options->boot_image_merge;
        if (!inputs->options->kind->bears_names && source->files.count == 0 &&
            (named || source->stream.devices > 0)) {
            return inputs_lack_code(inputs, build->name, "pooling", error);
        }
    }
    return true;
}

/* NULL if the same dex file is not among them. */
static struct dex_file_row *find_listed(struct dex_file_rows files,
                                        const struct dex_file_row *wanted)
{
    for (size_t i = 0; i < files.count; i++) {
        if (files.at[i].checksum == wanted->checksum &&
            files.at[i].header_offset == wanted->header_offset &&
            strcmp(files.at[i].entry, wanted->entry) == 0) {
            return &files.at[i];
        }
    }
    return NULL;
}

/* `files` has room for it. */
static void list_update(struct dex_file_rows *files, struct dex_file_row update)
{
    struct dex_file_row *listed = find_listed(*files, &update);

    if (!listed) {
        files->at[files->count++] = update;
    } else if (listed->is_update && !*listed->mapping) {
        listed->mapping = update.mapping;
    }
}

/* Builds share most of their dex files, so each is listed once. */
static bool list_code(struct inputs *inputs, struct error *error)
{
    struct dex_file_rows *files = &inputs->code.files;
    size_t most = 0;

    for (size_t i = 0; i < inputs->sources.count; i++) {
        most += inputs->sources.at[i].files.count;
    }
    files->at = arena_array(&inputs->arena, most, sizeof *files->at);
    if (!files->at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < inputs->sources.count; i++) {
        const struct source *source = &inputs->sources.at[i];
        for (size_t j = 0; j < source->files.count; j++) {
            struct dex_file_row file = source->files.at[j];
            file.is_update |= i > 0;
            if (!file.is_update) {
                files->at[files->count++] = file;
                inputs->own_files++;
            } else if (source->stream.id) {
                list_update(files, file);
            }
        }
    }
    if (inputs->own_files == 0 && inputs->options->also_builds.count > 0) {
        return inputs_lack_code(inputs, inputs->key.build, "pooling", error);
    }
    return inputs->own_files > 0 || inputs->sources.at[0].files.count == 0 ||
           inputs_lack_code(inputs, inputs->key.build, "a jar added with --update", error);
}

static void stamp_stream(const struct stream_row *stream, struct buffer *text)
{
    buffer_varint(text, (uint64_t)stream->id);
    buffer_varint(text, (uint64_t)stream->revision);
}

static bool stamp_recordings(struct inputs *inputs, struct tx *tx, const char *name,
                             struct buffer *text, struct error *error)
{
    struct stream_row stream;
    int64_t build;

    if (!store_find_build(tx, name, &build, error) ||
        !store_find_stream(tx, build, kind_simpleperf.name, "", &inputs->arena, &stream, error)) {
        return false;
    }
    stamp_stream(&stream, text);
    return true;
}

static bool take_digests(struct inputs *inputs, struct tx *tx, int64_t min_package_devices,
                         struct error *error)
{
    cJSON *options = json_new();
    struct buffer text = {0};

    options_write(inputs->options, options);
    bool ok = json_render(options, false, &text, error);
    cJSON_Delete(options);
    buffer_printf(&text, "%lld\n", (long long)min_package_devices);
    for (size_t i = 0; i < inputs->sources.count; i++) {
        const struct source *source = &inputs->sources.at[i];
        buffer_printf(&text, "%s\n", source->build);
        for (size_t j = 0; j < source->files.count; j++) {
            const struct dex_file_row *file = &source->files.at[j];
            buffer_printf(&text, "\t%s%s %s %d %s\n", file->jar_digest, file->mapping, file->role,
                          (int)file->is_update, file->jar);
        }
        for (size_t j = 0; j < source->mappings.count; j++) {
            const struct app_mapping *app = &source->mappings.at[j];
            buffer_printf(&text, "\t%s %s\n", app->digest, app->package);
        }
    }
    inputs->fingerprint = digest_of(buffer_span(&text));

    buffer_u8(&text, inputs->options->force_merge);
    for (size_t i = 0; ok && i < inputs->sources.count; i++) {
        stamp_stream(&inputs->sources.at[i].stream, &text);
        ok = !options_admit_costly(inputs->options) ||
             stamp_recordings(inputs, tx, inputs->sources.at[i].build, &text, error);
    }
    inputs->stamp = digest_of(buffer_span(&text));
    ok = ok && buffer_check(&text, error);
    buffer_fini(&text);
    return ok;
}

bool inputs_read_sources(struct inputs *inputs, struct tx *tx, struct error *error)
{
    const struct merge_options *options = inputs->options;

    inputs->key = (struct job_key){options->job, options->build, options->kind->name,
                                   options->package ? options->package : ""};
    return store_find_build(tx, options->build, &inputs->build, error) &&
           add_build(inputs, tx, inputs->build, options->build, error) &&
           (options->also_builds.count == 0 || add_other_builds(inputs, tx, error)) &&
           check_other_packages(inputs, error) &&
           (options->kind->bears_names || list_code(inputs, error));
}

bool inputs_read(struct inputs *inputs, struct tx *tx, int64_t min_package_devices,
                 struct error *error)
{
    struct arena *arena = &inputs->arena;
    bool ok = inputs_read_sources(inputs, tx, error);

    ok = ok && inputs_default_denylist(inputs, tx, error);
    ok = ok && inputs_settle(inputs, tx, error);
    ok = ok && store_find_job(tx, &inputs->key, arena, &inputs->job, error);
    ok = ok && store_find_result(tx, &inputs->key, false, arena, &inputs->last, error);
    ok = ok && store_list_result_files(tx, inputs->last.id, arena, &inputs->last_files, error);
    return ok && take_digests(inputs, tx, min_package_devices, error);
}
