/* Fits a merge's outputs to its code: which jars each one covers, and the defaults that follow. */
#include "base/pattern.h"
#include "dex/jar_role.h"
#include "merge/inputs.h"

#define DEFAULT_DENYLIST "denylist"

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

const char *option_needing_code(const struct output_options *output)
{
    if (output->jars.count > 0 || output->skip_jars.count > 0) {
        return "--jars";
    }
    if (output->include.count > 0 || output->exclude.count > 0) {
        return "a rule file";
    }
    if (output->criteria.margin > 0 || output->criteria.entry_margin > 0) {
        return "a margin";
    }
    if (output->baseline.source != FILE_ABSENT ||
        output->preloaded_baseline.source != FILE_ABSENT) {
        return "a baseline";
    }
    if (output->criteria.costly_share > 0) {
        return "--admit-costly";
    }
    return output->name ? "a named output" : NULL;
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
    struct criteria *criteria = &output->criteria;
    bool boot = output_covers_role(inputs, output, ROLE_BOOT);
    bool server = output_covers_role(inputs, output, ROLE_SYSTEM_SERVER);
    bool only_server = inputs->options->boot_image_merge && server && !boot;

    if (criteria->method_threshold == NOT_SET) {
        criteria->method_threshold = only_server ? 0 : default_criteria.method_threshold;
    }
    if (criteria->class_threshold == NOT_SET) {
        criteria->class_threshold = only_server ? 0 : default_criteria.class_threshold;
    }
    if (inputs->own_files == 0) {
        return !option_needing_code(output) ||
               inputs_lack_code(inputs, inputs->key.build, option_needing_code(output), error);
    }
    if (!check_globs(inputs, &output->jars, "--jars", error) ||
        !check_globs(inputs, &output->skip_jars, "--skip-jars", error)) {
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
bool inputs_default_denylist(struct inputs *inputs, struct tx *tx, struct error *error)
{
    struct merge_options *options = inputs->options;
    bool is_stored = false;

    if (!options->boot_image_merge) {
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

bool inputs_settle(struct inputs *inputs, struct tx *tx, struct error *error)
{
    bool ok = options_load_files(inputs->options, tx, error);

    for (size_t i = 0; ok && i < inputs->options->output_count; i++) {
        ok = settle_output(inputs, &inputs->options->outputs[i], error);
    }
    return ok;
}
