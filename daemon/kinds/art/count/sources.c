#include "kinds/art/count/sources.h"

#include "base/shell.h"
#include "kinds/art/count/app_code.h"

bool art_lack_code(const struct inputs *inputs, const char *build, const char *need,
                   struct error *error)
{
    const char *package = inputs_stream_package(inputs);
    return error_set(error, ERROR_INVALID,
                     "build \"%s\" has no registered jars%s, which %s needs; run `fleetprof build "
                     "add%s%s JAR...`",
                     build, *package ? " of this app" : "", need,
                     shell_option("--package", package).text, shell_operand(build).text);
}

const char *option_needing_code(const struct art_options *options,
                                const struct output_options *output)
{
    if (output->jars.count > 0) {
        return "--jars";
    }
    if (output->skip_jars.count > 0) {
        return "--skip-jars";
    }
    if (output->include.count > 0 || output->exclude.count > 0 || output->restrictions.count > 0) {
        return "a rule file";
    }
    if (output->budget_methods != NOT_SET || output->budget_bytes != NOT_SET ||
        output->budget_preloaded != NOT_SET) {
        return "a budget";
    }
    if (options->max_coverage_loss != NOT_SET) {
        return "--max-coverage-loss";
    }
    if (output->margin > 0 || output->entry_margin > 0) {
        return "a margin";
    }
    if (output->baseline.source != FILE_ABSENT ||
        output->preloaded_baseline.source != FILE_ABSENT) {
        return "a baseline";
    }
    if (output->costly_share > 0) {
        return "--admit-costly";
    }
    return output->name ? "a named output" : NULL;
}

/* Adds, as updates, other builds' jars that name what neither it nor the merge's own build does. */
static bool borrow_jars(struct inputs *inputs, struct tx *tx, int64_t build, struct source *source,
                        struct error *error)
{
    struct dex_file_rows own = source->files;
    struct dex_file_rows borrowed;

    if (!store_list_borrowed_jars(tx, source->stream.id, build, inputs->build, &inputs->arena,
                                  &borrowed, error)) {
        return false;
    }
    if (borrowed.count == 0) {
        return true;
    }
    source->files.count = own.count + borrowed.count;
    source->files.at = arena_array(&inputs->arena, source->files.count, sizeof *own.at);
    if (!source->files.at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < source->files.count; i++) {
        source->files.at[i] = i < own.count ? own.at[i] : borrowed.at[i - own.count];
    }
    return true;
}

bool art_find_boot_code(struct inputs *inputs, struct tx *tx, int64_t build, struct error *error)
{
    struct source *source = vec_last(&inputs->sources);

    if (!code_list_platform(tx, build, &inputs->arena, &source->files, error)) {
        return false;
    }
    if (build == inputs->build || !source->stream.id) {
        return true;
    }
    return borrow_jars(inputs, tx, build, source, error);
}

bool art_find_app_code(struct inputs *inputs, struct tx *tx, int64_t build, struct error *error)
{
    struct app_code code;

    if (!app_code_find(tx, build, inputs->key.package, &inputs->arena, &code, error)) {
        return false;
    }
    vec_last(&inputs->sources)->files = code.files;
    if (!code.in_boot_profiles) {
        return true;
    }
    /* While boot profiling is on, an app saves its own samples in boot profiles. */
    struct source boot = *vec_last(&inputs->sources);
    boot.other_kind = KIND_BOOT;
    if (!store_find_stream(tx, build, KIND_BOOT, "", &inputs->arena, &boot.stream, error)) {
        return false;
    }
    if (!vec_push(&inputs->sources, boot)) {
        return error_no_memory(error);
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
bool art_list_code(struct inputs *inputs, struct error *error)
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
        return art_lack_code(inputs, inputs->key.build, "pooling", error);
    }
    if (inputs->own_files == 0 && inputs->sources.at[0].files.count > 0) {
        return art_lack_code(inputs, inputs->key.build, "a jar added with --update", error);
    }
    return true;
}
