#include "kinds/art/questions/sweep.h"

#define BUDGET "budget_methods"

enum {
    POINTS = 101 /* of a threshold, from 0% to 100%; a budget has at most as many */
};

static void describe_budget(const struct catalog *catalog, cJSON *object, const char *key)
{
    int64_t budget = catalog->criteria.options.budget_methods;

    json_add(object, key, budget == NOT_SET ? cJSON_CreateNull() : json_new_integer(budget));
}

static void describe_threshold(struct catalog *catalog, const char *name, cJSON *object)
{
    json_number(object, name, share_percent(*catalog_threshold(catalog, name)));
}

void sweep_list_options(struct catalog *catalog, cJSON *object)
{
    if (!choice_takes_options(catalog->subject, catalog->choice)) {
        return;
    }
    describe_budget(catalog, object, BUDGET);
    if (catalog->criteria.for_app) {
        describe_threshold(catalog, "min_device_share", object);
        return;
    }
    describe_threshold(catalog, "method_threshold", object);
    describe_threshold(catalog, "class_threshold", object);
    describe_threshold(catalog, "clean_class_threshold", object);
    if (catalog->choice->preloaded_file) {
        describe_threshold(catalog, "preloaded_class_threshold", object);
    }
}

void sweep_list_other_budgets(const struct catalog *catalog, cJSON *object)
{
    const struct output_options *options = &catalog->criteria.options;

    if (options->budget_bytes != NOT_SET) {
        json_integer(object, "budget_bytes", options->budget_bytes);
    }
    if (options->budget_preloaded != NOT_SET && catalog->choice->preloaded_file) {
        json_integer(object, "budget_preloaded", options->budget_preloaded);
    }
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

static void sweep_threshold(struct catalog *catalog, const char *name, cJSON *answer)
{
    struct amount points[POINTS] = {0};
    int64_t *threshold = catalog_threshold(catalog, name);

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
}

/* The least of 1, 2, 5, 10, 20 and so on that reaches `most` within the points. */
static int64_t round_step(int64_t most)
{
    static const int64_t factors[] = {1, 2, 5};

    for (int64_t power = 1;; power *= 10) {
        for (size_t i = 0; i < COUNT_OF(factors); i++) {
            if (factors[i] * power * (POINTS - 1) >= most) {
                return factors[i] * power;
            }
        }
    }
}

/* As when a merge gets its first budget, that replaces the threshold, unless that is given too. */
static bool give_budget(struct catalog *catalog, struct error *error)
{
    struct output_options *options = &catalog->criteria.options;

    if (output_budgets(options, ITEM_METHOD)) {
        return true;
    }
    options->budget_methods = 0;
    if (!json_is_number(json_member(catalog->subject->start.asked, "method_threshold"))) {
        *catalog_threshold(catalog, "method_threshold") = 0;
    }
    return ranking_make(&catalog->ranking, &catalog->judge, &catalog->lines, error);
}

static bool sweep_budget(struct catalog *catalog, struct amount amount, int64_t all_votes,
                         cJSON *answer, struct error *error)
{
    struct budget_contest *contest = &catalog->ranking.contests[ITEM_METHOD];

    describe_budget(catalog, answer, "value");
    if (!give_budget(catalog, error)) {
        return false;
    }
    int64_t most = contest_retake(contest, INT64_MAX).lines;
    int64_t step = round_step(most);
    cJSON *list = json_array(answer, "points");
    for (int64_t value = 0; value < most + step; value += step) {
        struct load load = contest_retake(contest, value);
        cJSON *point = json_object(list, NULL);
        amount.items[ITEM_METHOD] = load.lines;
        amount.code_bytes = load.bytes;
        json_integer(point, "value", value);
        amount_describe(amount, point);
        json_number(point, "coverage_percent",
                    covered_percent((struct covered){load.votes, all_votes}));
    }
    return true;
}

static bool check_option(const struct catalog *catalog, const char *name, struct error *error)
{
    static const char *boot_options[] = {"method_threshold", "class_threshold",
                                         "clean_class_threshold", "preloaded_class_threshold"};
    const struct strings for_boot = {boot_options, COUNT_OF(boot_options), 0};
    bool for_app = catalog->criteria.for_app;

    if (!choice_takes_options(catalog->subject, catalog->choice)) {
        return error_set(
            error, ERROR_INVALID,
            "beside the boot jars, no threshold applies to %s; select only its jar, as "
            "with `--jars services.jar`",
            catalog->choice->text_file);
    }
    if (strcmp(name, BUDGET) == 0) {
        return true;
    }
    if (for_app && strcmp(name, "min_device_share") != 0) {
        return error_set(error, ERROR_INVALID,
                         "sweep: an app has only min_device_share and " BUDGET);
    }
    if (!for_app && !strings_contain(&for_boot, name)) {
        return error_set(error, ERROR_INVALID,
                         "sweep: must be method_threshold, class_threshold, clean_class_threshold, "
                         "preloaded_class_threshold or " BUDGET);
    }
    return true;
}

bool sweep_option(struct catalog *catalog, const char *name, struct amount amount,
                  struct covered covered, cJSON *answer, struct error *error)
{
    if (!check_option(catalog, name, error)) {
        return false;
    }
    json_text(answer, "option", name);
    if (strcmp(name, BUDGET) == 0) {
        return sweep_budget(catalog, amount, covered.whole, answer, error);
    }
    sweep_threshold(catalog, name, answer);
    return true;
}
