/* Measures a selection, and how it changes over one threshold. */
#include <assert.h>

#include "base/nearest.h"
#include "kinds/art/questions/catalog.h"
#include "kinds/art/questions/questions.h"
#include "kinds/art/select/files.h"

enum {
    POINTS = 101 /* from 0% to 100% */
};

/* A threshold in the catalog's criteria. */
struct swept_option {
    int64_t *value;
    int64_t percent; /* one percent, in its unit */
};

static bool find_option(struct criteria *criteria, const char *name, struct swept_option *option,
                        struct error *error)
{
    const struct field *field = fields_find(selection_option_fields, name);
    /* A boot selection's four thresholds are those that take whole percentages. */
    bool is_for_boot = field && field->type == &field_integer && strstr(name, "_threshold");

    if (criteria->for_app && strcmp(name, "min_device_share") != 0) {
        return error_set(error, ERROR_INVALID, "sweep: an app has only min_device_share");
    }
    if (!criteria->for_app && !is_for_boot) {
        return error_set(error, ERROR_INVALID,
                         "sweep: must be method_threshold, class_threshold, clean_class_threshold "
                         "or preloaded_class_threshold");
    }
    assert(field);
    option->value = (int64_t *)((char *)&criteria->options + field->offset);
    option->percent = criteria->for_app ? SHARE_PERCENT : 1;
    return true;
}

/* At how many points the line is selected. A lower threshold never drops a line, so bisect. */
static size_t count_points_in(struct catalog *catalog, struct swept_option option,
                              const struct catalog_line *line, enum item_kind kind)
{
    size_t in = 0;
    size_t out = POINTS;

    while (in < out) {
        size_t middle = (in + out) / 2;
        *option.value = (int64_t)middle * option.percent;
        if (catalog_selects(catalog, line, kind)) {
            in = middle + 1;
        } else {
            out = middle;
        }
    }
    return in;
}

static bool sweep(struct catalog *catalog, const char *name, cJSON *answer, struct error *error)
{
    struct amount amounts[POINTS + 1] = {0}; /* of the lines, by the first point that lacks them */
    struct swept_option option = {0};

    if (!find_option(&catalog->criteria, name, &option, error)) {
        return false;
    }
    json_text(answer, "option", name);
    json_number(answer, "value", (double)*option.value / (double)option.percent);
    for (size_t i = 0; i < catalog->lines.count; i++) {
        const struct catalog_line *line = &catalog->lines.at[i];
        for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
            size_t in = count_points_in(catalog, option, line, kind);
            if (in > 0) {
                amount_add(&amounts[in], catalog_weigh(catalog, line, kind));
            }
        }
    }
    /* A point has all the lines that drop out after it. */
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

static bool answer_what_if(struct catalog *catalog, struct error *error)
{
    const struct subject *subject = catalog->subject;
    const struct question *question = subject->question;
    const struct choice *choice = catalog->choice;
    bool is_server_jar = !choice->criteria.for_app && !choice->preloaded_file;

    if (question->sweep && is_server_jar &&
        output_covers_role(&subject->inputs, choice->output, ROLE_BOOT)) {
        return error_set(
            error, ERROR_INVALID,
            "beside the boot jars, no threshold applies to %s; select only its jar, as "
            "with `fleetprof what-if --jars services.jar`",
            choice->text_file);
    }
    amount_describe(catalog_measure_all(catalog), question->answer);
    warn(subject, json_array(question->answer, "warnings"));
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
