/* Reads the parameters of /v1/top, which ranks methods by what simpleperf measured. */
#include "base/clock.h"
#include "http/route.h"
#include "kinds/simpleperf/measure.h"
#include "query/question.h"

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
        .now = clock_now(),
        .min_package_devices = call_min_package_devices(call),
    };
    for (size_t i = 0; i < query->labels.count; i++) {
        struct label label = query->labels.at[i];
        const char *text = arena_printf(&call->arena, "%s=%s", label.name, label.value);
        if (!text || !arena_push(&call->arena, &request->labels, text)) {
            return error_no_memory(error);
        }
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

static bool api_top(struct api_call *call, struct error *error)
{
    struct question question = {.tx = call->tx,
                                .page = call_page(call),
                                .text = query_text(&call->query, "match"),
                                .answer = call->json};
    struct measure_request request;
    enum weight_column by;

    if (!read_request(call, &request, &by, error)) {
        return false;
    }
    if (!call_check_build(call, error)) {
        return false;
    }
    return measure_top(&question, &request, by, error);
}

/* clang-format off */
const struct api_route top_routes[] = {
    {"GET", "/v1/top", ACCESS_READ, RUN_QUESTION, .handler = api_top,
     .parameters = {NEEDS(NAME, "build"), TAKES(NAME, "package"), TAKES(NAME, "by"),
                    TAKES(NAME, "event"), TAKES(NAME, "since"), TAKES(LABELS, "label"),
                    TAKES(TEXT, "match"), PAGED}},
    {0},
};
/* clang-format on */
