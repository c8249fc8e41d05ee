/* Turns requests into the questions of query/. */
#include "http/handlers.h"
#include "http/route.h"
#include "kinds/art/questions/questions.h"
#include "query/diff.h"

static struct question question_of(struct api_call *call)
{
    return (struct question){
        .tx = call->tx,
        .arena = &call->arena,
        .min_package_devices = call_min_package_devices(call),
        .min_merged_devices = call->config->jobs.min_package_devices,
        .answer = call->json,
        .out = &call->answer,
        .drain = call_spool_answer,
        .context = call,
    };
}

static struct question paged_question_of(struct api_call *call)
{
    struct question question = question_of(call);

    question.page = call_page(call);
    return question;
}

static bool ask(struct api_call *call, struct question *question, enum topic topic,
                struct error *error)
{
    struct span body = call->body.size ? buffer_span(&call->body) : span_of_text("{}");
    cJSON *options;

    if (!json_parse(body, &options, error)) {
        return error_wrap(error, "the options");
    }
    question->options = options;
    question->result = query_number(&call->query, "result", 0);
    question->file = query_text(&call->query, "file");
    bool ok = subject_ask(question, topic, error);
    cJSON_Delete(options);
    return ok;
}

bool api_what_if(struct api_call *call, struct error *error)
{
    struct question question = question_of(call);

    question.sweep = query_text(&call->query, "sweep");
    return ask(call, &question, TOPIC_WHAT_IF, error);
}

bool api_tree(struct api_call *call, struct error *error)
{
    struct question question = paged_question_of(call);

    question.jar = query_text(&call->query, "jar");
    question.java_package = query_text(&call->query, "java_package");
    question.class_name = query_text(&call->query, "class");
    question.nested = query_switch(&call->query, "nested");
    return ask(call, &question, TOPIC_TREE, error);
}

bool api_search(struct api_call *call, struct error *error)
{
    struct question question = paged_question_of(call);

    question.text = call_filter(call, "text");
    question.only = query_text(&call->query, "only");
    return ask(call, &question, TOPIC_SEARCH, error);
}

bool api_why(struct api_call *call, struct error *error)
{
    struct question question = question_of(call);

    question.text = query_text(&call->query, "name");
    return ask(call, &question, TOPIC_WHY, error);
}

bool api_packages(struct api_call *call, struct error *error)
{
    struct question question = paged_question_of(call);

    question.text = query_text(&call->query, "match");
    question.cost = query_switch(&call->query, "cost");
    return ask(call, &question, TOPIC_PACKAGES, error);
}

bool api_convergence(struct api_call *call, struct error *error)
{
    struct question question = question_of(call);

    return ask(call, &question, TOPIC_CONVERGENCE, error);
}

bool api_coverage(struct api_call *call, struct error *error)
{
    struct question question = paged_question_of(call);

    return ask(call, &question, TOPIC_COVERAGE, error);
}

bool api_export(struct api_call *call, struct error *error)
{
    struct question question = question_of(call);

    question.text = call_filter(call, "text");
    call->content_type = "text/csv; charset=utf-8";
    return ask(call, &question, TOPIC_EXPORT, error) &&
           (!call->spooled || call_spool_answer(call, error));
}

bool api_diff(struct api_call *call, struct error *error)
{
    const char *format = query_text(&call->query, "format");
    struct question question = paged_question_of(call);
    struct diff_request request = {
        .results = {query_number(&call->query, "from", 0), query_number(&call->query, "to", 0)},
        .text = buffer_span(&call->body),
        .max_bytes = (size_t)call->config->limits.inflated_bytes,
        .markdown = format && strcmp(format, "markdown") == 0,
    };

    if (format && !request.markdown && strcmp(format, "json") != 0) {
        return error_set(error, ERROR_INVALID, "parameter \"format\": must be json or markdown");
    }
    question.file = query_text(&call->query, "file");
    question.jar = query_text(&call->query, "jar");
    question.java_package = query_text(&call->query, "java_package");
    call->content_type = request.markdown ? "text/markdown; charset=utf-8" : NULL;
    return diff_answer(&question, &request, error);
}

static struct stream_choice stream_of(const struct query_string *query)
{
    return (struct stream_choice){query_text(query, "build"), query_text(query, "package"),
                                  query_switch(query, "boot_image_merge")};
}

bool api_unmatched(struct api_call *call, struct error *error)
{
    struct question question = paged_question_of(call);

    question.text = query_text(&call->query, "match");
    return art_unmatched(&question, stream_of(&call->query), error);
}

bool api_device_profile(struct api_call *call, struct error *error)
{
    struct question question = question_of(call);

    question.text = query_text(&call->query, "device");
    call->content_type = "application/octet-stream";
    return art_device_profile(&question, stream_of(&call->query), error);
}
