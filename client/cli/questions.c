#include "questions.h"
#include "files.h"
#include "http.h"
#include "json.h"
#include "lists.h"

#include <string.h>

const struct option subject_options[] = {
    {"result", "ID", OPTION_WHOLE, OPTION_IN_QUERY,
     "a stored result's figures, in place of --build"},
    {"file", "NAME", OPTION_TEXT, OPTION_IN_QUERY, "this text file, such as art-profile"},
    {0},
};

const struct option what_if_options[] = {
    {"sweep", "OPTION", OPTION_TEXT, OPTION_IN_QUERY,
     "the curve over one, such as method-threshold"},
    {0},
};

const struct option tree_options[] = {
    {"jar", "NAME", OPTION_TEXT, OPTION_IN_QUERY, "list this jar's Java packages"},
    {"java-package", "NAME", OPTION_TEXT, OPTION_IN_QUERY, "list this Java package's classes"},
    {"class", "NAME", OPTION_TEXT, OPTION_IN_QUERY, "list this class's methods"},
    {0},
};

const struct option search_options[] = {
    {"only", "in|out", OPTION_TEXT, OPTION_IN_QUERY, "only what is selected, or is not"},
    {0},
};

const struct option packages_options[] = {
    {"match", "TEXT", OPTION_TEXT, OPTION_IN_QUERY, "only packages whose names contain this"},
    {"cost", NULL, OPTION_SWITCH, OPTION_IN_QUERY, "what would be out without each"},
    {0},
};

const struct option export_options[] = {
    {"device", "D", OPTION_TEXT, OPTION_LOCAL, "this device's samples as a profile, not CSV"},
    {"out", "FILE", OPTION_TEXT, OPTION_LOCAL, "write here (standard output, for CSV)"},
    {0},
};

static void move_member(cJSON *from, const char *key, cJSON *to)
{
    if (key && json_get(from, key)) {
        json_set(to, key, cJSON_DetachItemFromObjectCaseSensitive(from, key));
    }
}

static struct request make_request(const struct call *call)
{
    const struct command *command = call->command;
    cJSON *options = cJSON_Duplicate(call->parameters, true);
    cJSON *query = cJSON_CreateObject();

    move_member(options, command->operand_key, query);
    for (size_t i = 0; i < COMMAND_MAX_GROUPS; i++) {
        for (const struct option *at = command->groups[i].options; at && at->name; at++) {
            move_member(options, at->flags & OPTION_IN_QUERY ? option_key(at) : NULL, query);
        }
    }
    const char *swept = json_string(query, "sweep", NULL);
    if (swept) {
        struct option named = {.name = swept + strspn(swept, "-")};
        json_set(query, "sweep", cJSON_CreateString(option_key(&named)));
    }
    struct request request = {.method = "POST",
                              .route = command->route,
                              .query = query,
                              .repeatable = true,
                              .takes_long = true};
    text_add(&request.body, cJSON_PrintUnformatted(options));
    return request;
}

enum status question_run(const struct call *call)
{
    const cJSON *answer = http_ask(make_request(call));

    output_json(answer);
    call->command->show(answer);
    return STATUS_OK;
}

static struct request make_profile_request(const struct call *call, const char *device)
{
    static const char *const keys[] = {"build", "package", "boot_image_merge", NULL};
    cJSON *query = json_pick(call->parameters, keys);

    if (cJSON_GetArraySize(query) != cJSON_GetArraySize(call->parameters)) {
        fail_usage("--device goes only with --build, --package and --boot-image-merge");
    }
    if (!json_get(call->settings, "out")) {
        fail_usage("--device needs --out FILE, since a profile is binary");
    }
    cJSON_AddStringToObject(query, "device", device);
    return (struct request){
        .method = "GET", .route = "/v1/devices/profile", .query = query, .repeatable = true};
}

enum status export_run(const struct call *call)
{
    const char *device = json_string(call->settings, "device", NULL);
    const char *path = json_string(call->settings, "out", NULL);

    if (!path && json_flag(call->settings, "json")) {
        fail_usage("with --json, export needs --out FILE");
    }
    struct request request = device ? make_profile_request(call, device) : make_request(call);
    struct text content = http_download(request);
    if (!path) {
        output_document(&content);
        return STATUS_OK;
    }
    struct new_files files = {0};
    list_push(&files, (struct new_file){path, content});
    files_replace(&files);

    cJSON *written = cJSON_CreateObject();
    cJSON_AddStringToObject(written, "file", path);
    cJSON_AddNumberToObject(written, "size", (double)content.count);
    output_json(written);
    say("Wrote %s to %s.", show_bytes(content.count), path);
    return STATUS_OK;
}

enum {
    MAX_LISTED_PACKAGES = 10
};

// clang-format off
#define AMOUNT_COLUMNS                                                                             \
    {"METHODS", "methods", COLUMN_NUMBER},                                                         \
    {"CLASSES", "classes", COLUMN_NUMBER},                                                         \
    {"PRELOADED", "preloaded_classes", COLUMN_NUMBER},                                             \
    {"DEX CODE", "code_bytes", COLUMN_BYTES}
// clang-format on

bool is_about_mono(const cJSON *answer)
{
    return same(json_string(answer, "kind", ""), "mono");
}

void say_subject(const cJSON *answer, bool with_file)
{
    const char *package = json_string(answer, "package", NULL);
    const char *file = with_file ? json_string(answer, "file", NULL) : NULL;
    size_t result = json_count(answer, "result", 0);

    say("%s %s: %s profiles%s from %s%s", result ? format("Result %zu of build", result) : "Build",
        json_string(answer, "build", "?"), json_string(answer, "kind", "?"),
        package ? format(" of %s", package) : "",
        counted(json_count(answer, "devices", 0), "device"), file ? format(", for %s", file) : "");
    say_blank_line();
}

static bool same_amount(const cJSON *left, const cJSON *right)
{
    static const char *const keys[] = {"methods", "classes", "preloaded_classes", NULL};
    return right && cJSON_Compare(json_pick(left, keys), json_pick(right, keys), true);
}

/* A column without values is not shown. */
static cJSON *copy_amount(const cJSON *answer, const cJSON *amount)
{
    static const char *const mono_keys[] = {"value", "methods", NULL};
    return is_about_mono(answer) ? json_pick(amount, mono_keys) : cJSON_Duplicate(amount, true);
}

static void say_sweep(const cJSON *answer, const cJSON *sweep)
{
    static const struct column columns[] = {
        {"FROM %", "value", COLUMN_NUMBER}, AMOUNT_COLUMNS, {0}};
    cJSON *steps = cJSON_CreateArray();
    const cJSON *previous = NULL;
    const cJSON *point = NULL;

    cJSON_ArrayForEach (point, json_get(sweep, "points")) {
        if (!same_amount(point, previous)) {
            cJSON_AddItemToArray(steps, copy_amount(answer, point));
        }
        previous = point;
    }
    say_blank_line();
    say("Over %s:", json_string(sweep, "option", "?"));
    say_table(steps, columns);
}

void what_if_show(const cJSON *answer)
{
    static const struct column columns[] = {AMOUNT_COLUMNS, {0}};
    cJSON *rows = cJSON_CreateArray();
    const cJSON *warning = NULL;

    say_subject(answer, true);
    cJSON_AddItemToArray(rows, copy_amount(answer, answer));
    say_table(rows, columns);
    if (json_get(answer, "sweep")) {
        say_sweep(answer, json_get(answer, "sweep"));
    }
    say_blank_line();
    cJSON_ArrayForEach (warning, json_get(answer, "warnings")) {
        say("Warning: %s", json_show(warning));
    }
    say("To publish: %s", json_string(answer, "command", "?"));
    say("As a job:   %s", json_show(json_get(answer, "job")));
}

void tree_show(const cJSON *answer)
{
    static const struct column columns[] = {AMOUNT_COLUMNS, {"NAME", "name", COLUMN_TEXT}, {0}};

    say_subject(answer, true);
    say_page(answer, "children", NULL, columns, "Nothing is selected there.");
}

void search_show(const cJSON *answer)
{
    const struct column columns[] = {
        {"IN", "in", COLUMN_TEXT},
        {"VOTES", "votes", COLUMN_NUMBER},
        {"%", "percent", COLUMN_NUMBER},
        {"PACKAGES", "packages", COLUMN_NUMBER},
        {is_about_mono(answer) ? "ASSEMBLY" : "JAR", "jar", COLUMN_TEXT},
        {"NAME", "java_name", COLUMN_TEXT},
        {0},
    };
    cJSON *item = NULL;

    say_subject(answer, false);
    cJSON_ArrayForEach (item, json_get(answer, "items")) {
        const char *flags = json_string(item, "flags", "");
        const char *mark = *flags ? flags : "yes";
        json_set(item, "in", cJSON_CreateString(json_flag(item, "selected") ? mark : "no"));
    }
    say_page(answer, "items", NULL, columns, "Nothing with votes matches.");
    cJSON_ArrayForEach (item, json_get(answer, "nearest")) {
        say("Nearest: %s", json_show(item));
    }
}

static void say_hidden(const cJSON *answer, const char *indent)
{
    size_t hidden = json_count(answer, "hidden_packages", 0);

    if (hidden > 0) {
        say("%sNot named, for having too few devices: %s.", indent, counted(hidden, "package"));
    }
}

static void say_backers(const cJSON *item)
{
    const cJSON *packages = json_get(item, "by_package");
    const cJSON *package = NULL;
    size_t listed = 0;

    cJSON_ArrayForEach (package, packages) {
        if (listed == MAX_LISTED_PACKAGES) {
            say("  %-10s and %zu more, which --json lists", "",
                (size_t)cJSON_GetArraySize(packages) - listed);
            break;
        }
        say("  %-10s %s: %zu of its %s",
            listed++ ? "" : "Packages:", json_string(package, "name", "(none)"),
            json_count(package, "votes", 0), counted(json_count(package, "devices", 0), "device"));
    }
    say_hidden(item, "             ");
}

static void say_evidence(const cJSON *item)
{
    const cJSON *flags = json_get(item, "flag_votes");
    const cJSON *receivers = json_get(item, "receivers");
    const cJSON *receiver = NULL;

    if (json_get(flags, "hot") && json_count(item, "votes", 0) > 0) {
        say("  Flags:     hot %zu, startup %zu, post-startup %zu", json_count(flags, "hot", 0),
            json_count(flags, "startup", 0), json_count(flags, "post_startup", 0));
    }
    say_backers(item);
    cJSON_ArrayForEach (receiver, receivers) {
        say("  %-10s at %zu, %s: %s%s", receiver == receivers->child ? "Receivers:" : "",
            json_count(receiver, "dex_pc", 0), json_string(receiver, "type", "?"),
            counted(json_count(receiver, "votes", 0), "vote"),
            json_flag(receiver, "kept") ? "" : ", not kept");
    }
}

void why_show(const cJSON *answer)
{
    const cJSON *items = json_get(answer, "items");
    const cJSON *item = NULL;

    say_subject(answer, false);
    cJSON_ArrayForEach (item, items) {
        /* It follows its class's entry, whose evidence it shares. */
        bool preloaded = same(json_string(item, "kind", ""), "preloaded");
        if (!preloaded) {
            if (item != items->child) {
                say_blank_line();
            }
            say("%s, in %s", json_string(item, "java_name", "?"), json_string(item, "jar", "?"));
            say("  Line:      %s%s", json_string(item, "flags", ""),
                json_string(item, "name", "?"));
            say_evidence(item);
            say_measured(answer, item);
        }
        say("  %s", json_string(item, "file", "?"));
        say("    %s", json_string(item, "explanation", "?"));
    }
    if (json_count(answer, "omitted", 0) > 0) {
        say("%zu more fit this name; add its Java package or parameters.",
            json_count(answer, "omitted", 0));
    }
}

void packages_show(const cJSON *answer)
{
    static const struct column columns[] = {
        {"PACKAGE", "name", COLUMN_TEXT},
        {"DEVICES", "devices", COLUMN_NUMBER},
        {"SAMPLES", "samples", COLUMN_NUMBER},
        AMOUNT_COLUMNS,
        {0},
    };
    const cJSON *packages = json_get(answer, "packages");
    bool costs = json_get(cJSON_GetArrayItem(packages, 0), "cost") != NULL;

    say_subject(answer, costs);
    if (costs) {
        say("What would be out without each package:");
    }
    say_page(answer, "packages", json_lift(packages, "cost"), columns,
             "There are no such packages.");
    say_hidden(answer, "");
}

void convergence_show(const cJSON *answer)
{
    static const struct column columns[] = {
        {"DEVICES", "devices", COLUMN_NUMBER},     AMOUNT_COLUMNS,
        {"RECALL %", "recall", COLUMN_NUMBER},     {"PRECISION %", "precision", COLUMN_NUMBER},
        {"COVERAGE %", "coverage", COLUMN_NUMBER}, {0},
    };

    say_subject(answer, true);
    say_table(json_get(answer, "points"), columns);
    say_blank_line();
    say("%s", json_string(answer, "summary", ""));
}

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
