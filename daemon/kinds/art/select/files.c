/*
 * Makes the files of an ART merge. For each choice it adds up the counts by dex file, collects what
 * the verdicts admit, and writes that as text. binary_files.c writes the binary profiles.
 */
#include "kinds/art/select/files.h"

#include "art/profile.h"
#include "dex/jar_role.h"
#include "kinds/art/select/baseline.h"
#include "kinds/art/select/difference.h"
#include "kinds/art/select/objections.h"
#include "text/text_write.h"

/* What one choice admits. It borrows from its totals. */
struct selection {
    struct profile chosen;    /* a group for each dex file */
    struct profile preloaded; /* likewise, with classes only; for an app, no groups */
    int64_t rulings[ITEM_KIND_COUNT][RULING_COUNT];
    struct judge judge;
    struct named_lines lines; /* only where a budget or a gate needs them */
    struct ranking ranking;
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

static bool app_keeps_everything(const struct merge *merge, const struct choice *choice)
{
    const struct criteria *criteria = &choice->criteria;
    int64_t shares = criteria->options.min_device_share + criteria->options.receiver_threshold;

    for (size_t i = 0; i < LETTER_COUNT; i++) {
        shares += criteria->options.letter_thresholds[i];
    }
    return shares == 0 && !option_needing_code(art_options_of(&merge->inputs), choice->output);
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

/* Naming every item takes time, so only budgets and --max-coverage-loss pay for it. */
static bool rank_and_check(struct merge *merge, const struct choice *choice,
                           struct selection *selection, struct error *error)
{
    bool watches_coverage = art_options_of(&merge->inputs)->max_coverage_loss != NOT_SET;
    struct judge *judge = &selection->judge;

    if (!watches_coverage && !output_has_budget(&choice->criteria.options)) {
        return true;
    }
    if (!lines_list(&selection->lines, judge, NULL, NULL, error)) {
        return false;
    }
    if (!ranking_make(&selection->ranking, judge, &selection->lines, error)) {
        return false;
    }
    if (!object_to_budgets(merge, choice, &selection->ranking, error)) {
        return false;
    }
    return !watches_coverage || object_to_coverage(merge, choice, judge, &selection->lines, error);
}

static bool add_choice(struct merge *merge, const struct choice *choice, struct error *error)
{
    struct dex_totals totals = {0};
    struct selection selection = {.judge = {.totals = &totals, .criteria = &choice->criteria}};
    bool ok = dex_totals_add_up(&totals, &merge->counts, &merge->inputs.code.own, choice->in_scope,
                                &choice->criteria, error);
    if (ok) {
        ok = rank_and_check(merge, choice, &selection, error);
    }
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
    ranking_fini(&selection.ranking);
    lines_fini(&selection.lines);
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

static bool add_all(struct merge *merge, struct error *error)
{
    const struct choices *choices = choices_of(&merge->inputs);
    bool boot = merge->inputs.options->boot_image_merge;

    if (boot && !add_boot_union(merge, error)) {
        return false;
    }
    warn_of_inputs(merge);
    for (size_t i = 0; i < choices->count; i++) {
        const struct choice *choice = &choices->at[i];
        bool is_whole = !boot && app_keeps_everything(merge, choice);
        bool ok = is_whole ? add_whole_app(merge, choice, error) : add_choice(merge, choice, error);
        if (!ok) {
            return false;
        }
    }
    if (!object_to_restrictions(merge, error)) {
        return false;
    }
    return warn_of_outputs(merge, error);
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
