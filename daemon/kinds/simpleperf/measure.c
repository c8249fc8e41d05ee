#include "kinds/simpleperf/measure.h"

#include "base/clock.h"
#include "base/pattern.h"
#include "kinds/art/count/count.h"

/* A result may outlive a build that it pooled. */
static bool keep_present_builds(struct tx *tx, const struct strings *patterns, struct arena *arena,
                                struct strings *kept, struct error *error)
{
    struct build_rows builds = {0};

    kept->at = arena_array(arena, patterns->count, sizeof *kept->at);
    bool ok = (kept->at || error_no_memory(error)) &&
              (patterns->count == 0 || store_list_builds(tx, arena, &builds, error));
    for (size_t i = 0; ok && i < patterns->count; i++) {
        for (size_t j = 0; j < builds.count; j++) {
            if (pattern_matches(patterns->at[i], builds.at[j].name)) {
                kept->at[kept->count++] = patterns->at[i];
                break;
            }
        }
    }
    return ok;
}

bool measure(struct measurement *measurement, struct tx *tx, const struct measure_request *request,
             struct error *error)
{
    struct merge_counts *counts = &measurement->counts;
    struct merge_options options = {.build = request->build,
                                    .package = request->package,
                                    .kind = &kind_simpleperf,
                                    .labels = request->labels,
                                    .since = request->since};
    struct inputs inputs = {.options = &options};
    bool ok = keep_present_builds(tx, &request->also_builds, &inputs.arena, &options.also_builds,
                                  error) &&
              inputs_read_sources(&inputs, tx, error) &&
              count_merge(counts, tx, &inputs, request->now, error);

    /* The census borrows its keys. */
    measurement->arena = inputs.arena;
    inputs.arena = (struct arena){0};
    inputs_fini(&inputs);
    if (request->package && counts->devices < request->min_package_devices) {
        merge_counts_fini(counts);
    }
    const struct column *column =
        ok ? timing_column(counts, request->package, request->event) : NULL;
    if (!column) {
        return ok;
    }
    measurement->tally = buffer_span(&column->tally);
    return timing_take(&measurement->timing, column->key, measurement->tally, error);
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
                     request->labels.count || request->since ? " from these devices" : "");
}

struct measure_request measure_request_beside(const struct merge_options *options)
{
    return (struct measure_request){
        .build = options->build,
        .package = options->package,
        .event = options->event,
        .also_builds = options->also_builds,
        .labels = options->labels,
        .since = options->since,
        .now = clock_now(),
    };
}

void measure_describe(const struct timing *timing, cJSON *object)
{
    const uint64_t *weights = timing->all.weights;

    json_text(object, "event", timing->event);
    json_text(object, "unit", timing_unit(timing));
    json_integer(object, "devices", timing->all.devices);
    json_number(object, "java_weight", (double)weights[WEIGHT_SELF]);
    json_number(object, "java_samples", (double)weights[WEIGHT_SELF_SAMPLES]);
    json_number(object, "all_weight", (double)weights[WEIGHT_INCLUSIVE]);
    json_number(object, "all_samples", (double)weights[WEIGHT_INCLUSIVE_SAMPLES]);
}

void measure_describe_method(const struct timing *timing, const struct timed *method, cJSON *object)
{
    json_integer(object, "devices", method->devices);
    for (int column = WEIGHT_SELF; column < WEIGHT_COUNT; column += WEIGHT_INCLUSIVE) {
        cJSON *figures = json_object(object, column == WEIGHT_SELF ? "self" : "inclusive");
        json_number(figures, "weight", (double)method->weights[column]);
        json_number(figures, "samples", (double)method->weights[column + 1]);
        json_number(figures, "percent", timing_percent(timing, method->weights[column]));
    }
}
