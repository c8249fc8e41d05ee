/* Reads the parameters of /v1/top, which ranks methods by what simpleperf measured. */
#include "base/clock.h"
#include "http/route.h"
#include "kinds/simpleperf/measure.h"
#include "merge/device_set.h"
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
        .labels = query_list(query, "label"),
        .skip_labels = query_list(query, "skip_label"),
        .since = query_text(query, "since"),
        .now = clock_now(),
        .min_package_devices = call_min_package_devices(call),
    };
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
    if (!check_skip_labels(call->tx, &request.skip_labels, NULL, &call->arena, NULL, error)) {
        return false;
    }
    return measure_top(&question, &request, by, error);
}

/* clang-format off */
const struct api_route top_routes[] = {
    {"GET", "/v1/top", ACCESS_READ, RUN_QUESTION, .handler = api_top,
     .parameters = {NEEDS(NAME, "build"), TAKES(NAME, "package"), TAKES(NAME, "by"),
                    TAKES(NAME, "event"), TAKES(NAME, "since"), TAKES(LABEL_TEXTS, "label"),
                    TAKES(LABEL_TEXTS, "skip_label"), TAKES(TEXT, "match"), PAGED}},
    {0},
};
/* clang-format on */
