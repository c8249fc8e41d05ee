/* Measures a selection, and how it changes with more devices. */
#include "base/budget.h"
#include "base/nearest.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/questions.h"
#include "kinds/art/questions/sweep.h"
#include "kinds/art/select/files.h"
#include "kinds/art/select/objections.h"

enum {
    MAX_SUBSET = 1024,
    MAX_SUBSETS = 8,
    SETTLED_PERCENT = 95
};

static void warn_if_absent(const struct subject *subject, const char *name, cJSON *warnings)
{
    const struct merge_counts *counts = &subject->counts;
    struct nearest nearest;
    struct error warning;

    if (merge_counts_have(counts, name)) {
        return;
    }
    nearest_init(&nearest, name);
    for (size_t i = 0; i < counts->packages.count && !budget_spent(); i++) {
        const struct package *package = &counts->packages.at[i];
        nearest_offer(&nearest, subject_lists(subject, package) ? package->name : "");
    }
    error_format(&warning, ERROR_NOT_FOUND, "no sample comes from the package \"%.255s\"", name);
    nearest_suggest(&nearest, &warning);
    json_text(warnings, NULL, warning.message);
    if (subject->question->min_package_devices > 1) {
        json_printf(
            warnings, NULL,
            "if %.255s only has too few devices to be named, an admin's merge gives other figures",
            name);
    }
}

static void warn(const struct catalog *catalog, cJSON *warnings)
{
    const struct subject *subject = catalog->subject;
    const struct criteria *criteria = &catalog->criteria;

    if (art_matches_too_few(&subject->inputs, &subject->counts)) {
        json_text(warnings, NULL, "a merge would be held, as too few samples match the jars");
    }
    if (ranking_overflows(&catalog->ranking)) {
        json_text(warnings, NULL, "a merge would be held, as what is forced in is over the budget");
    }
    if (criteria->restrictions.count > 0 && !restrictions_keep_any(criteria->restrictions)) {
        json_printf(warnings, NULL, "--restrict keeps nothing of %s", catalog->choice->text_file);
    }
    if (!choice_takes_options(subject, catalog->choice)) {
        json_printf(
            warnings, NULL,
            "thresholds and budgets are for the boot jars, and not for %s, unless you select "
            "only its jar, as with `--jars services.jar`",
            catalog->choice->text_file);
    }
    for (size_t i = 0; i < criteria->options.special_packages.count; i++) {
        warn_if_absent(subject, criteria->options.special_packages.at[i].name, warnings);
    }
    for (size_t i = 0; i < criteria->options.special_shares.count; i++) {
        warn_if_absent(subject, criteria->options.special_shares.at[i].name, warnings);
    }
    for (size_t i = 0; i < criteria->options.always_packages.count; i++) {
        warn_if_absent(subject, criteria->options.always_packages.at[i], warnings);
    }
}

static bool answer_what_if(struct catalog *catalog, struct error *error)
{
    const struct subject *subject = catalog->subject;
    const struct question *question = subject->question;
    struct amount amount = catalog_measure_all(catalog);
    struct covered covered = catalog_cover(catalog);

    amount_describe(amount, question->answer);
    json_number(question->answer, "coverage_percent", covered_percent(covered));
    sweep_list_options(catalog, json_object(question->answer, "sweepable"));
    sweep_list_other_budgets(catalog, json_object(question->answer, "other_budgets"));
    merge_counts_list_set_aside(&subject->counts, json_array(question->answer, "set_aside"));
    warn(catalog, json_array(question->answer, "warnings"));
    if (!subject_write_invocation(subject, error)) {
        return false;
    }
    if (!question->sweep) {
        return true;
    }
    cJSON *sweep = json_object(question->answer, "sweep");
    return sweep_option(catalog, question->sweep, amount, covered, sweep, error);
}

static bool describe_file(struct subject *subject, const struct choice *choice, cJSON *entry,
                          struct error *error)
{
    struct catalog catalog;
    bool ok = catalog_open(&catalog, subject, choice, &subject->counts, error);

    if (ok) {
        json_text(entry, "file", choice->text_file);
        amount_describe(catalog_measure_all(&catalog), entry);
    }
    return catalog_close(&catalog, ok, error);
}

/* A merge writes all of its files, so whoever tries options on one should see the rest change. */
static bool list_other_files(struct subject *subject, struct error *error)
{
    const struct choices *choices = choices_of(&subject->inputs);
    cJSON *list = json_array(subject->question->answer, "other_files");

    for (size_t i = 0; i < choices->count; i++) {
        const struct choice *choice = &choices->at[i];
        if (choice == subject_choice(subject) || !choice_takes_options(subject, choice)) {
            continue;
        }
        if (!describe_file(subject, choice, json_object(list, NULL), error)) {
            return false;
        }
    }
    return true;
}

bool art_what_if(struct subject *subject, struct error *error)
{
    if (!catalog_answer(subject, answer_what_if, error)) {
        return false;
    }
    return subject->question->other_files ? list_other_files(subject, error) : true;
}

struct subset_point {
    int64_t devices;
    struct amount amount;
    int64_t shared;        /* lines that the whole has too */
    int64_t other_votes;   /* from the devices outside the subset */
    int64_t covered_votes; /* those of them that are for its selected lines */
};

static void compare_subset(struct catalog *part, struct catalog *whole, struct subset_point *point)
{
    size_t next = 0;

    for (size_t i = 0; i < whole->lines.count; i++) {
        const struct named_line *line = &whole->lines.at[i];
        int64_t votes = line_votes(&whole->totals, line);
        bool selected = false;
        while (next < part->lines.count && strcmp(part->lines.at[next].name, line->name) < 0) {
            next++;
        }
        if (next < part->lines.count && strcmp(part->lines.at[next].name, line->name) == 0) {
            struct amount amount = catalog_measure(part, &part->lines.at[next]);
            amount_add(&point->amount, amount);
            selected = amount_lines(amount) > 0;
            votes -= line_votes(&part->totals, &part->lines.at[next]);
        }
        point->shared += selected && finding_of_line(&whole->judge, line, line->kind).selected;
        point->other_votes += MAX(votes, 0);
        point->covered_votes += selected ? MAX(votes, 0) : 0;
    }
}

static bool try_subset(struct catalog *whole, struct id_rows devices, struct subset_point *point,
                       struct error *error)
{
    struct merge_counts counts = {0};
    struct catalog part = {0};

    /* A copy, since the next subset is a part of this one in its shuffled order. */
    devices.at = arena_copy(&whole->arena, devices.at, devices.count * sizeof *devices.at);
    if (!devices.at) {
        return error_no_memory(error);
    }
    vec_sort(&devices, ids_compare);
    bool ok = subject_recount(whole->subject, devices, &counts, error);
    if (ok) {
        ok = catalog_open(&part, whole->subject, whole->choice, &counts, error);
    }
    if (ok) {
        point->devices = (int64_t)devices.count;
        compare_subset(&part, whole, point);
    }
    ok = catalog_close(&part, ok, error);
    merge_counts_fini(&counts);
    return ok;
}

static void describe_point(const struct subset_point *point, int64_t whole, cJSON *object)
{
    json_integer(object, "devices", point->devices);
    amount_describe(point->amount, object);
    json_percent(object, "recall", point->shared, whole);
    json_percent(object, "precision", point->shared, amount_lines(point->amount));
    json_percent(object, "coverage", point->covered_votes, point->other_votes);
}

static void summarize_convergence(const struct subset_point *largest,
                                  const struct subset_point *whole, cJSON *answer)
{
    int64_t either = amount_lines(largest->amount) + whole->shared - largest->shared;

    if (largest->devices == 0 || either == 0) {
        json_text(answer, "summary",
                  largest->devices ? "These options select nothing, so there is nothing to compare."
                                   : "One device gives nothing to compare with.");
        return;
    }
    json_printf(
        answer, "summary",
        "The selections from %lld and from all %lld devices share %.1f%% of their lines, so "
        "more devices of this kind would %s.",
        (long long)largest->devices, (long long)whole->devices,
        100.0 * (double)largest->shared / (double)either,
        largest->shared * 100 >= SETTLED_PERCENT * either ? "change little"
                                                          : "still change the selection");
}

/*
 * Selects from half of the devices, from a quarter and so on, and compares each with the whole.
 * Each subset lies within the next, so all of them cost about one recount.
 */
static bool answer_convergence(struct catalog *whole, struct error *error)
{
    const struct question *question = whole->subject->question;
    const struct merge_counts *counts = &whole->subject->counts;
    struct id_rows devices;
    struct subset_point points[MAX_SUBSETS + 1] = {0}; /* filled from the end */
    struct subset_point *all = &points[MAX_SUBSETS];
    struct subset_point *first = all;

    all->devices = counts->devices;
    all->amount = catalog_measure_all(whole);
    all->shared = amount_lines(all->amount);
    if (!subject_shuffle(whole->subject, &devices, error)) {
        return false;
    }
    while (devices.count > 1 && first > points) {
        devices.count = MIN(devices.count / 2, MAX_SUBSET);
        first--;
        if (!try_subset(whole, devices, first, error)) {
            return false;
        }
    }
    cJSON *list = json_array(question->answer, "points");
    for (const struct subset_point *point = first; point <= all; point++) {
        describe_point(point, all->shared, json_object(list, NULL));
    }
    summarize_convergence(all - 1, all, question->answer);
    return true;
}

bool art_convergence(struct subject *subject, struct error *error)
{
    if (subject->question->result) {
        return error_set(error, ERROR_INVALID,
                         "a result keeps no single devices' samples; ask about its build");
    }
    return catalog_answer(subject, answer_convergence, error);
}
