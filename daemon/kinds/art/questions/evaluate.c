/*
 * Scores profiles side by side on the same votes, and compares the last with the first.
 *
 * With a hold-out, the devices are split. The options select from one part, and that selection
 * joins the other profiles, which are all scored on the rest.
 */
#include "kinds/art/questions/candidates.h"
#include "kinds/art/questions/comparison.h"
#include "kinds/art/questions/questions.h"
#include "kinds/art/select/files.h"
#include "kinds/art/select/timing_join.h"

struct evaluation {
    struct subject *subject;
    const cJSON *profiles;
    int64_t hold_out; /* a share of the devices, or NOT_SET */

    /* These are used only if some devices are held out. */
    struct merge_counts held_counts;
    struct merge_counts other_counts;
    struct choice parts_choice;
    struct catalog selecting;

    struct catalog scoring;
    struct candidate candidates[MAX_CANDIDATES + 1];
    size_t count;
};

#define EVALUATION(member) .offset = offsetof(struct evaluation, member)

static const struct field request_fields[] = {
    {"profiles", &field_json, EVALUATION(profiles)},
    {"hold_out", &field_share, EVALUATION(hold_out), .most = 100},
    {0},
};

static bool read_request(struct evaluation *evaluation, struct error *error)
{
    const struct question *question = evaluation->subject->question;

    if (!fields_read(request_fields, question->evaluation, question->arena, evaluation, error)) {
        return false;
    }
    int count = cJSON_GetArraySize(evaluation->profiles);
    if ((evaluation->profiles && !cJSON_IsArray(evaluation->profiles)) || count > MAX_CANDIDATES) {
        return error_set(error, ERROR_INVALID, "give at most %d profiles, as an array",
                         MAX_CANDIDATES);
    }
    if (count == 0 && evaluation->hold_out == NOT_SET) {
        return error_set(error, ERROR_INVALID,
                         "name a file or a result to score, or give --hold-out");
    }
    if (evaluation->hold_out == SHARE_WHOLE) {
        return error_set(error, ERROR_INVALID, "--hold-out 100 leaves no device to select from");
    }
    if (evaluation->hold_out > 0 && question->result) {
        return error_set(error, ERROR_INVALID,
                         "a result keeps no single devices' samples, so none can be held out; use "
                         "--from-result in place of --result");
    }
    return true;
}

/* An earlier result knows the held-out devices, and margins would carry its lines over. */
static struct choice without_earlier_result(struct choice choice)
{
    if (choice.criteria.options.baseline.source == FILE_ABSENT) {
        choice.criteria.baseline = NULL;
    }
    if (choice.criteria.options.preloaded_baseline.source == FILE_ABSENT) {
        choice.criteria.preloaded_baseline = NULL;
    }
    return choice;
}

static bool open_part(struct evaluation *evaluation, struct id_rows devices,
                      struct merge_counts *counts, struct catalog *catalog, struct error *error)
{
    struct subject *subject = evaluation->subject;

    if (!subject_check_devices(subject, (int64_t)devices.count, error)) {
        return false;
    }
    vec_sort(&devices, ids_compare);
    if (!subject_recount(subject, devices, counts, error)) {
        return false;
    }
    return catalog_open(catalog, subject, &evaluation->parts_choice, counts, error);
}

static bool open_catalogs(struct evaluation *evaluation, struct error *error)
{
    struct subject *subject = evaluation->subject;
    struct id_rows devices;

    if (evaluation->hold_out <= 0) {
        return catalog_open(&evaluation->scoring, subject, subject_choice(subject),
                            &subject->counts, error);
    }
    if (subject->counts.voters.count < 2) {
        return error_set(error, ERROR_INVALID, "--hold-out needs two devices, and there is one");
    }
    if (!subject_shuffle(subject, &devices, error)) {
        return false;
    }
    evaluation->parts_choice = without_earlier_result(*subject_choice(subject));
    size_t held = (size_t)share_needed((int64_t)devices.count, evaluation->hold_out);
    held = MIN(held, devices.count - 1);
    if (!open_part(evaluation, (struct id_rows){devices.at, held}, &evaluation->held_counts,
                   &evaluation->scoring, error)) {
        return false;
    }
    return open_part(evaluation, (struct id_rows){devices.at + held, devices.count - held},
                     &evaluation->other_counts, &evaluation->selecting, error);
}

static struct catalog *selecting_catalog(struct evaluation *evaluation)
{
    return evaluation->hold_out > 0 ? &evaluation->selecting : &evaluation->scoring;
}

static bool read_candidates(struct evaluation *evaluation, struct error *error)
{
    const cJSON *asked;

    cJSON_ArrayForEach (asked, evaluation->profiles) {
        struct candidate *candidate = &evaluation->candidates[evaluation->count++];
        if (!candidate_read(candidate, &evaluation->scoring, asked, error)) {
            return false;
        }
    }
    if (evaluation->hold_out == NOT_SET) {
        return true;
    }
    return candidate_select(&evaluation->candidates[evaluation->count++], &evaluation->scoring,
                            selecting_catalog(evaluation), error);
}

static struct covered cover_startup(const struct marks *marks)
{
    struct covered covered = {0};

    for (size_t i = 0; i < marks->lines->count; i++) {
        const struct named_line *line = &marks->lines->at[i];
        int64_t votes = line_startup_votes(marks->totals, line);
        covered.whole += votes;
        covered.part += marks_have(marks, line, ITEM_METHOD) ? votes : 0;
    }
    return covered;
}

/* A recording cannot tell overloads apart, so a name counts only if the profile has all of them. */
static bool cover_time(struct catalog *catalog, const struct marks *marks, uint64_t *weight,
                       struct error *error)
{
    enum {
        HAS_ONE = 1,
        LACKS_ONE = 2
    };
    const struct timing *timing = catalog->criteria.timing;
    uint8_t *overloads = arena_array(&catalog->arena, timing->methods.count, 1);

    if (!overloads) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < catalog->totals.units.count; i++) {
        struct item item = {.kind = ITEM_METHOD, .unit = &catalog->totals.units.at[i]};
        struct join join = {.timing = timing, .dex = &item.unit->dex->dex};
        while (join_next(&join)) {
            item.index = join.method;
            uint8_t *state = &overloads[join.timed - timing->methods.at];
            if (marks_have_name(marks, catalog_name(catalog, &item), ITEM_METHOD)) {
                *state |= HAS_ONE;
            } else if (dex_method_code(join.dex, join.method).size > 0) {
                *state |= LACKS_ONE;
            }
        }
        if (!join_close(&join, true, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < timing->methods.count; i++) {
        *weight += overloads[i] == HAS_ONE ? timing->methods.at[i].weights[WEIGHT_SELF] : 0;
    }
    return true;
}

static void add_count(cJSON *object, const char *key, bool applies, int64_t count)
{
    if (applies) {
        json_integer(object, key, count);
    } else {
        json_text(object, key, NULL);
    }
}

static void add_coverage(cJSON *object, const char *key, bool applies, struct covered covered)
{
    if (applies && covered.whole > 0) {
        json_number(object, key, covered_percent(covered));
    } else {
        json_text(object, key, NULL);
    }
}

static bool describe_candidate(struct catalog *catalog, const struct candidate *candidate,
                               cJSON *object, struct error *error)
{
    const struct marks *marks = &candidate->marks;
    const struct timing *timing = catalog->criteria.timing;
    bool profile = candidate->has_profile;
    bool preloaded = candidate->has_preloaded;
    uint64_t weight = 0;

    json_text(object, "name", candidate->name);
    json_id(object, "result", candidate->result);
    cJSON *files = json_array(object, "files");
    for (size_t i = 0; i < candidate->files.count; i++) {
        json_text(files, NULL, candidate->files.at[i]);
    }
    add_count(object, "methods", profile, marks->items[ITEM_METHOD]);
    add_count(object, "classes", profile, marks->items[ITEM_CLASS]);
    add_count(object, "preloaded_classes", preloaded, marks->items[ITEM_PRELOADED]);
    add_count(object, "code_bytes", profile, marks->code_bytes);
    json_integer(object, "unknown_lines", marks->unknown_lines);
    json_integer(object, "other_jar_lines", marks->other_jar_lines);
    add_coverage(object, "coverage_percent", profile, marks_cover(marks, ITEM_METHOD));
    add_coverage(object, "startup_coverage_percent", profile, cover_startup(marks));
    add_coverage(object, "class_coverage_percent", profile, marks_cover(marks, ITEM_CLASS));
    add_coverage(object, "preloaded_coverage_percent", preloaded,
                 marks_cover(marks, ITEM_PRELOADED));
    add_count(object, "own_devices", candidate->own_devices != NOT_SET, candidate->own_devices);
    if (!timing->event || !profile) {
        json_text(object, "measured_percent", NULL);
        return true;
    }
    if (!cover_time(catalog, marks, &weight, error)) {
        return false;
    }
    json_number(object, "measured_percent", timing_percent(timing, weight));
    return true;
}

/* What the selection covers on the devices that it is made from, which shows the flattery. */
static void describe_hold_out(struct evaluation *evaluation, cJSON *answer)
{
    json_integer(answer, "scored_devices", evaluation->scoring.totals.counts->devices);
    if (evaluation->hold_out <= 0) {
        json_text(answer, "hold_out", NULL);
        return;
    }
    cJSON *object = json_object(answer, "hold_out");
    json_integer(object, "selecting_devices", evaluation->other_counts.devices);
    add_coverage(object, "own_coverage_percent", true, catalog_cover(&evaluation->selecting));
}

/* Without a hold-out nothing is selected, and the options only choose the votes and the jars. */
static void warn_of_idle_options(const struct subject *subject, cJSON *warnings)
{
    const cJSON *given;

    cJSON_ArrayForEach (given, subject->start.asked) {
        bool is_of_jars =
            strcmp(given->string, "jars") == 0 || strcmp(given->string, "skip_jars") == 0;
        if (!is_of_jars && fields_find(selection_option_fields, given->string)) {
            json_printf(warnings, NULL,
                        "%s changes none of these profiles. To score what the options select, add "
                        "--hold-out 0.",
                        option_name_of(given->string).text);
            return;
        }
    }
}

static void warn_of_margins(const struct evaluation *evaluation, cJSON *warnings)
{
    const struct criteria *asked = &subject_choice(evaluation->subject)->criteria;
    const struct criteria *used = &evaluation->selecting.criteria;

    if (asked->options.margin == 0 && asked->options.entry_margin == 0) {
        return;
    }
    if (used->baseline || used->preloaded_baseline) {
        json_text(warnings, NULL,
                  "The margins carry lines over from the given baseline. If held-out devices "
                  "helped to make that, it flatters the selection.");
    }
    if (asked->baseline != used->baseline ||
        asked->preloaded_baseline != used->preloaded_baseline) {
        json_text(warnings, NULL,
                  "The selection has no margins for the job's last result, since that may know the "
                  "held-out devices.");
    }
}

static void warn_if_misplaced(const struct candidate *candidate, size_t number, cJSON *warnings)
{
    const struct marks *marks = &candidate->marks;
    int64_t names =
        marks->items[ITEM_METHOD] + marks->items[ITEM_CLASS] + marks->items[ITEM_PRELOADED];

    /* Jars mention each other's classes, so a few of another file's lines may have votes here. */
    if (names > 0 && 10 * (marks->unknown_lines + marks->other_jar_lines) > 9 * names) {
        json_printf(
            warnings, NULL,
            "Hardly a line of profile %zu is of the jars that are scored. If it is an app's, give "
            "--package, and if it is system server's, --file art-profile.",
            number);
    }
}

static void warn(struct evaluation *evaluation, cJSON *warnings)
{
    const struct subject *subject = evaluation->subject;

    if (evaluation->hold_out == NOT_SET) {
        warn_of_idle_options(subject, warnings);
    } else if (evaluation->hold_out > 0) {
        warn_of_margins(evaluation, warnings);
    }
    for (size_t i = 0; i < evaluation->count; i++) {
        warn_if_misplaced(&evaluation->candidates[i], i + 1, warnings);
    }
    if (art_matches_too_few(&subject->inputs, &subject->counts)) {
        json_text(warnings, NULL,
                  "Many devices' samples match none of the jars, and their votes are missing.");
    }
    if (evaluation->hold_out != NOT_SET &&
        ranking_overflows(&selecting_catalog(evaluation)->ranking)) {
        json_text(warnings, NULL,
                  "A merge would hold the selection, as what is forced in is over the budget.");
    }
}

static bool evaluate(struct evaluation *evaluation, struct error *error)
{
    struct subject *subject = evaluation->subject;
    cJSON *answer = subject->question->answer;

    if (!read_request(evaluation, error)) {
        return false;
    }
    if (!subject_needs_code(subject, error)) {
        return false;
    }
    if (!subject_measure(subject, error)) {
        return false;
    }
    if (!open_catalogs(evaluation, error)) {
        return false;
    }
    if (!read_candidates(evaluation, error)) {
        return false;
    }
    describe_hold_out(evaluation, answer);
    cJSON *profiles = json_array(answer, "profiles");
    for (size_t i = 0; i < evaluation->count; i++) {
        if (!describe_candidate(&evaluation->scoring, &evaluation->candidates[i],
                                json_object(profiles, NULL), error)) {
            return false;
        }
    }
    warn(evaluation, json_array(answer, "warnings"));
    return comparison_describe(&evaluation->scoring, &evaluation->candidates[0],
                               &evaluation->candidates[evaluation->count - 1], answer, error);
}

bool art_evaluate(struct subject *subject, struct error *error)
{
    struct evaluation evaluation = {.subject = subject, .hold_out = NOT_SET};
    bool ok = evaluate(&evaluation, error);

    for (size_t i = 0; i < evaluation.count; i++) {
        marks_fini(&evaluation.candidates[i].marks);
    }
    ok = catalog_close(&evaluation.scoring, ok, error);
    ok = catalog_close(&evaluation.selecting, ok, error);
    merge_counts_fini(&evaluation.held_counts);
    merge_counts_fini(&evaluation.other_counts);
    return ok;
}
