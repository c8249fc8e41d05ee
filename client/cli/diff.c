#include "diff.h"

#include "answers.h"
#include "files.h"
#include "http.h"
#include "json.h"
#include "lists.h"

const struct option diff_options[] = {
    {"file", "NAME", OPTION_TEXT, 0, "compare this file of the results (the main one)"},
    {"jar", "NAME", OPTION_TEXT, 0, "list only this jar's lines"},
    {"java-package", "NAME", OPTION_TEXT, 0, "list only this Java package's lines"},
    {"markdown", NULL, OPTION_SWITCH, OPTION_LOCAL, "print Markdown, for a code review"},
    {0},
};

static void take_side(const char *operand, const char *key, cJSON *query, struct request *request)
{
    if (is_digits(operand)) {
        cJSON_AddStringToObject(query, key, operand);
        return;
    }
    if (request->body_path) {
        fail_usage("at least one side must be a result's ID; 'fleetprof results' lists them");
    }
    request->body_path = operand;
    const char *name = base_name(operand);
    if (!json_get(query, "file") &&
        (same(name, "preloaded-classes") || ends_with(name, "art-profile"))) {
        cJSON_AddStringToObject(query, "file", name);
    }
}

static void say_sums(const char *what, const cJSON *sums)
{
    size_t before = json_count(sums, "before", 0);
    size_t added = json_count(sums, "added", 0);
    size_t removed = json_count(sums, "removed", 0);
    size_t changed = json_count(sums, "changed", 0);

    if (before + added > 0) {
        say("%s %zu to %zu: %zu added, %zu removed%s", what, before, before + added - removed,
            added, removed, changed ? format(", %zu changed", changed) : "");
    }
}

static void say_diff(const cJSON *answer, const cJSON *query)
{
    bool mono = is_about_mono(answer);
    const struct column columns[] = {
        {mono ? "ASSEMBLY" : "JAR", "jar", COLUMN_TEXT},
        {mono ? "NAMESPACE" : "JAVA PACKAGE", "java_package", COLUMN_TEXT},
        {"ADDED", "added", COLUMN_NUMBER},
        {"REMOVED", "removed", COLUMN_NUMBER},
        {"CHANGED", "changed", COLUMN_NUMBER},
        {0},
    };
    bool narrowed =
        json_get(query, "jar") || json_get(query, "java_package") || json_get(query, "offset");
    const cJSON *change = NULL;

    say("File:    %s", json_string(answer, "file", "?"));
    say_sums("Methods:", json_get(answer, "methods"));
    say_sums("Classes:", json_get(answer, "classes"));
    /* Who narrows the list has seen the groups, unless the name was none of them. */
    if (!narrowed || json_count(answer, "total", 0) == 0) {
        say_section(json_get(answer, "groups"), columns);
    }
    say_blank_line();
    cJSON_ArrayForEach (change, json_get(answer, "changes")) {
        if (json_string(change, "before", NULL)) {
            say("- %s", json_string(change, "before", ""));
        }
        if (json_string(change, "after", NULL)) {
            say("+ %s", json_string(change, "after", ""));
        }
    }
    say_page(answer, "changes", cJSON_CreateArray(), columns, "No such line differs.");
}

enum status diff_run(const struct call *call)
{
    cJSON *query = call->parameters;
    struct request request = {
        .method = "POST", .route = "/v1/diff", .query = query, .repeatable = true};

    take_side(call->operands.at[0], "from", query, &request);
    take_side(call->operands.at[1], "to", query, &request);
    if (!json_flag(call->settings, "markdown")) {
        const cJSON *answer = http_ask(request);
        output_json(answer);
        say_diff(answer, query);
        return STATUS_OK;
    }
    if (json_flag(call->settings, "json")) {
        fail_usage("--markdown does not go with --json");
    }
    cJSON_AddStringToObject(query, "format", "markdown");
    struct text document = http_download(request);
    output_document(&document);
    return STATUS_OK;
}
