/* Ranks methods by what simpleperf measured. */
#include "base/clock.h"
#include "http/route.h"
#include "kinds/simpleperf/measure.h"

static bool read_request(struct api_call *call, struct measure_request *request,
                         enum weight_column *by, struct error *error)
{
    const struct query_string *query = &call->query;
    const char *order = query_text(query, "by");

    *request = (struct measure_request){
        .build = query_text(query, "build"),
        .package = query_text(query, "package"),
        .event = query_text(query, "event"),
        .since = query_text(query, "since"),
        .labels.at = arena_array(&call->arena, query->labels.count, sizeof(const char *)),
        .now = clock_now(),
        .min_package_devices = call_min_package_devices(call),
    };
    if (!request->labels.at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < query->labels.count; i++) {
        struct label label = query->labels.at[i];
        const char *text = arena_printf(&call->arena, "%s=%s", label.name, label.value);
        if (!text) {
            return error_no_memory(error);
        }
        request->labels.at[request->labels.count++] = text;
    }
    if (!order || strcmp(order, "self") == 0) {
        *by = WEIGHT_SELF;
    } else if (strcmp(order, "inclusive") == 0) {
        *by = WEIGHT_INCLUSIVE;
    } else {
        return error_set(error, ERROR_INVALID, "by: must be self or inclusive");
    }
    return true;
}

static void describe_choices(struct api_call *call, const struct measure_request *request,
                             const struct merge_counts *counts)
{
    cJSON *events = json_array(call->json, "events");
    cJSON *packages = json_array(call->json, "packages");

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
            cJSON *entry = json_object(packages, NULL);
            json_text(entry, "name", package->name);
            json_integer(entry, "devices", package->devices);
        }
    }
}

static void list_methods(struct api_call *call, const struct timing *timing, enum weight_column by)
{
    const char *match = query_text(&call->query, "match");
    struct page page = call_page(call);
    cJSON *methods = json_array(call->json, "methods");

    for (size_t i = 0; i < timing->methods.count; i++) {
        const struct timed *method = &timing->methods.at[i];
        /* Each weight is followed by its number of samples. */
        if (method->weights[by + 1] > 0 && name_contains(method->name, match) &&
            page_takes(&page)) {
            cJSON *entry = json_object(methods, NULL);
            json_text(entry, "name", method->name);
            json_number(entry, "weight", (double)method->weights[by]);
            json_number(entry, "samples", (double)method->weights[by + 1]);
            json_number(entry, "percent", timing_percent(timing, method->weights[by]));
            measure_describe_method(timing, method, entry);
        }
    }
    page_describe(&page, call->json);
}

static bool api_top(struct api_call *call, struct error *error)
{
    struct measure_request request;
    struct measurement measurement = {0};
    struct timing *timing = &measurement.timing;
    enum weight_column by;

    if (!read_request(call, &request, &by, error)) {
        return false;
    }
    if (!call_check_build(call, error)) {
        return false;
    }
    bool ok = measure(&measurement, call->tx, &request, error);
    if (ok && !timing->event) {
        ok = measure_explain_absence(&measurement, &request, error);
    }
    if (ok) {
        json_text(call->json, "build", request.build);
        json_text(call->json, "package", request.package);
        json_text(call->json, "by", by == WEIGHT_SELF ? "self" : "inclusive");
        measure_describe(timing, call->json);
        describe_choices(call, &request, &measurement.counts);
        timing_withhold(timing, request.min_package_devices);
        timing_rank(timing, by);
        list_methods(call, timing, by);
    }
    measurement_fini(&measurement);
    return ok;
}

/* clang-format off */
const struct api_route top_routes[] = {
    {"GET", "/v1/top", ACCESS_READ, RUN_READ, .handler = api_top,
     .parameters = {NEEDS(NAME, "build"), TAKES(NAME, "package"), TAKES(NAME, "by"),
                    TAKES(NAME, "event"), TAKES(NAME, "since"), TAKES(LABELS, "label"),
                    TAKES(TEXT, "match"), PAGED}},
    {0},
};
/* clang-format on */
