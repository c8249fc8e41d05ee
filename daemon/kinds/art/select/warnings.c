/* Warns of what an ART merge lacks, and of options and rules that had no effect. */
#include "kinds/art/select/files.h"

#include "dex/descriptor.h"
#include "dex/minified.h"

enum {
    MAX_LISTED_LINES = 1000
};

static bool code_mentions(const struct dex_set *code, const char *dotted, struct buffer *descriptor)
{
    descriptor->size = 0;
    append_class_descriptor(descriptor, dotted);
    const char *text = buffer_string(descriptor);
    for (size_t i = 0; text && i < code->count; i++) {
        if (dex_find_type(&code->at[i].dex, text) != DEX_NO_INDEX) {
            return true;
        }
    }
    return false;
}

static bool report_denylist(struct merge *merge, const struct choice *choice, struct error *error)
{
    const struct strings *names = &choice->criteria.denylist;
    struct buffer descriptor = {0};
    const char *example = NULL;
    size_t count = 0;

    for (size_t i = 0; i < names->count; i++) {
        if (!code_mentions(&merge->inputs.code.own, names->at[i], &descriptor)) {
            json_text(merge_list(merge, "denylist_unmatched"), NULL, names->at[i]);
            example = example ? example : names->at[i];
            count++;
        }
    }
    if (count > 0) {
        merge_warn(merge, "%s has entries that match no class (%zu), such as %s.",
                   choice->output->denylist.name, count, example);
    }
    bool ok = buffer_check(&descriptor, error);
    buffer_fini(&descriptor);
    return ok;
}

static void report_rules(struct merge *merge, const char *option, const char *verb,
                         struct option_files files, struct rule_sets sets)
{
    for (size_t i = 0; i < sets.count; i++) {
        cJSON *entry = json_object(merge_list(merge, "rules"), NULL);
        json_text(entry, "option", option);
        json_text(entry, "name", files.at[i].name);
        cJSON *lines = json_array(entry, "unmatched");
        size_t unmatched = 0;
        for (size_t j = 0; j < rules_count(sets.at[i]); j++) {
            struct rule_line line = rules_line(sets.at[i], j);
            if (!line.matched && unmatched++ < MAX_LISTED_LINES) {
                json_integer(lines, NULL, (int64_t)line.number);
            }
        }
        json_integer(entry, "unmatched_lines", (int64_t)unmatched);
        if (unmatched > 0) {
            merge_warn(merge, "%s has lines that %s nothing (%zu of %zu).", files.at[i].name, verb,
                       unmatched, rules_count(sets.at[i]));
        }
    }
}

static void warn_of_absent_package(struct merge *merge, const char *option, const char *name)
{
    if (!merge_counts_have(&merge->counts, name)) {
        merge_warn(merge, "%s: no sample comes from the package %s.", option, name);
    }
}

/* For an output's first choice, once all of its choices are made. */
static bool report_output(struct merge *merge, const struct choice *choice, struct error *error)
{
    const struct criteria *criteria = &choice->criteria;

    for (size_t i = 0; i < criteria->options.special_packages.count; i++) {
        warn_of_absent_package(merge, "--special-package",
                               criteria->options.special_packages.at[i].name);
    }
    for (size_t i = 0; i < criteria->options.special_shares.count; i++) {
        warn_of_absent_package(merge, "--special-package-share",
                               criteria->options.special_shares.at[i].name);
    }
    for (size_t i = 0; i < criteria->options.always_packages.count; i++) {
        warn_of_absent_package(merge, "--always-package", criteria->options.always_packages.at[i]);
    }
    report_rules(merge, "include", "include", choice->output->include, criteria->include);
    report_rules(merge, "exclude", "exclude", choice->output->exclude, criteria->exclude);
    report_rules(merge, "restrict", "keep", choice->output->restrictions, criteria->restrictions);
    return report_denylist(merge, choice, error);
}

static void report_measurement(struct merge *merge)
{
    const struct measurement *measurement = &choices_of(&merge->inputs)->measurement;
    struct measure_request request = weights_request(&merge->inputs);
    struct error absence;

    if (measurement->timing.event) {
        measure_describe(&measurement->timing, json_object(merge->details, "measured"));
    } else {
        measure_explain_absence(measurement, &request, &absence);
        merge_warn(merge, "--admit-costly admits nothing: %s.", absence.message);
    }
}

static void warn_of_no_denylist(struct merge *merge)
{
    for (size_t i = 0; i < choices_of(&merge->inputs)->count; i++) {
        const struct choice *choice = &choices_of(&merge->inputs)->at[i];
        if (choice->preloaded_file && choice->output->denylist.source == FILE_ABSENT) {
            merge_warn(merge,
                       "No denylist applied, so %s may name a class that stops the boot. Store the "
                       "tree's with `fleetprof file put denylist FILE`.",
                       choice->preloaded_file);
            return;
        }
    }
}

/* The file before `dex` that defines most of its classes too, or NULL. Splits part few. */
static const char *find_other_version(const struct dex_set *code, const struct named_dex *dex)
{
    const char *other = NULL;
    size_t classes = 0;
    size_t shared = 0;

    for (uint32_t type = 0; type < dex->dex.id.type_ids; type++) {
        if (!dex_defines_type(&dex->dex, type)) {
            continue;
        }
        uint32_t index;
        const struct named_dex *first = dex_set_find_class(code, dex_type(&dex->dex, type), &index);
        classes++;
        if (first && strcmp(first->jar, dex->jar) != 0) {
            other = first->jar;
            shared++;
        }
    }
    return 2 * shared > classes ? other : NULL;
}

static void warn_of_two_versions(struct merge *merge)
{
    const struct dex_set *code = &merge->inputs.code.own;

    for (size_t i = 1; i < code->count; i++) {
        const char *other =
            code->at[i].position == 0 ? find_other_version(code, &code->at[i]) : NULL;
        if (other) {
            merge_warn(merge,
                       "%s and %s look like two versions of the app, so each has only its own "
                       "samples. To pool them, unregister one and add it again with --update.",
                       other, code->at[i].jar);
            return;
        }
    }
}

void warn_of_inputs(struct merge *merge)
{
    bool boot = merge->inputs.options->boot_image_merge;

    if (boot && merge->inputs.own_files == 0) {
        merge_warn(merge, "No jars are registered, so there are no text files. Register them with "
                          "`fleetprof build add`.");
    }
    if (!boot && minified_find_unmapped(&merge->inputs.code.own, NULL)) {
        merge_warn(merge, "The app is minified, so the text files have the dex file's names. They "
                          "suit the platform's build, but Gradle needs the source's: register the "
                          "APK with `fleetprof build add --mapping mapping.txt`.");
    }
    if (!boot) {
        warn_of_two_versions(merge);
    }
    warn_of_no_denylist(merge);
    if (choices_of(&merge->inputs)->measured) {
        report_measurement(merge);
    }
}

bool warn_of_outputs(struct merge *merge, struct error *error)
{
    const struct choices *choices = choices_of(&merge->inputs);

    for (size_t i = 0; i < choices->count; i++) {
        bool is_first = i == 0 || choices->at[i - 1].output != choices->at[i].output;
        if (is_first && !report_output(merge, &choices->at[i], error)) {
            return false;
        }
    }
    return true;
}
