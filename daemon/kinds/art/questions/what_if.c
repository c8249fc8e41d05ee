/* Measures a selection, and how it changes over one threshold. */
#include "base/nearest.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/questions.h"
#include "kinds/art/select/files.h"

enum {
    POINTS = 101
};

struct dial {
    const char *name;
    size_t offset; /* in the criteria */
    int64_t step;
    bool for_app;
};

static const struct dial dials[] = {
    {"method_threshold", offsetof(struct criteria, options.method_threshold), 1, false},
    {"class_threshold", offsetof(struct criteria, options.class_threshold), 1, false},
    {"clean_class_threshold", offsetof(struct criteria, options.clean_class_threshold), 1, false},
    {"preloaded_class_threshold", offsetof(struct criteria, options.preloaded_class_threshold), 1,
     false},
    {"min_device_share", offsetof(struct criteria, options.min_device_share), SHARE_PERCENT, true},
};

static bool find_dial(const char *name, bool for_app, const struct dial **dial, struct error *error)
{
    for (*dial = dials; *dial < dials + COUNT_OF(dials); ++*dial) {
        if ((*dial)->for_app == for_app && strcmp((*dial)->name, name) == 0) {
            return true;
        }
    }
    return error_set(error, ERROR_INVALID, "sweep: %s",
                     for_app
                         ? "an app has only min_device_share"
                         : "must be method_threshold, class_threshold, clean_class_threshold or "
                           "preloaded_class_threshold");
}

static int64_t *setting_of(struct catalog *catalog, const struct dial *dial)
{
    return (int64_t *)((char *)&catalog->criteria + dial->offset);
}

/* At how many points the line is in. What one threshold admits, each lower one does too. */
static size_t count_points_in(struct catalog *catalog, const struct dial *dial,
                              const struct line *line, enum item_kind kind)
{
    int64_t *setting = setting_of(catalog, dial);
    size_t in = 0;
    size_t out = POINTS;

    while (in < out) {
        size_t middle = (in + out) / 2;
        *setting = (int64_t)middle * dial->step;
        if (catalog_judge(catalog, line, kind).selected) {
            in = middle + 1;
        } else {
            out = middle;
        }
    }
    return in;
}

static bool sweep(struct catalog *catalog, const char *option, cJSON *answer, struct error *error)
{
    struct amount amounts[POINTS + 1] = {0}; /* at first, by the first point that lacks them */
    const struct dial *dial;

    if (!find_dial(option, catalog->criteria.for_app, &dial, error)) {
        return false;
    }
    json_text(answer, "option", dial->name);
    json_number(answer, "value", (double)*setting_of(catalog, dial) / (double)dial->step);
    for (size_t i = 0; i < catalog->lines.count; i++) {
        const struct line *line = &catalog->lines.at[i];
        for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
            if (catalog_judges(catalog, line, kind)) {
                amount_add(&amounts[count_points_in(catalog, dial, line, kind)],
                           catalog_weigh(catalog, line, kind));
            }
        }
    }
    for (size_t i = POINTS; i > 1; i--) {
        amount_add(&amounts[i - 1], amounts[i]);
    }
    cJSON *points = json_array(answer, "points");
    for (int64_t value = 0; value < POINTS; value++) {
        cJSON *point = json_object(points, NULL);
        json_integer(point, "value", value);
        amount_describe(amounts[value + 1], point);
    }
    return true;
}

static void warn_if_absent(const struct subject *subject, const char *name, cJSON *warnings)
{
    const struct merge_counts *counts = &subject->counts;
    struct nearest nearest;
    struct error warning;

    nearest_init(&nearest, name);
    for (size_t i = 0; i < counts->packages.count; i++) {
        const struct package *package = &counts->packages.at[i];
        if (package->devices > 0 && strcmp(package->name, name) == 0) {
            return;
        }
        nearest_offer(&nearest, subject_lists(subject, package) ? package->name : "");
    }
    error_format(&warning, ERROR_NOT_FOUND, "no sample comes from the package \"%.255s\"", name);
    nearest_suggest(&nearest, &warning);
    json_text(warnings, NULL, warning.message);
}

static void warn(const struct subject *subject, cJSON *warnings)
{
    const struct criteria *criteria = &subject_choice(subject)->criteria;

    if (art_matches_too_few(&subject->inputs, &subject->counts)) {
        json_text(warnings, NULL, "a merge would be held, as too few samples match the jars");
    }
    for (size_t i = 0; i < criteria->options.special_packages.count; i++) {
        warn_if_absent(subject, criteria->options.special_packages.at[i].name, warnings);
    }
    for (size_t i = 0; i < criteria->options.always_packages.count; i++) {
        warn_if_absent(subject, criteria->options.always_packages.at[i], warnings);
    }
}

static bool check_tunable(const struct subject *subject, struct error *error)
{
    const struct choice *choice = subject_choice(subject);

    return choice->criteria.for_app || choice->preloaded_file ||
           !output_covers_role(&subject->inputs, choice->output, ROLE_BOOT) ||
           error_set(error, ERROR_INVALID,
                     "beside the boot jars, no threshold applies to %s; select only its jar, as "
                     "with `fleetprof what-if --jars services.jar`",
                     choice->text_file);
}

bool art_what_if(struct subject *subject, struct error *error)
{
    const struct question *question = subject->question;
    struct catalog catalog;
    struct amount amount = {0};
    bool ok = catalog_open(&catalog, subject, error) &&
              (!question->sweep || check_tunable(subject, error));

    for (size_t i = 0; ok && i < catalog.lines.count; i++) {
        amount_add(&amount, catalog_measure(&catalog, &catalog.lines.at[i]));
    }
    if (ok) {
        amount_describe(amount, question->answer);
        warn(subject, json_array(question->answer, "warnings"));
    }
    ok = ok && subject_write_invocation(subject, error) &&
         (!question->sweep ||
          sweep(&catalog, question->sweep, json_object(question->answer, "sweep"), error));
    return catalog_close(&catalog, ok, error);
}
