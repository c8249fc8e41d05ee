/* Turns requests into the questions of query/. A new question is one more row of the table. */
#include "http/route.h"
#include "kinds/art/questions/questions.h"
#include "query/diff.h"

#define QUESTION_PATH "/v1/query/"

/* NULL if the parameter was not given, or the route does not take it. */
static const char *text_of(const struct query_string *query, const char *name)
{
    return query_declares(query, name) ? query_text(query, name) : NULL;
}

static bool switch_of(const struct query_string *query, const char *name)
{
    return query_declares(query, name) && query_switch(query, name);
}

/* What a question looks for. Each route takes it under at most one of these names. */
static const char *wanted_text(const struct query_string *query)
{
    static const char *const names[] = {"text", "name", "match", "device"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *text = text_of(query, names[i]);
        if (text) {
            return text;
        }
    }
    return "";
}

/* Reads whichever parameters the route's row declares. */
static struct question question_of(struct api_call *call)
{
    const struct query_string *query = &call->query;

    return (struct question){
        .tx = call->tx,
        .arena = &call->arena,
        .min_package_devices = call_min_package_devices(call),
        .min_merged_devices = call->config->jobs.min_package_devices,
        .min_seen_devices =
            call->caller.role == ACCESS_PUBLISH ? call_min_package_devices(call) : 0,
        .sees_files = call->caller.role == ACCESS_ADMIN,
        .scheduled = call->config->jobs.scheduled,

        .page = query_declares(query, "offset") ? call_page(call) : (struct page){0},
        .file = text_of(query, "file"),
        .text = wanted_text(query),
        .only = text_of(query, "only"),
        .sweep = text_of(query, "sweep"),
        .jar = text_of(query, "jar"),
        .java_package = text_of(query, "java_package"),
        .class_name = text_of(query, "class"),
        .cost = switch_of(query, "cost"),
        .nested = switch_of(query, "nested"),
        .other_files = switch_of(query, "other_files"),

        .answer = call->json,
        .out = &call->answer,
        .drain = call_spool_answer,
        .context = call,
    };
}

static bool parse_options(struct api_call *call, cJSON **options, struct error *error)
{
    struct span body = call->body.size ? buffer_span(&call->body) : span_of_text("{}");

    return json_parse(body, options, error) ? true : error_wrap(error, "the options");
}

/* The rest of the path, after QUESTION_PATH, names the topic. */
static bool ask(struct api_call *call, struct question *question, const cJSON *options,
                struct error *error)
{
    if (!call_check_result(call, "result", error)) {
        return false;
    }
    question->options = options;
    question->result = query_number(&call->query, "result", 0);
    return subject_ask(question, call->route->path + strlen(QUESTION_PATH), error);
}

static bool api_question(struct api_call *call, struct error *error)
{
    struct question question = question_of(call);
    cJSON *options;

    if (!parse_options(call, &options, error)) {
        return false;
    }
    bool ok = ask(call, &question, options, error);
    cJSON_Delete(options);
    return ok;
}

/* Its profiles are too large for a URL, so they stand among the options in the body. */
static bool api_evaluate(struct api_call *call, struct error *error)
{
    enum {
        LISTED = 5 /* so that the answer fits a code review */
    };
    static const char *const own_keys[] = {"profiles", "hold_out"};
    struct question question = question_of(call);
    cJSON *options;

    if (!parse_options(call, &options, error)) {
        return false;
    }
    cJSON *evaluation = json_new();
    for (size_t i = 0; i < COUNT_OF(own_keys); i++) {
        cJSON *value = cJSON_DetachItemFromObjectCaseSensitive(options, own_keys[i]);
        if (value) {
            json_add(evaluation, own_keys[i], value);
        }
    }
    question.evaluation = evaluation;
    question.page.limit = query_number(&call->query, "limit", LISTED);
    bool ok = ask(call, &question, options, error);
    cJSON_Delete(evaluation);
    cJSON_Delete(options);
    return ok;
}

static bool api_diff(struct api_call *call, struct error *error)
{
    const char *format = query_text(&call->query, "format");
    struct question question = question_of(call);
    struct diff_request request = {
        .results = {query_number(&call->query, "from", 0), query_number(&call->query, "to", 0)},
        .build = query_text(&call->query, "build"),
        .package = query_text(&call->query, "package"),
        .max_bytes = (size_t)call->config->limits.inflated_bytes,
        .markdown = format && strcmp(format, "markdown") == 0,
    };

    if (format && !request.markdown && strcmp(format, "json") != 0) {
        return error_set(error, ERROR_INVALID, "parameter \"format\": must be json or markdown");
    }
    /* A page of Markdown is a file to keep, and may have every line. */
    if (!request.markdown && question.page.limit > MAX_PAGE_ROWS) {
        return error_set(error, ERROR_INVALID,
                         "parameter \"limit\": must be at most %d, except for Markdown",
                         MAX_PAGE_ROWS);
    }
    if (!call_check_result(call, "from", error) || !call_check_result(call, "to", error)) {
        return false;
    }
    call->content_type = request.markdown ? "text/markdown; charset=utf-8" : NULL;
    if (request.results[SIDE_FROM] || request.results[SIDE_TO]) {
        request.files[request.results[SIDE_FROM] ? SIDE_TO : SIDE_FROM] =
            (struct diff_file){query_text(&call->query, "name"), buffer_span(&call->body)};
    } else if (!diff_read_files(&request, buffer_span(&call->body), &call->arena, error)) {
        return false;
    }
    return diff_answer(&question, &request, error);
}

static struct stream_choice stream_of(const struct query_string *query)
{
    return (struct stream_choice){query_text(query, "build"), query_text(query, "package"),
                                  query_switch(query, "boot_image_merge")};
}

static bool api_unmatched(struct api_call *call, struct error *error)
{
    struct question question = question_of(call);

    return art_unmatched(&question, stream_of(&call->query), error);
}

static bool api_device_profile(struct api_call *call, struct error *error)
{
    struct question question = question_of(call);

    return art_device_profile(&question, stream_of(&call->query), error);
}

/* clang-format off */
#define QUESTION(topic) \
    "POST", QUESTION_PATH topic, ACCESS_READ, RUN_QUESTION, .handler = api_question, \
    .body = BODY_REQUEST
/* Every question takes these: the result that it is about, if any, and which of its files. */
#define SUBJECT TAKES(NUMBER, "result"), TAKES(TEXT, "file")

const struct api_route questions_routes[] = {
    {QUESTION("what-if"), .parameters = {SUBJECT, TAKES(NAME, "sweep"),
                                         TAKES(SWITCH, "other_files")}},
    {QUESTION("tree"), .parameters = {SUBJECT, TAKES(TEXT, "jar"), TAKES(TEXT, "java_package"),
                                      TAKES(TEXT, "class"), TAKES(SWITCH, "nested"), PAGED}},
    {QUESTION("search"), .parameters = {SUBJECT, TAKES(TEXT, "text"), TAKES(NAME, "only"), PAGED}},
    {QUESTION("why"), .parameters = {SUBJECT, NEEDS(TEXT, "name")}},
    {QUESTION("packages"), .parameters = {SUBJECT, TAKES(TEXT, "match"), TAKES(SWITCH, "cost"),
                                          PAGED}},
    {QUESTION("convergence"), .parameters = {SUBJECT}},
    {QUESTION("coverage"), .parameters = {SUBJECT, PAGED}},
    {"POST", QUESTION_PATH "evaluate", ACCESS_READ_OR_PUBLISH, RUN_QUESTION, .handler = api_evaluate,
     .body = BODY_REQUEST, .parameters = {SUBJECT, TAKES_UP_TO(MAX_PAGE_ROWS, "limit")}},
    {QUESTION("export"), .content_type = "text/csv; charset=utf-8",
     .parameters = {SUBJECT, TAKES(TEXT, "text"), TAKES(NAME, "only")}},

    {"POST", "/v1/diff", ACCESS_READ_OR_PUBLISH, RUN_QUESTION, .handler = api_diff,
     .body = BODY_REQUEST,
     .parameters = {TAKES(NUMBER, "from"), TAKES(NUMBER, "to"), TAKES(TEXT, "file"),
                    TAKES(TEXT, "name"), TAKES(NAME, "build"), TAKES(NAME, "package"),
                    TAKES(TEXT, "jar"), TAKES(TEXT, "java_package"), TAKES(NAME, "format"),
                    TAKES(NUMBER, "limit"), TAKES(NUMBER, "offset")}},
    {"GET", "/v1/devices/profile", ACCESS_ADMIN, RUN_QUESTION, .handler = api_device_profile,
     .content_type = "application/octet-stream",
     .parameters = {NEEDS(NAME, "build"), TAKES(NAME, "package"), TAKES(SWITCH, "boot_image_merge"),
                    NEEDS(NAME, "device")}},
    {"GET", "/v1/unmatched", ACCESS_READ, RUN_QUESTION, .handler = api_unmatched,
     .parameters = {NEEDS(NAME, "build"), TAKES(NAME, "package"), TAKES(SWITCH, "boot_image_merge"),
                    TAKES(TEXT, "match"), PAGED}},
    {0},
};
/* clang-format on */
