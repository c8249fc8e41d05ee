/* Tells of the samples that fit no registered dex file, and how to register what they need. */
#include "kinds/art/select/files.h"

#include <math.h>

#include "base/shell.h"
#include "dex/jar_role.h"

enum {
    MAX_LISTED_DEX_FILES = 5000,
    POOLED_PERCENT = 25 /* the most that is asked of the devices of builds without jars */
};

/* One or two faulty devices may be all that report a jar, and must not hold a fleet's merge. */
static bool falls_short(const struct dex_fit *fit, int64_t percent, int64_t all_devices)
{
    int64_t unmatched = fit->devices - fit->matched;
    bool are_few = unmatched <= 2 && unmatched * 100 <= (100 - percent) * all_devices;

    return !are_few && fit->matched * 100 < percent * fit->devices;
}

static bool is_selected(const struct choices *choices, size_t place)
{
    for (size_t i = 0; i < choices->count; i++) {
        if (choices->at[i].in_scope[place]) {
            return true;
        }
    }
    return false;
}

/* The figures by which too few devices match the dex file, or NULL if enough do. */
static const struct dex_fit *find_misfit(const struct inputs *inputs,
                                         const struct merge_counts *counts, size_t place)
{
    const struct matching *matching = art_matching(counts);
    int64_t percent = art_options_of(inputs)->min_matched_percent;

    if (!matching->registered_fit || !is_selected(choices_of(inputs), place)) {
        return NULL;
    }
    if (falls_short(&matching->registered_fit[place], percent, counts->devices_seen)) {
        return &matching->registered_fit[place];
    }
    /* A build without jars is expected to match only in part, but must not starve a jar of votes.
     */
    if (falls_short(&matching->overall_fit[place], MIN(percent, POOLED_PERCENT),
                    counts->devices_seen)) {
        return &matching->overall_fit[place];
    }
    return NULL;
}

bool art_matches_too_few(const struct inputs *inputs, const struct merge_counts *counts)
{
    for (size_t place = 0; place < inputs->code.own.count; place++) {
        if (find_misfit(inputs, counts, place)) {
            return true;
        }
    }
    return false;
}

/* Names each jar that too few devices match, with the figures of its first such dex file. */
static void list_misfits(const struct merge *merge, struct buffer *text)
{
    const struct dex_set *code = &merge->inputs.code.own;
    const struct dex_fit *overall = art_matching(&merge->counts)->overall_fit;
    const char *last = NULL;

    for (size_t place = 0; place < code->count; place++) {
        const struct dex_fit *fit = find_misfit(&merge->inputs, &merge->counts, place);
        const char *jar = code->at[place].jar;
        if (fit && !(last && strcmp(last, jar) == 0)) {
            buffer_printf(text, "%s%s (%lld of %lld%s)", last ? ", " : "", jar,
                          (long long)fit->matched, (long long)fit->devices,
                          fit == &overall[place] ? " with the pooled builds that lack jars" : "");
            last = jar;
        }
    }
}

static bool hold_for_misfits(struct merge *merge, struct error *error)
{
    struct buffer jars = {0};

    list_misfits(merge, &jars);
    json_text(merge->details, "gate", "min_matched_percent");
    bool ok = buffer_string(&jars) ? true : error_no_memory(error);
    if (ok) {
        ok = merge_conclude(
            merge, OUTCOME_HELD, error,
            "Too few devices match %s, and --min-matched-percent is %d. They probably run other "
            "versions: register the right jars, or add those of a mainline update with `fleetprof "
            "build add --update`. The report's `unregistered` has the commands.",
            buffer_string(&jars), (int)art_options_of(&merge->inputs)->min_matched_percent);
    }
    buffer_fini(&jars);
    return ok;
}

/* Of the selected jars. */
struct jar_use {
    size_t used;
    size_t unused;
    struct buffer unused_names;
    const char *unused_essential; /* one that every process runs, or NULL */
};

/* `has_samples` is by the place of each jar's first dex file. */
static void sort_jars(const struct inputs *inputs, const bool *has_samples, struct jar_use *use)
{
    for (size_t place = 0; place < inputs->code.own.count; place++) {
        const struct named_dex *dex = &inputs->code.own.at[place];
        if (dex->position > 0 || !is_selected(choices_of(inputs), place)) {
            continue;
        }
        if (has_samples[place]) {
            use->used++;
            continue;
        }
        buffer_printf(&use->unused_names, "%s%s", use->unused > 0 ? ", " : "", dex->jar);
        use->unused++;
        if (strcmp(dex->jar, "core-oj.jar") == 0 || strcmp(dex->jar, "framework.jar") == 0) {
            use->unused_essential = dex->jar;
        }
    }
}

/* The match test cannot see a jar whose name no device reports. */
static bool check_unused_jars(struct merge *merge, struct error *error)
{
    const struct dex_set *code = &merge->inputs.code.own;
    bool *has_samples = arena_array(&merge->arena, code->count, sizeof *has_samples);
    bool may_hold = art_options_of(&merge->inputs)->min_matched_percent > 0;
    struct jar_use use = {0};

    if (!has_samples) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < merge->counts.columns.count; i++) {
        size_t place = merge->counts.columns.at[i].place;
        has_samples[place - code->at[place].position] = true;
    }
    sort_jars(&merge->inputs, has_samples, &use);
    if (use.used > 0 && use.unused > 0 && buffer_string(&use.unused_names)) {
        merge_warn(merge, "No sample is of %s.", buffer_string(&use.unused_names));
    }
    bool ok = buffer_check(&use.unused_names, error);
    buffer_fini(&use.unused_names);
    if (!ok || !may_hold || !use.unused_essential || use.used <= use.unused) {
        return ok;
    }
    json_text(merge->details, "gate", "min_matched_percent");
    return merge_conclude(merge, OUTCOME_HELD, error,
                          "No device matches %s, although every process runs it. Register the jar "
                          "that the devices have, or leave it out with --skip-jars.",
                          use.unused_essential);
}

/* A result's counts do not say how well its devices matched, only that they passed its own test. */
static bool asks_for_better_match(const struct merge *merge)
{
    const cJSON *passed =
        json_member(json_member(merge->kept_report, "options"), "min_matched_percent");

    return (double)art_options_of(&merge->inputs)->min_matched_percent > json_number_value(passed);
}

bool art_check_counts(struct merge *merge, struct error *error)
{
    if (!merge->inputs.options->boot_image_merge || merge->inputs.code.own.count == 0) {
        return true;
    }
    if (merge->kept_report && asks_for_better_match(merge)) {
        return error_set(error, ERROR_INVALID,
                         "a result's samples are fixed, so its --min-matched-percent cannot rise; "
                         "give --from-result in place of --result");
    }
    if (art_matches_too_few(&merge->inputs, &merge->counts)) {
        return hold_for_misfits(merge, error);
    }
    return check_unused_jars(merge, error);
}

static const struct dex_file_row *find_jar(struct dex_file_rows files, struct span jar)
{
    for (size_t i = 0; i < files.count; i++) {
        if (span_equal(span_of_text(files.at[i].jar), jar)) {
            return &files.at[i];
        }
    }
    return NULL;
}

/* Without --update, a second version of a jar would replace the first. */
static bool follows_other_version(const struct unmatched_dex *unmatched, size_t at)
{
    for (size_t i = 0; i < at; i++) {
        if (unmatched[i].source == unmatched[at].source &&
            strcmp(unmatched[i].key, unmatched[at].key) == 0 &&
            unmatched[i].checksum != unmatched[at].checksum) {
            return true;
        }
    }
    return false;
}

/* What keeps a jar's role, where its name alone would give it another. */
static const char *role_switch(const struct dex_file_row *jar_row)
{
    if (strcmp(jar_row->role, ROLE_SYSTEM_SERVER) == 0) {
        return "--system-server ";
    }
    if (strcmp(jar_row->role, ROLE_MAINLINE) == 0) {
        return "--mainline ";
    }
    enum jar_role by_name = jar_role_by_name(jar_row->jar);
    return by_name == JAR_ROLE_BOOT || by_name == JAR_ROLE_UNKNOWN ? "" : "--boot ";
}

/*
 * Appends the command that registers the dex file at `at`, given that the commands for those before
 * it are run too. False if it should not be registered.
 */
static bool write_register_hint(const struct inputs *inputs, const struct unmatched_dex *unmatched,
                                size_t at, struct buffer *command)
{
    const struct source *source = &inputs->sources.at[unmatched[at].source];
    const char *package = inputs_stream_package(inputs);
    struct span jar = key_container(unmatched[at].key);
    const struct dex_file_row *jar_row = find_jar(source->files, jar);
    bool boot = inputs->options->boot_image_merge;

    /* Apps record their own code in boot profiles too. That is for the app's merge. */
    if (boot && !jar_row && span_has_suffix(jar, ".apk")) {
        return false;
    }
    buffer_printf(command, "fleetprof build add%s ", shell_option("--package", package).text);
    if (boot && jar_row) {
        buffer_text(command, role_switch(jar_row));
    }
    /* Devices rename an app's main APK, so any file of the app may be the one that they mean. */
    bool renamed = *package && source->files.count > 0 && !span_has_prefix(jar, "split_");
    if (jar_row || renamed || follows_other_version(unmatched, at)) {
        buffer_text(command, "--update ");
    }
    buffer_text(command, source->build[0] == '-' || span_has_prefix(jar, "-") ? "-- " : "");
    shell_append(command, span_of_text(source->build));
    buffer_u8(command, ' ');
    shell_append(command, jar);
    return true;
}

static cJSON *describe_dex(const struct merge *merge, const struct unmatched_dex *unmatched,
                           cJSON *list)
{
    cJSON *entry = json_object(list, NULL);

    json_text(entry, "build", merge->inputs.sources.at[unmatched->source].build);
    json_text(entry, "key", unmatched->key);
    json_printf(entry, "checksum", "%08x", unmatched->checksum);
    json_integer(entry, "samples", unmatched->samples);
    json_integer(entry, "devices", unmatched->devices);
    json_number(entry, "device_percent",
                round(1e4 * (double)unmatched->devices / (double)merge->counts.devices_seen) / 100);
    return entry;
}

static int compare_unmatched(const void *left, const void *right)
{
    const struct unmatched_dex *a = left;
    const struct unmatched_dex *b = right;
    int order = COMPARE(b->devices, a->devices);

    order = order ? order : COMPARE(a->source, b->source);
    order = order ? order : key_compare(a->key, b->key);
    order = order ? order : COMPARE(a->checksum, b->checksum);
    return order ? order : COMPARE(a->fate, b->fate);
}

static const char *reason_of(enum fate fate)
{
    if (fate == FATE_MINIFIED) {
        return "minified-without-mapping";
    }
    return fate == FATE_NO_JAR ? "no-registered-dex" : "outvoted";
}

static void warn_of_left_out(struct merge *merge, const struct matching *matching,
                             struct left_out *left_out)
{
    const int64_t *samples = matching->unmatched_samples;
    int64_t minified = samples[FATE_MINIFIED];
    bool outvoted = samples[FATE_OUTVOTED] > 0 && merge->inputs.own_files == 0;

    left_out->samples += minified + samples[FATE_OUTVOTED] + samples[FATE_NO_JAR];
    if (minified > 0) {
        merge_warn(merge,
                   "Samples of other versions (%lld) were left out, as the app is minified and its "
                   "names differ between versions. To pool them, register both versions with "
                   "`fleetprof build add --mapping`.",
                   (long long)minified);
    }
    if (left_out->samples > minified) {
        merge_warn(merge, "%lld samples were left out, as %s. The report lists their checksums.",
                   (long long)(left_out->samples - minified),
                   outvoted ? "more devices have another dex file under their key"
                            : "they match no registered dex file");
    }
}

bool art_describe_left_out(struct merge *merge, struct left_out *left_out, struct error *error)
{
    const struct matching *matching = art_matching(&merge->counts);
    struct buffer hint = {0};
    size_t listed = 0;

    if (matching->unmatched_count == 0) {
        return true;
    }
    qsort(matching->unmatched, matching->unmatched_count, sizeof *matching->unmatched,
          compare_unmatched);
    for (size_t i = 0; i < matching->unmatched_count && listed < MAX_LISTED_DEX_FILES; i++) {
        const struct unmatched_dex *dex = &matching->unmatched[i];

        /* An app's own dex file can give the app away as well as its name does. */
        if (dex->devices < merge->min_package_devices) {
            continue;
        }
        listed++;
        if (dex->fate != FATE_COUNTED) {
            json_text(describe_dex(merge, dex, left_out->dex_files), "reason",
                      reason_of(dex->fate));
        }
        if (!dex->registered) {
            hint.size = 0;
            bool has_hint = write_register_hint(&merge->inputs, matching->unmatched, i, &hint);
            json_text(describe_dex(merge, dex, left_out->unregistered), "cure",
                      has_hint ? buffer_string(&hint) : NULL);
        }
    }
    left_out->not_listed = (int64_t)(matching->unmatched_count - listed);
    warn_of_left_out(merge, matching, left_out);

    bool ok = buffer_check(&hint, error);
    buffer_fini(&hint);
    return ok;
}
