/* Measures a selection, and how it changes with one threshold or with more devices. */
#include "base/budget.h"
#include "base/nearest.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/questions.h"
#include "kinds/art/select/files.h"
#include "kinds/art/select/objections.h"

enum {
    POINTS = 101, /* of a sweep, from 0% to 100% */
    MAX_SUBSET = 1024,
    MAX_SUBSETS = 8,
    SETTLED_PERCENT = 95
};

static bool check_swept_option(const struct criteria *criteria, const char *name,
                               struct error *error)
{
    static const char *boot_options[] = {"method_threshold", "class_threshold",
                                         "clean_class_threshold", "preloaded_class_threshold"};
    const struct strings for_boot = {boot_options, COUNT_OF(boot_options), 0};

    if (criteria->for_app && strcmp(name, "min_device_share") != 0) {
        return error_set(error, ERROR_INVALID, "sweep: an app has only min_device_share");
    }
    if (!criteria->for_app && !strings_contain(&for_boot, name)) {
        return error_set(error, ERROR_INVALID,
                         "sweep: must be method_threshold, class_threshold, clean_class_threshold "
                         "or preloaded_class_threshold");
    }
    return true;
}

/* At how many points the line is selected. A lower threshold never drops a line, so bisect. */
static size_t count_points_in(struct catalog *catalog, int64_t *threshold,
                              const struct named_line *line, enum item_kind kind)
{
    size_t in = 0;
    size_t out = POINTS;

    while (in < out) {
        size_t middle = (in + out) / 2;
        *threshold = (int64_t)middle * SHARE_PERCENT;
        if (catalog_selects(catalog, line, kind)) {
            in = middle + 1;
        } else {
            out = middle;
        }
    }
    return in;
}

/* Adds, at each point, the lines of a kind that has no budget. */
static void sweep_lines(struct catalog *catalog, int64_t *threshold, enum item_kind kind,
                        struct amount points[POINTS])
{
    struct amount lasting[POINTS + 1] = {0}; /* the lines, by the first point that lacks them */
    struct amount sum = {0};

    for (size_t i = 0; i < catalog->lines.count; i++) {
        const struct named_line *line = &catalog->lines.at[i];
        size_t in = count_points_in(catalog, threshold, line, kind);
        if (in > 0) {
            amount_add(&lasting[in], catalog_weigh(catalog, line, kind));
        }
    }
    /* A point has all the lines that drop out after it. */
    for (size_t i = POINTS; i > 0; i--) {
        amount_add(&sum, lasting[i]);
        amount_add(&points[i - 1], sum);
    }
}

/* A line that drops out makes room for another, so the budgets are filled anew at each point. */
static void sweep_budgets(struct catalog *catalog, int64_t *threshold, struct amount points[POINTS])
{
    for (int64_t i = 0; i < POINTS; i++) {
        *threshold = i * SHARE_PERCENT;
        ranking_refill(&catalog->ranking, &catalog->judge);
        for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
            points[i].items[kind] += catalog->ranking.contests[kind].taken.lines;
            points[i].code_bytes += catalog->ranking.contests[kind].taken.bytes;
        }
    }
}

static bool sweep(struct catalog *catalog, const char *name, cJSON *answer, struct error *error)
{
    struct amount points[POINTS] = {0};

    if (!check_swept_option(&catalog->criteria, name, error)) {
        return false;
    }
    int64_t *threshold = catalog_threshold(catalog, name);
    json_text(answer, "option", name);
    json_number(answer, "value", share_percent(*threshold));
    sweep_budgets(catalog, threshold, points);
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        if (!output_budgets(&catalog->criteria.options, kind)) {
            sweep_lines(catalog, threshold, kind, points);
        }
    }
    cJSON *list = json_array(answer, "points");
    for (int64_t value = 0; value < POINTS; value++) {
        cJSON *point = json_object(list, NULL);
        json_integer(point, "value", value);
        amount_describe(points[value], point);
    }
    return true;
}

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
    if (!catalog_takes_options(catalog)) {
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
    const struct choice *choice = catalog->choice;

    if (question->sweep && !catalog_takes_options(catalog)) {
        return error_set(
            error, ERROR_INVALID,
            "beside the boot jars, no threshold applies to %s; select only its jar, as "
            "with `--jars services.jar`",
            choice->text_file);
    }
    amount_describe(catalog_measure_all(catalog), question->answer);
    warn(catalog, json_array(question->answer, "warnings"));
    if (!subject_write_invocation(subject, error)) {
        return false;
    }
    if (!question->sweep) {
        return true;
    }
    return sweep(catalog, question->sweep, json_object(question->answer, "sweep"), error);
}

bool art_what_if(struct subject *subject, struct error *error)
{
    return catalog_answer(subject, answer_what_if, error);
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
