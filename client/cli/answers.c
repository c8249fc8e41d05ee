#include "answers.h"

#include "json.h"
#include "lists.h"
#include "measured.h"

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
