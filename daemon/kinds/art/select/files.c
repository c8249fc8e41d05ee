/*
 * Makes the files of an ART merge. For each choice it adds up the counts by dex file, collects what
 * the verdicts admit, and writes that as text. binary_files.c writes the binary profiles. Options
 * and rules that had no effect get a warning.
 */
#include "kinds/art/select/files.h"

#include "art/profile.h"
#include "dex/descriptor.h"
#include "dex/jar_role.h"
#include "dex/minified.h"
#include "kinds/art/select/baseline.h"
#include "kinds/art/select/difference.h"
#include "kinds/art/select/verdict.h"
#include "text/text_write.h"

enum {
    MAX_LISTED_LINES = 1000
};

/* What one choice admits. It borrows from its totals. */
struct selection {
    struct profile chosen;    /* a group for each dex file */
    struct profile preloaded; /* likewise, with classes only; for an app, no groups */
    int64_t rulings[ITEM_KIND_COUNT][RULING_COUNT];
    struct judge judge;
    struct items items; /* of the dex file in hand */
};

/* Takes the call facts from `*next` up to the method's last. False when memory runs out. */
static bool take_receivers(struct selection *selection, const struct item *method, size_t *next)
{
    const struct tally *sum = &method->unit->sum;
    const struct facts *calls = &sum->items.facts[FACTS_CALLS];

    for (; *next < calls->count && fact_method(calls->at[*next]) <= method->index; ++*next) {
        if (fact_method(calls->at[*next]) == method->index &&
            judge_receiver(selection->judge.criteria, method, *next) &&
            !vec_push(&selection->items.facts[FACTS_CALLS], calls->at[*next])) {
            return false;
        }
    }
    return true;
}

static bool take_admitted(struct selection *selection, const struct dex_total *unit,
                          enum item_kind kind)
{
    struct items *items = &selection->items;
    struct item_walk walk = {.item = {.kind = kind, .unit = unit}};
    size_t next_call = 0;

    while (item_walk_next(&walk)) {
        struct verdict verdict = judge_item(&selection->judge, &walk.item);
        selection->rulings[kind][verdict.ruling]++;
        if (!ruling_admits(verdict.ruling)) {
            continue;
        }
        if (kind != ITEM_METHOD) {
            if (!vec_push(&items->facts[FACTS_CLASSES], walk.item.index)) {
                return false;
            }
            continue;
        }
        if (!vec_push(&items->methods, (struct method){walk.item.index, verdict.flags})) {
            return false;
        }
        bool may_have_calls = (verdict.flags & METHOD_HOT) && walk.item.at != NOWHERE;
        if (may_have_calls && !take_receivers(selection, &walk.item, &next_call)) {
            return false;
        }
    }
    return true;
}

static bool select_unit(struct selection *selection, const struct dex_total *unit,
                        struct error *error)
{
    struct items *items = &selection->items;
    /* The items refer to the sum's names by number. Normal form then drops the unused ones. */
    struct items unjudged = {.names = unit->sum.items.names,
                             .facts[FACTS_NO_PRELOAD] = unit->sum.items.facts[FACTS_NO_PRELOAD]};

    if (!take_admitted(selection, unit, ITEM_METHOD) ||
        !take_admitted(selection, unit, ITEM_CLASS)) {
        return error_no_memory(error);
    }
    if (!items_append(items, &unjudged, error)) {
        return false;
    }
    if (!items_normalize(items, error)) {
        return false;
    }
    bool has_group = unit->columns.count > 0 || !items_are_empty(items);
    if (has_group && !profile_add(&selection->chosen, unit->key, unit->id, items, error)) {
        return false;
    }
    if (selection->judge.criteria->for_app) {
        return true;
    }
    if (!take_admitted(selection, unit, ITEM_PRELOADED)) {
        return error_no_memory(error);
    }
    return profile_add(&selection->preloaded, unit->key, unit->id, items, error);
}

static bool select_items(struct selection *selection, struct error *error)
{
    const struct dex_totals *totals = selection->judge.totals;
    int version = totals->counts->version;

    if (!profile_init(&selection->chosen, version, error)) {
        return false;
    }
    if (!profile_init(&selection->preloaded, version, error)) {
        return false;
    }
    for (size_t i = 0; i < totals->units.count; i++) {
        if (!select_unit(selection, &totals->units.at[i], error)) {
            return false;
        }
    }
    return buffer_check(&selection->judge.name, error);
}

static bool compare_texts(struct span before, struct span after, struct difference *difference,
                          struct error *error)
{
    return text_difference(before, after, NULL, NULL, difference, error);
}

/* Fills in the rest of `file`. */
static bool write_text(struct merge *merge, struct result_file file, const struct profile *profile,
                       enum text_form form, struct error *error)
{
    /* The app's build drops a line that has inline caches, and only it reads a startup profile. */
    bool inline_caches = art_options_of(&merge->inputs)->inline_caches && form != TEXT_STARTUP;
    struct text_summary summary;

    if (!text_write(profile, &merge->inputs.code.own, form, inline_caches, &file.content, &summary,
                    error)) {
        buffer_fini(&file.content);
        return false;
    }
    if (form == TEXT_BASELINE && summary.methods_with_caches > 0 && file.name) {
        merge_warn(merge,
                   "%s has lines with inline caches (%zu). The platform's build reads them, but "
                   "Gradle drops such lines; for Gradle, merge without --inline-caches.",
                   file.name, summary.methods_with_caches);
    }
    file.methods = (int64_t)summary.methods;
    file.classes = (int64_t)summary.classes;
    return merge_add_file(merge, file, error);
}

static bool add_text(struct merge *merge, const struct choice *choice, const char *name,
                     const struct profile *profile, enum text_form form, struct error *error)
{
    struct result_file file = {
        .name = name,
        .selected = form != TEXT_STARTUP,
        .compare = merge->inputs.options->boot_image_merge ? compare_texts : NULL,
    };

    if (file.selected && gates_watch_sizes(merge->inputs.options) &&
        !baseline_measure(&merge->inputs.code.own, choice, form == TEXT_PRELOADED, &file, error)) {
        return false;
    }
    return write_text(merge, file, profile, form, error);
}

static bool covers_art_and_more(const struct dex_set *code, const struct choice *choice)
{
    bool art = false;
    bool more = false;

    for (size_t i = 0; i < code->count; i++) {
        if (choice->in_scope[i]) {
            bool is_arts = jar_belongs_to_art(code->at[i].jar);
            art |= is_arts;
            more |= !is_arts;
        }
    }
    return art && more;
}

/* Adds just the lines for ART's jars. The change test and the gates go by the whole file. */
static bool add_art_jars_text(struct merge *merge, const struct choice *choice, const char *name,
                              const struct profile *whole, enum text_form form, struct error *error)
{
    struct result_file file = {.name = arena_printf(&merge->arena, "%s%s", choice->folder, name)};
    struct profile part;
    bool ok = profile_view_init(&part, whole, error);

    for (size_t i = 0; ok && i < whole->groups.count; i++) {
        const struct group *group = &whole->groups.at[i];
        const struct named_dex *dex = dex_set_find(&merge->inputs.code.own, group->dex);
        if (dex && jar_belongs_to_art(dex->jar)) {
            ok = profile_view_add(&part, i, dex->key, error);
        }
    }
    if (ok) {
        ok = write_text(merge, file, &part, form, error);
    }
    profile_fini(&part);
    return ok;
}

static bool add_boot_files(struct merge *merge, const struct choice *choice,
                           const struct selection *selection, struct error *error)
{
    const struct profile *chosen = &selection->chosen;
    const struct profile *preloaded = &selection->preloaded;

    if (!add_text(merge, choice, choice->text_file, chosen, TEXT_BOOT_IMAGE, error)) {
        return false;
    }
    if (!choice->preloaded_file) {
        return true;
    }
    if (!add_text(merge, choice, choice->preloaded_file, preloaded, TEXT_PRELOADED, error)) {
        return false;
    }
    /* Since Android 12, ART's project has both files once more, for its own jars. */
    if (!covers_art_and_more(&merge->inputs.code.own, choice)) {
        return true;
    }
    if (!add_art_jars_text(merge, choice, "art.boot-image-profile.txt", chosen, TEXT_BOOT_IMAGE,
                           error)) {
        return false;
    }
    return add_art_jars_text(merge, choice, "art.preloaded-classes", preloaded, TEXT_PRELOADED,
                             error);
}

static bool app_keeps_everything(const struct choice *choice)
{
    const struct criteria *criteria = &choice->criteria;
    int64_t shares = criteria->options.min_device_share + criteria->options.receiver_threshold;

    for (size_t i = 0; i < LETTER_COUNT; i++) {
        shares += criteria->options.letter_thresholds[i];
    }
    return shares == 0 && !option_needing_code(choice->output);
}

static bool add_app_files(struct merge *merge, const struct choice *choice,
                          const struct profile *profile, struct error *error)
{
    if (!add_app_profile(merge, choice->folder, profile, error)) {
        return false;
    }
    if (merge->inputs.own_files == 0) {
        return true;
    }
    const char *startup_file = arena_printf(&merge->arena, "%sstartup-prof.txt", choice->folder);
    if (!add_text(merge, choice, choice->text_file, profile, TEXT_BASELINE, error)) {
        return false;
    }
    return add_text(merge, choice, startup_file, profile, TEXT_STARTUP, error);
}

static void report_selection(struct merge *merge, const struct choice *choice,
                             const struct dex_totals *totals, const struct selection *selection)
{
    static const char *const kinds[] = {"methods", "classes", "preloaded_classes"};
    cJSON *entry = json_object(merge_list(merge, "selections"), NULL);

    json_text(entry, "file", choice->text_file);
    json_integer(entry, "top_method_votes", totals->top_method);
    json_integer(entry, "top_class_votes", totals->top_class);
    for (int kind = 0; kind < (choice->preloaded_file ? ITEM_KIND_COUNT : ITEM_PRELOADED); kind++) {
        cJSON *counts = json_object(entry, kinds[kind]);
        for (int ruling = RULING_BELOW_THRESHOLD; ruling < RULING_COUNT; ruling++) {
            json_integer(counts, ruling_name(ruling), selection->rulings[kind][ruling]);
        }
    }
}

static bool add_choice(struct merge *merge, const struct choice *choice, struct error *error)
{
    struct dex_totals totals = {0};
    struct selection selection = {.judge = {.totals = &totals, .criteria = &choice->criteria}};
    bool ok = dex_totals_add_up(&totals, &merge->counts, &merge->inputs.code.own, choice->in_scope,
                                &choice->criteria, error);
    if (ok) {
        ok = select_items(&selection, error);
    }

    if (ok && choice->criteria.for_app) {
        ok = add_app_files(merge, choice, &selection.chosen, error);
    } else if (ok) {
        ok = add_boot_files(merge, choice, &selection, error);
    }
    if (ok) {
        report_selection(merge, choice, &totals, &selection);
    }
    profile_fini(&selection.chosen);
    profile_fini(&selection.preloaded);
    buffer_fini(&selection.judge.name);
    items_fini(&selection.items);
    dex_totals_fini(&totals);
    return ok;
}

/* With nothing to leave out, the union is the result, and no item needs a verdict. */
static bool add_whole_app(struct merge *merge, const struct choice *choice, struct error *error)
{
    struct profile profile;
    bool ok = art_union(&merge->counts, NULL, merge->counts.version, &profile, error);
    if (ok) {
        ok = add_app_files(merge, choice, &profile, error);
    }

    profile_fini(&profile);
    return ok;
}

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

static void report_rules(struct merge *merge, const char *option, struct option_files files,
                         struct rule_sets sets)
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
            merge_warn(merge, "%s has lines that %s nothing (%zu of %zu).", files.at[i].name,
                       option, unmatched, rules_count(sets.at[i]));
        }
    }
}

static void warn_of_absent_package(struct merge *merge, const char *option, const char *name)
{
    const struct package *package = vec_find(&merge->counts.packages, &name, strings_compare);
    if (!package || package->devices == 0) {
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
    for (size_t i = 0; i < criteria->options.always_packages.count; i++) {
        warn_of_absent_package(merge, "--always-package", criteria->options.always_packages.at[i]);
    }
    report_rules(merge, "include", choice->output->include, criteria->include);
    report_rules(merge, "exclude", choice->output->exclude, criteria->exclude);
    return report_denylist(merge, choice, error);
}

/* A process that ran no code still leaves groups in its profile. */
static bool find_any_item(const struct merge_counts *counts, bool *found, struct error *error)
{
    struct items items = {0};
    bool ok = true;

    for (size_t i = 0; ok && !*found && i < counts->columns.count; i++) {
        ok = sample_decode(buffer_span(&counts->columns.at[i].tally), &items, error);
        *found = !items_are_empty(&items);
    }
    items_fini(&items);
    return ok;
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

static bool add_all(struct merge *merge, struct error *error)
{
    const struct choices *choices = choices_of(&merge->inputs);
    bool boot = merge->inputs.options->boot_image_merge;
    bool ok = true;

    if (boot && !add_boot_union(merge, error)) {
        return false;
    }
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
    if (choices->measured) {
        report_measurement(merge);
    }
    for (size_t i = 0; ok && i < choices->count; i++) {
        const struct choice *choice = &choices->at[i];
        bool is_whole = !boot && app_keeps_everything(choice);
        ok = is_whole ? add_whole_app(merge, choice, error) : add_choice(merge, choice, error);
    }
    for (size_t i = 0; ok && i < choices->count; i++) {
        if (i == 0 || choices->at[i - 1].output != choices->at[i].output) {
            ok = report_output(merge, &choices->at[i], error);
        }
    }
    return ok;
}

bool art_add_files(struct merge *merge, struct error *error)
{
    bool any = false;

    if (!find_any_item(&merge->counts, &any, error)) {
        return false;
    }
    if (!any) {
        return merge_conclude(merge, OUTCOME_EMPTY, error, "The samples are all empty.");
    }
    return add_all(merge, error);
}
