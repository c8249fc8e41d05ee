/*
 * A target's state is made of parts: one for its own build, one for the pooled builds, and one for
 * the stored files. With the count of deletions, no state ever comes back. That matters because a
 * merge reads later than its target was surveyed, and may see something that is then deleted.
 *
 * The hash of a set is the sum of its members' hashes, so that the pooled builds are added up once,
 * and not once for each target.
 *
 * If the job has one target on a build, the build's part covers just what that merge would read.
 * With a glob of apps that would take as long as the stamps do. So the part then covers the streams
 * that all apps share, and each target adds its own stream and every registered file of its app.
 */
#include "maintenance/outlines.h"

#include "base/pattern.h"
#include "merge/inputs.h"
#include "store/schedules.h"

struct build_part {
    const char *name; /* first, for strings_compare() */
    uint64_t hash;
    bool is_pooled;
    struct stream_rows streams;
};

struct app_part {
    uint64_t code;
    uint64_t pooled_streams;
};

struct parts {
    const struct outline_survey *survey;
    bool by_app;
    VEC(struct build_part) builds; /* by name */
    uint64_t pooled;
    size_t pooled_count; /* even a build without streams makes a merge a pooled one */
    uint64_t files;
    int64_t deletions;
    struct intern_table packages;
    VEC(struct app_part) apps; /* beside them */
    struct arena arena;
};

bool outline_options(struct merge_options *options, int64_t min_package_devices, uint64_t *hash,
                     struct error *error)
{
    const struct stream_kind *kind = options_kind(options);
    struct buffer text = {0};

    if (kind->load_option_files && !kind->load_option_files(options, error)) {
        return false;
    }
    json_forget();
    cJSON *written = json_new();
    json_text(written, "release", PACKAGE_VERSION); /* whose stamps may be made in another way */
    json_bool(written, "force_merge", options->force_merge);
    options_write(options, written);
    bool ok = json_render(written, false, &text, error);
    *hash = digest_number((uint64_t)min_package_devices, buffer_span(&text));
    cJSON_Delete(written);
    buffer_fini(&text);
    return ok;
}

int64_t outline_of(const struct target *target, uint64_t options_hash, const char *stamp)
{
    return (int64_t)digest_number(target->state + options_hash, span_of_text(stamp));
}

static uint64_t hash_stream(const struct stream_row *stream)
{
    return digest_number((uint64_t)stream->id, SPAN_OF(stream->revision));
}

static bool find_app(struct parts *parts, const char *package, struct app_part **app,
                     struct error *error)
{
    size_t number;

    if (!intern_table_add(&parts->packages, span_of_text(package), &number, error)) {
        return false;
    }
    if (number == parts->apps.count && !vec_push(&parts->apps, (struct app_part){0})) {
        return error_no_memory(error);
    }
    *app = &parts->apps.at[number];
    return true;
}

static bool add_app_file(void *parts, const struct app_file_row *file, struct error *error)
{
    struct app_part *app;

    if (!find_app(parts, file->package, &app, error)) {
        return false;
    }
    app->code += digest_number((uint64_t)file->id, span_of_text(file->mapping));
    return true;
}

static bool add_stream(struct parts *parts, struct build_part *build,
                       const struct stream_row *stream, bool *has_samples, struct error *error)
{
    const struct merge_options *options = parts->survey->options;
    struct app_part *app;

    /* Any merge may read the streams that span packages: for an app's samples, or for weights. */
    if (!*stream->package || patterns_match(&options->also_packages, stream->package)) {
        build->hash += hash_stream(stream);
        *has_samples = true;
        return true;
    }
    if (!parts->by_app || !build->is_pooled) {
        return true;
    }
    if (!find_app(parts, stream->package, &app, error)) {
        return false;
    }
    app->pooled_streams += hash_stream(stream);
    return true;
}

static bool add_sources(const struct parts *parts, struct tx *tx, int64_t id,
                        struct build_part *build, bool *has_samples, struct error *error)
{
    struct inputs inputs = inputs_for(parts->survey->options);
    struct buffer text = {0};

    /* As a pooled build of no merge, it borrows all the code that it would for any. */
    inputs.build = build->is_pooled ? 0 : id;
    bool ok = inputs_add_build(&inputs, tx, id, build->name, error);
    for (size_t i = 0; ok && i < inputs.sources.count; i++) {
        const struct source *source = &inputs.sources.at[i];
        source_append_code(source, &text);
        build->hash += hash_stream(&source->stream);
        *has_samples |= source->stream.id != 0;
    }
    if (ok) {
        build->hash += digest_number(0, buffer_span(&text));
        ok = buffer_check(&text, error);
    }
    buffer_fini(&text);
    inputs_fini(&inputs);
    return ok;
}

static bool add_build(struct parts *parts, struct tx *tx, const struct build_row *row,
                      struct error *error)
{
    const struct merge_options *options = parts->survey->options;
    struct build_part build = {.name = row->name,
                               .is_pooled = patterns_match(&options->also_builds, row->name)};
    bool has_samples = false;

    if (!build.is_pooled && !pattern_matches(options->build, row->name)) {
        return true;
    }
    if (!store_list_streams(tx, row->id, &parts->arena, &build.streams, error)) {
        return false;
    }
    for (size_t i = 0; i < build.streams.count; i++) {
        if (!add_stream(parts, &build, &build.streams.at[i], &has_samples, error)) {
            return false;
        }
    }
    if (!parts->by_app && !add_sources(parts, tx, row->id, &build, &has_samples, error)) {
        return false;
    }
    parts->pooled += build.is_pooled && has_samples ? build.hash : 0;
    parts->pooled_count += build.is_pooled;
    return vec_push(&parts->builds, build) ? true : error_no_memory(error);
}

static bool read_parts(struct parts *parts, struct tx *tx, struct error *error)
{
    struct build_rows builds;
    struct file_rows files;

    if (!store_list_builds(tx, &parts->arena, &builds, error)) {
        return false;
    }
    for (size_t i = 0; i < builds.count; i++) {
        if (!add_build(parts, tx, &builds.at[i], error)) {
            return false;
        }
    }
    if (!store_count_deletions(tx, &parts->deletions, error)) {
        return false;
    }
    if (!store_list_files(tx, &parts->arena, &files, error)) {
        return false;
    }
    for (size_t i = 0; i < files.count; i++) {
        uint64_t named =
            digest_number((uint64_t)files.at[i].version, span_of_text(files.at[i].name));
        parts->files += digest_number(named, span_of_text(files.at[i].sha256));
    }
    return parts->by_app ? store_each_app_file(tx, add_app_file, parts, error) : true;
}

static int compare_streams(const void *left, const void *right)
{
    const struct stream_row *a = left;
    const struct stream_row *b = right;
    int order = strcmp(a->kind, b->kind);

    return order ? order : strcmp(a->package, b->package);
}

/* Returns 0 if the target has none, and so is always looked at. */
static uint64_t state_of(const struct parts *parts, const struct target *target)
{
    const struct build_part *build = vec_find(&parts->builds, &target->build, strings_compare);
    struct app_part app = {0};
    uint64_t own_stream = 0;
    size_t number;

    /* The build may have gone since the targets were listed. The unnamed app may be any app. */
    if (!build || (parts->by_app && !target->package)) {
        return 0;
    }
    if (parts->by_app) {
        struct stream_row wanted = {.kind = options_kind(parts->survey->options)->name,
                                    .package = target->package};
        const struct stream_row *stream = vec_find(&build->streams, &wanted, compare_streams);
        own_stream = stream ? hash_stream(stream) : 0;
        if (intern_table_find(&parts->packages, span_of_text(target->package), &number)) {
            app = parts->apps.at[number];
        }
    }
    bool pools = parts->pooled_count > (size_t)build->is_pooled;
    uint64_t state[] = {
        build->hash,
        own_stream,
        app.code,
        parts->pooled,
        app.pooled_streams,
        parts->files,
        (uint64_t)parts->deletions,
    };
    return digest_number(pools, SPAN_OF(state));
}

static int compare_outlines(const void *left, const void *right)
{
    const struct outline_row *a = left;
    const struct outline_row *b = right;
    int order = strcmp(a->build, b->build);

    return order ? order : strcmp(a->package, b->package);
}

static bool compare_with_stored(struct parts *parts, struct tx *tx, struct error *error)
{
    const struct outline_survey *survey = parts->survey;
    struct outline_rows rows;

    if (!store_list_outlines(tx, survey->options->job, options_kind(survey->options)->name,
                             &parts->arena, &rows, error)) {
        return false;
    }
    for (size_t i = 0; i < survey->targets->count; i++) {
        struct target *target = &survey->targets->at[i];
        struct outline_row wanted = {.build = target->build,
                                     .package = target->package ? target->package : ""};
        const struct outline_row *row = vec_find(&rows, &wanted, compare_outlines);

        target->state = state_of(parts, target);
        if (row && target->state) {
            target->is_up_to_date =
                row->outline == outline_of(target, survey->options_hash, row->stamp);
        }
    }
    return true;
}

bool outlines_survey(struct tx *tx, void *context, struct error *error)
{
    const struct outline_survey *survey = context;
    struct parts parts = {.survey = survey, .by_app = options_take_many_apps(survey->options)};
    bool ok = read_parts(&parts, tx, error);

    if (ok) {
        ok = compare_with_stored(&parts, tx, error);
    }
    vec_free(&parts.builds);
    intern_table_fini(&parts.packages);
    vec_free(&parts.apps);
    arena_fini(&parts.arena);
    return ok;
}
