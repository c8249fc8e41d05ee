#include "merge/inputs.h"

#include "base/budget.h"
#include "base/pattern.h"
#include "merge/device_set.h"
#include "merge/result_snapshot.h"
#include "store/listings.h"

struct inputs inputs_for(struct merge_options *options)
{
    const struct stream_kind *kind = options_kind(options);

    return (struct inputs){
        .options = options,
        .kind = kind,
        .key = {options->job, options->build, kind->name, options->package ? options->package : ""},
    };
}

void inputs_fini(struct inputs *inputs)
{
    if (inputs->prepared) {
        inputs->kind->release(inputs->prepared);
    }
    vec_free(&inputs->kept_files);
    vec_free(&inputs->other_streams);
    vec_free(&inputs->sources);
    code_fini(&inputs->code);
    arena_fini(&inputs->arena);
}

const char *inputs_stream_package(const struct inputs *inputs)
{
    return inputs->kind->spans_packages ? "" : inputs->key.package;
}

static const struct result_file_row *find_file(struct result_file_rows files, const char *name)
{
    for (size_t i = 0; i < files.count; i++) {
        if (strcmp(files.at[i].name, name) == 0) {
            return &files.at[i];
        }
    }
    return NULL;
}

const struct result_file_row *inputs_last_file(const struct inputs *inputs, const char *name)
{
    return find_file(inputs->last_files, name);
}

const struct result_file_row *inputs_kept_file(const struct inputs *inputs, const char *name)
{
    return inputs_are_from_result(inputs) ? find_file(inputs->inherited, name) : NULL;
}

static bool find_earlier(struct inputs *inputs, struct tx *tx, const char *job, const char *file,
                         enum reach reach, struct earlier_result *earlier, struct error *error)
{
    struct job_key key = {job, inputs->key.build, inputs->key.kind, inputs->key.package};
    struct earlier_results results;

    *earlier = (struct earlier_result){0};
    if (!store_list_earlier_results(tx, &key, file, &inputs->arena, &results, error)) {
        return false;
    }
    if (reach == REACH_ANY_BUILD && results.count > 0) {
        *earlier = results.at[0];
    }
    /* From the oldest on, so that the newest pooled one is left. */
    for (size_t i = results.count; i-- > 0;) {
        if (strcmp(results.at[i].build, inputs->key.build) == 0) {
            *earlier = results.at[i];
            return true;
        }
        if (pooled_builds_reach(&inputs->pooled, inputs->options, results.at[i].build)) {
            *earlier = results.at[i];
        }
    }
    return true;
}

bool inputs_find_earlier(struct inputs *inputs, struct tx *tx, const char *file, enum reach reach,
                         struct earlier_result *earlier, struct error *error)
{
    return find_earlier(inputs, tx, inputs->key.name, file, reach, earlier, error);
}

static bool read_job_baseline(struct inputs *inputs, struct tx *tx, const char *file,
                              struct span *content, bool *found, struct error *error)
{
    struct earlier_result earlier;
    struct buffer text = {0};

    if (!find_earlier(inputs, tx, inputs_baseline_job(inputs), file, REACH_POOLED_BUILDS, &earlier,
                      error)) {
        return false;
    }
    *found = earlier.id != 0;
    if (!*found) {
        return true;
    }
    bool ok = store_read_result_file(tx, earlier.id, file, &text, error);
    if (ok) {
        budget_grant((int64_t)text.size);
        *content = buffer_span(&text);
        ok = arena_keep(&inputs->arena, content, error);
    }
    buffer_fini(&text);
    return ok;
}

static bool read_inherited_files(struct inputs *inputs, struct tx *tx, struct error *error)
{
    int64_t result = inputs->options->from_result;
    struct listed_result listed;
    cJSON *options = NULL;

    if (inputs_are_from_result(inputs)) {
        return true;
    }
    /* The result may have gone while the merge waited for its turn. */
    if (!store_get_result(tx, result, &inputs->arena, &listed, error)) {
        return false;
    }
    budget_begin_exempt();
    bool ok = result_snapshot_load_setting(tx, result, &inputs->arena, &options, &inputs->inherited,
                                           error);
    cJSON_Delete(options);
    budget_end_exempt();
    return ok;
}

bool inputs_read_baseline(struct inputs *inputs, struct tx *tx, const char *file,
                          struct span *content, bool *found, struct error *error)
{
    bool is_first = !inputs->seeks_baseline;

    inputs->seeks_baseline = true;
    if (inputs->options->from_result == NOT_SET) {
        if (!read_job_baseline(inputs, tx, file, content, found, error)) {
            return false;
        }
    } else {
        if (is_first && !read_inherited_files(inputs, tx, error)) {
            return false;
        }
        const struct result_file_row *kept = find_file(inputs->inherited, file);
        *found = kept != NULL;
        *content = kept ? kept->stored : (struct span){0};
    }
    if (*found && !vec_push(&inputs->kept_files, (struct kept_file){file, *content, true})) {
        return error_no_memory(error);
    }
    return true;
}

bool find_package(struct tx *tx, const struct merge_options *options, const char *build,
                  struct nearest *nearest, bool *found, struct error *error)
{
    struct arena arena = {0};
    struct build_rows builds = {0};
    int64_t own;

    if (!store_find_build(tx, build, &own, error)) {
        return false;
    }
    bool ok = store_find_package(tx, own, options->package, nearest, found, error);
    if (ok && !*found && options->also_builds.count > 0) {
        ok = store_list_builds(tx, &arena, &builds, error);
    }
    for (size_t i = 0; ok && !*found && i < builds.count; i++) {
        if (builds.at[i].id != own && patterns_match(&options->also_builds, builds.at[i].name)) {
            ok = store_find_package(tx, builds.at[i].id, options->package, nearest, found, error);
        }
    }
    arena_fini(&arena);
    return ok;
}

static bool add_other_packages(struct inputs *inputs, struct tx *tx, int64_t build,
                               const char *name, struct error *error)
{
    struct stream_rows streams;

    if (!store_list_streams(tx, build, &inputs->arena, &streams, error)) {
        return false;
    }
    for (size_t i = 0; i < streams.count; i++) {
        const struct stream_row *stream = &streams.at[i];
        bool is_sibling = strcmp(stream->kind, inputs->key.kind) == 0 &&
                          strcmp(stream->package, inputs->key.package) != 0;
        if (!is_sibling || !patterns_match(&inputs->options->also_packages, stream->package)) {
            continue;
        }
        if (!vec_push(&inputs->sources, (struct source){.build = name, .stream = *stream})) {
            return error_no_memory(error);
        }
    }
    return true;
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

bool inputs_add_build(struct inputs *inputs, struct tx *tx, int64_t build, const char *name,
                      struct error *error)
{
    struct source source = {.build = name};

    inputs->builds++;
    if (!store_find_stream(tx, build, inputs->key.kind, inputs_stream_package(inputs),
                           &inputs->arena, &source.stream, error)) {
        return false;
    }
    if (!vec_push(&inputs->sources, source)) {
        return error_no_memory(error);
    }
    if (inputs->kind->find_code && !inputs->kind->find_code(inputs, tx, build, error)) {
        return false;
    }
    if (inputs->options->also_packages.count == 0) {
        return true;
    }
    return add_other_packages(inputs, tx, build, name, error);
}

bool inputs_add_pooled_builds(struct inputs *inputs, struct tx *tx, struct merge_options *merge,
                              struct error *error)
{
    if (!pooled_builds_list(tx, merge, &inputs->arena, &inputs->pooled, error)) {
        return false;
    }
    for (size_t i = 0; i < inputs->pooled.rows.count; i++) {
        const struct build_row *build = &inputs->pooled.rows.at[i];
        if (!inputs_add_build(inputs, tx, build->id, build->name, error)) {
            return false;
        }
    }
    return true;
}

static bool pattern_matches_a_build(const char *pattern, struct build_rows builds)
{
    for (size_t i = 0; i < builds.count; i++) {
        if (pattern_matches(pattern, builds.at[i].name)) {
            return true;
        }
    }
    return false;
}

static bool add_other_builds(struct inputs *inputs, struct tx *tx, struct error *error)
{
    const struct strings *patterns = &inputs->options->also_builds;
    struct build_rows builds;

    if (patterns->count == 0) {
        return true;
    }
    if (!store_list_builds(tx, &inputs->arena, &builds, error)) {
        return false;
    }
    for (size_t i = 0; i < patterns->count; i++) {
        if (!pattern_matches_a_build(patterns->at[i], builds)) {
            return error_set(error, ERROR_NOT_FOUND, "--also-build: no build matches \"%s\"",
                             patterns->at[i]);
        }
    }
    return inputs_add_pooled_builds(inputs, tx, inputs->options, error);
}

bool inputs_read_sources(struct inputs *inputs, struct tx *tx, struct error *error)
{
    if (!store_find_build(tx, inputs->key.build, &inputs->build, error)) {
        return false;
    }
    if (!inputs_add_build(inputs, tx, inputs->build, inputs->key.build, error)) {
        return false;
    }
    if (!add_other_builds(inputs, tx, error)) {
        return false;
    }
    return check_other_packages(inputs, error);
}

void source_append_code(const struct source *source, struct buffer *text)
{
    buffer_printf(text, "%s\n", source->build);
    for (size_t i = 0; i < source->files.count; i++) {
        const struct dex_file_row *file = &source->files.at[i];
        buffer_printf(text, "\t%s%s %s %d %s\n", file->jar_digest, file->mapping, file->role,
                      (int)file->is_update, file->jar);
    }
    for (size_t i = 0; i < source->mappings.count; i++) {
        const struct app_mapping *app = &source->mappings.at[i];
        buffer_printf(text, "\t%s %s\n", app->digest, app->package);
    }
}

/* A pooled build without a stream adds nothing, so registering one must not change every job. */
static bool adds_to_merge(const struct inputs *inputs, size_t source)
{
    return source == 0 || inputs->sources.at[source].stream.id != 0;
}

static void append_sources(const struct inputs *inputs, struct buffer *text)
{
    bool has_other_build = false;

    for (size_t i = 0; i < inputs->sources.count; i++) {
        const struct source *source = &inputs->sources.at[i];
        if (adds_to_merge(inputs, i)) {
            source_append_code(source, text);
            has_other_build |= strcmp(source->build, inputs->key.build) != 0;
        }
    }
    /* A pooled merge has other keys, even if it finds nothing to pool. */
    if (inputs->builds > 1 && !has_other_build) {
        buffer_text(text, "pooled\n");
    }
}

static void append_revision(const struct stream_row *stream, struct buffer *text)
{
    buffer_varint(text, (uint64_t)stream->id);
    buffer_varint(text, (uint64_t)stream->revision);
}

/*
 * Results store the fingerprint, and a merge whose own differs publishes however little changed. So
 * any change to this text, or to the order of the options, makes every job publish once.
 */
static bool take_digests(struct inputs *inputs, int64_t min_package_devices, struct error *error)
{
    cJSON *options = json_new();
    struct buffer text = {0};

    options_write(inputs->options, options);
    bool ok = json_render(options, false, &text, error);
    cJSON_Delete(options);

    buffer_printf(&text, "%lld\n", (long long)min_package_devices);
    append_sources(inputs, &text);
    inputs->fingerprint = digest_of(buffer_span(&text));

    buffer_u8(&text, inputs->options->force_merge);
    for (size_t i = 0; i < inputs->sources.count; i++) {
        if (adds_to_merge(inputs, i)) {
            append_revision(&inputs->sources.at[i].stream, &text);
        }
    }
    for (size_t i = 0; i < inputs->other_streams.count; i++) {
        if (inputs->other_streams.at[i].id) {
            append_revision(&inputs->other_streams.at[i], &text);
        }
    }
    inputs->stamp = digest_of(buffer_span(&text));

    if (ok) {
        ok = buffer_check(&text, error);
    }
    buffer_fini(&text);
    return ok;
}

bool inputs_read_job(struct inputs *inputs, struct tx *tx, int64_t min_package_devices,
                     struct error *error)
{
    struct arena *arena = &inputs->arena;

    if (!store_find_job(tx, &inputs->key, arena, &inputs->job, error)) {
        return false;
    }
    if (!store_find_result(tx, &inputs->key, false, arena, &inputs->last, error)) {
        return false;
    }
    if (!store_list_result_files(tx, inputs->last.id, arena, &inputs->last_files, error)) {
        return false;
    }
    return take_digests(inputs, min_package_devices, error);
}

bool inputs_read(struct inputs *inputs, struct tx *tx, int64_t min_package_devices,
                 struct error *error)
{
    struct arena *arena = &inputs->arena;

    if (!inputs_read_sources(inputs, tx, error)) {
        return false;
    }
    if (!check_skip_labels(tx, &inputs->options->skip_labels, inputs->key.name, arena,
                           &inputs->bygone_labels, error)) {
        return false;
    }
    if (!inputs_settle(inputs, tx, error)) {
        return false;
    }
    return inputs_read_job(inputs, tx, min_package_devices, error);
}

bool inputs_settle(struct inputs *inputs, struct tx *tx, struct error *error)
{
    return inputs->kind->settle ? inputs->kind->settle(inputs, tx, error) : true;
}

bool inputs_prepare(struct inputs *inputs, struct tx *tx, struct error *error)
{
    return inputs->kind->prepare ? inputs->kind->prepare(inputs, tx, error) : true;
}

bool inputs_check_verdicts(const struct inputs *inputs, struct error *error)
{
    return inputs->kind->check_verdicts ? inputs->kind->check_verdicts(inputs, error) : true;
}

/* Returns NULL if memory runs out. */
static const char *add_sentence(struct arena *arena, const char *advice,
                                const struct stream_kind *kind, bool is_other_kind,
                                bool needs_package)
{
    const char *switches = "";
    const char *format = "";

    if (is_other_kind && kind->format) {
        switches = "give --format ";
        format = kind->format;
    } else if (is_other_kind) {
        switches = kind->boot_image_merge ? "give --boot-image-merge"
                                          : "leave out --boot-image-merge and --format";
    }
    return arena_printf(arena, "%s For the build's %s samples, %s%s%s%s.", advice, kind->name,
                        switches, format, is_other_kind && needs_package ? ", and " : "",
                        needs_package ? "name the app with --package" : "");
}

bool advise_on_other_streams(struct tx *tx, const struct job_key *key, int64_t min_package_devices,
                             struct arena *arena, const char **advice, struct error *error)
{
    const struct stream_kind *last = NULL;
    struct stream_rows streams;
    int64_t build;

    *advice = "";
    if (!store_find_build(tx, key->build, &build, error)) {
        return false;
    }
    if (!store_list_streams(tx, build, arena, &streams, error)) {
        return false;
    }
    /* They come by kind, and within a kind the one without a package is first. */
    for (size_t i = 0; i < streams.count; i++) {
        const struct stream_row *stream = &streams.at[i];
        const struct stream_kind *kind = stream_kind_find(stream->kind);
        bool is_rare = *stream->package && stream->devices < min_package_devices;
        if (!kind || kind == last || is_rare) {
            continue;
        }
        bool is_other_kind = strcmp(stream->kind, key->kind) != 0;
        bool fits = kind->spans_packages || strcmp(stream->package, key->package) == 0;
        if (fits && !is_other_kind) {
            *advice = "";
            return true;
        }
        if (fits || !*key->package) {
            last = kind;
            *advice = add_sentence(arena, *advice, kind, is_other_kind, !fits);
        }
        if (!*advice) {
            return error_no_memory(error);
        }
    }
    return true;
}
