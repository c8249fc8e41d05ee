#include "kinds/simpleperf/measure.h"

#include "base/budget.h"
#include "merge/counting.h"
#include "query/question.h"

/* Counts as a merge of the recordings would. */
static bool count_recordings(struct merge_counts *counts, struct tx *tx, struct inputs *inputs,
                             const struct measure_request *request, struct error *error)
{
    if (!inputs_read_sources(inputs, tx, error)) {
        return false;
    }
    /* They are chosen by the merge's own samples, and not by which of them have recordings. */
    if (request->pooled_as && !inputs_add_pooled_builds(inputs, tx, request->pooled_as, error)) {
        return false;
    }
    budget_begin_exempt();
    bool ok = count_merge(counts, tx, inputs, request->now, error);
    budget_end_exempt();
    return ok;
}

bool measure(struct measurement *measurement, struct tx *tx, const struct measure_request *request,
             struct error *error)
{
    struct merge_counts *counts = &measurement->counts;
    struct merge_options options = {.build = request->build,
                                    .package = request->package,
                                    .format = KIND_SIMPLEPERF,
                                    .labels = request->labels,
                                    .skip_labels = request->skip_labels,
                                    .since = request->since,
                                    .admit_outliers = request->admit_outliers};
    struct inputs inputs = inputs_for(&options);
    bool ok = count_recordings(counts, tx, &inputs, request, error);

    /* The counts borrow their keys from this arena. */
    measurement->arena = inputs.arena;
    inputs.arena = (struct arena){0};
    inputs_fini(&inputs);
    if (!ok) {
        return false;
    }
    /* A rare package gets the same answer as one that is not there. */
    if (request->package && counts->devices < request->min_package_devices) {
        merge_counts_fini(counts);
    }
    const struct column *column = timing_column(counts, request->package, request->event);
    if (!column) {
        return true;
    }
    measurement->tally = buffer_span(&column->tally);
    budget_begin_exempt();
    ok = timing_take(&measurement->timing, column->key, measurement->tally, error);
    budget_end_exempt();
    return ok;
}

void measurement_fini(struct measurement *measurement)
{
    timing_fini(&measurement->timing);
    merge_counts_fini(&measurement->counts);
    arena_fini(&measurement->arena);
}

bool measure_explain_absence(const struct measurement *measurement,
                             const struct measure_request *request, struct error *error)
{
    const struct column *other = timing_column(&measurement->counts, request->package, NULL);
    bool is_narrowed = request->labels.count || request->skip_labels.count || request->since;

    if (request->event && other) {
        return error_set(error, ERROR_NOT_FOUND,
                         "no recording has the event \"%s\"; most devices recorded %.*s",
                         request->event, (int)key_base_size(other->key), other->key);
    }
    return error_set(error, ERROR_NOT_FOUND,
                     "build \"%s\" has no simpleperf recording%s%s%s; send one with `fleetprof "
                     "submit`",
                     request->build, request->package ? " of " : "",
                     request->package ? request->package : "",
                     is_narrowed ? " from these devices" : "");
}

void measure_describe(const struct timing *timing, cJSON *object)
{
    const uint64_t *weights = timing->all.weights;

    json_text(object, "event", timing->event);
    json_text(object, "unit", timing_unit(timing));
    json_integer(object, "devices", timing->all.devices);
    json_unsigned(object, "java_weight", weights[WEIGHT_SELF]);
    json_unsigned(object, "java_samples", weights[WEIGHT_SELF_SAMPLES]);
    json_unsigned(object, "all_weight", weights[WEIGHT_INCLUSIVE]);
    json_unsigned(object, "all_samples", weights[WEIGHT_INCLUSIVE_SAMPLES]);
}

void measure_describe_method(const struct timing *timing, const struct timed *method, cJSON *object)
{
    json_integer(object, "devices", method->devices);
    for (int column = WEIGHT_SELF; column < WEIGHT_COUNT; column += WEIGHT_INCLUSIVE) {
        cJSON *figures = json_object(object, column == WEIGHT_SELF ? "self" : "inclusive");
        json_unsigned(figures, "weight", method->weights[column]);
        json_unsigned(figures, "samples", method->weights[column + 1]);
        json_number(figures, "percent", timing_percent(timing, method->weights[column]));
    }
}

/* The other events and packages that could be asked for. */
static void describe_choices(cJSON *answer, const struct measure_request *request,
                             const struct merge_counts *counts)
{
    cJSON *events = json_array(answer, "events");
    cJSON *packages = json_array(answer, "packages");

    for (size_t i = 0; i < counts->columns.count; i++) {
        const struct column *column = &counts->columns.at[i];
        if (timing_is_of(counts, column, request->package)) {
            cJSON *event = json_object(events, NULL);
            json_printf(event, "name", "%.*s", (int)key_base_size(column->key), column->key);
            json_integer(event, "devices", column->samples);
        }
    }
    for (size_t i = 0; i < counts->packages.count; i++) {
        const struct package *package = &counts->packages.at[i];
        if (*package->name && package->devices >= request->min_package_devices) {
            cJSON *row = json_object(packages, NULL);
            json_text(row, "name", package->name);
            json_integer(row, "devices", package->devices);
        }
    }
}

static void list_methods(struct question *question, const struct timing *timing,
                         enum weight_column by)
{
    cJSON *methods = json_array(question->answer, "methods");

    for (size_t i = 0; i < timing->methods.count; i++) {
        const struct timed *method = &timing->methods.at[i];
        /* Each weight is followed by its number of samples. */
        if (method->weights[by + 1] > 0 && name_contains(method->name, question->text) &&
            page_takes(&question->page)) {
            cJSON *row = json_object(methods, NULL);
            json_text(row, "name", method->name);
            json_unsigned(row, "weight", method->weights[by]);
            json_unsigned(row, "samples", method->weights[by + 1]);
            json_number(row, "percent", timing_percent(timing, method->weights[by]));
            measure_describe_method(timing, method, row);
        }
    }
    page_describe(&question->page, question->answer);
}

bool measure_top(struct question *question, const struct measure_request *request,
                 enum weight_column by, struct error *error)
{
    struct measurement measurement = {0};
    struct timing *timing = &measurement.timing;
    bool ok = measure(&measurement, question->tx, request, error);

    if (ok && !timing->event) {
        ok = measure_explain_absence(&measurement, request, error);
    }
    if (ok) {
        json_text(question->answer, "build", request->build);
        json_text(question->answer, "package", request->package);
        json_text(question->answer, "by", by == WEIGHT_SELF ? "self" : "inclusive");
        measure_describe(timing, question->answer);
        describe_choices(question->answer, request, &measurement.counts);
        timing_withhold(timing, request->min_package_devices);
        timing_rank(timing, by);
        list_methods(question, timing, by);
    }
    measurement_fini(&measurement);
    return ok;
}
