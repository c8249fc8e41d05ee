/* The diff command. The daemon compares, and chooses among a result's files. */
#include "files.h"
#include "merge_options.h"
#include "questions.h"

static const struct cli_option diff_options[] = {
    {"file", "NAME", OPTION_TEXT, 0,
     "compare this file of a result, and not the one that fits the other side"},
    {"build", "B", OPTION_TEXT, 0, "find the jars of a file's lines in this build's code"},
    {"package", "P", OPTION_TEXT, 0, "with --build, find them in this app's code"},
    {"jar", "NAME", OPTION_TEXT, 0, "list only this jar's lines"},
    {"java-package", "NAME", OPTION_TEXT, 0, "list only this Java package's lines"},
    {"markdown", NULL, OPTION_SWITCH, OPTION_LOCAL, "print Markdown, for a code review"},
    {0},
};

/* A side is a result's ID, or else a file. One file is the body itself, and two go in JSON. */
static struct client_request make_request(const struct cli_call *call)
{
    static const char *const keys[] = {"from", "to"};
    const char **sides = call->operands.at;
    cJSON *query = call->parameters;
    struct client_request request = {
        .method = "POST", .route = "/v1/diff", .query = query, .repeatable = true};

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!is_digits(sides[i]) && is_folder(sides[i])) {
            fail("file", "%s is a folder; name a file in it, such as boot-image-profile.txt",
                 sides[i]);
        }
    }
    if (!is_digits(sides[0]) && !is_digits(sides[1])) {
        cJSON *files = cJSON_CreateObject();
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            json_set(files, keys[i], merge_options_load_operand(sides[i]));
        }
        request.body = span_of_text(cJSON_PrintUnformatted(files));
        return request;
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (is_digits(sides[i])) {
            cJSON_AddStringToObject(query, keys[i], sides[i]);
        } else {
            cJSON_AddStringToObject(query, "name", printable_path(sides[i]));
            request.body_path = sides[i];
        }
    }
    return request;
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

static const char *side_title(const cJSON *answer, const char *key)
{
    const char *file = json_string(answer, format("%s_file", key), "?");
    size_t result = json_count(answer, key, 0);

    return result ? format("%s of result %zu", file, result) : file;
}

static void say_diff(const cJSON *answer, const cJSON *query)
{
    bool mono = is_about_mono(answer);
    const struct table_column columns[] = {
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

    say("From:    %s", side_title(answer, "from"));
    say("To:      %s", side_title(answer, "to"));
    say_sums("Methods:", json_get(answer, "methods"));
    say_sums("Classes:", json_get(answer, "classes"));
    /* A narrowed list needs no groups, unless it is empty: then they show which names exist. */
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

static enum exit_status diff_run(const struct cli_call *call)
{
    struct client_request request = make_request(call);

    if (!json_flag(call->settings, "markdown")) {
        const cJSON *answer = http_ask(request);
        output_json(answer);
        say_diff(answer, call->parameters);
        return STATUS_OK;
    }
    if (json_flag(call->settings, "json")) {
        fail_usage("--markdown does not go with --json");
    }
    cJSON_AddStringToObject(call->parameters, "format", "markdown");
    output_document(http_download(request));
    return STATUS_OK;
}

const struct cli_command diff_commands[] = {
    {
        .name = "diff",
        .operands = "ID|FILE ID|FILE",
        .summary = "Compare two results or files",
        .details = "A file is a text profile, a list of classes or a Mono profile. Of a result, it "
                   "takes the file that fits the other side.",
        .examples = {"6 7 --markdown", "frameworks/base/config/boot-image-profile.txt 7",
                     "--build B old/preloaded-classes new/preloaded-classes"},
        .options = diff_options,
        .paged = true,
        .run = diff_run,
    },
    {0},
};
