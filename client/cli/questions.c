/*
 * The commands that ask about a merge without running it.
 *
 * A question is a row of the table at the end, with TAKES_QUESTION, its route and a function that
 * shows the answer. Its own options go into the query string, and the merge's into the body.
 */
#include "questions.h"

#include "files.h"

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
    if (json_string(answer, "options_from", NULL)) {
        say("The options start from %s.", json_string(answer, "options_from", ""));
    }
    say_blank_line();
}

static bool same_amount(const cJSON *left, const cJSON *right)
{
    static const char *const keys[] = {"methods", "classes", "preloaded_classes", NULL};
    return right && cJSON_Compare(json_pick(left, keys), json_pick(right, keys), true);
}

/* For Mono it drops all but the methods, and so the other columns are not shown. */
static cJSON *copy_amount(const cJSON *answer, const cJSON *amount)
{
    static const char *const mono_keys[] = {"value", "methods", NULL};
    return is_about_mono(answer) ? json_pick(amount, mono_keys) : cJSON_Duplicate(amount, true);
}

static void say_sweep(const cJSON *answer, const cJSON *sweep)
{
    static const struct table_column columns[] = {
        {"FROM %", "value", COLUMN_NUMBER}, AMOUNT_COLUMNS, {0}};
    static const struct table_column budget_columns[] = {
        {"BUDGET", "value", COLUMN_NUMBER},
        AMOUNT_COLUMNS,
        {"COVERAGE %", "coverage_percent", COLUMN_NUMBER},
        {0}};
    const char *option = json_string(sweep, "option", "?");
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
    say("Over %s:", option);
    say_table(steps, same(option, "budget_methods") ? budget_columns : columns);
}

static const struct cli_option what_if_options[] = {
    {"sweep", "OPTION", OPTION_NAME, 0,
     "also give the curve over a threshold, such as method-threshold, or over budget-methods"},
    {0},
};

static void what_if_show(const cJSON *answer)
{
    static const struct table_column columns[] = {AMOUNT_COLUMNS, {0}};
    cJSON *rows = cJSON_CreateArray();

    say_subject(answer, true);
    cJSON_AddItemToArray(rows, copy_amount(answer, answer));
    say_table(rows, columns);
    if (json_get(answer, "sweep")) {
        say_sweep(answer, json_get(answer, "sweep"));
    }
    say_blank_line();
    say_each("Warning: ", json_get(answer, "warnings"));
    say("To publish: %s", json_string(answer, "command", "?"));
    if (cJSON_IsObject(json_get(answer, "job"))) {
        say("As a job:   %s", json_show(json_get(answer, "job")));
    }
}

static const struct cli_option tree_options[] = {
    {"jar", "NAME", OPTION_TEXT, 0, "list this jar's Java packages"},
    {"java-package", "NAME", OPTION_TEXT, 0, "list this Java package's classes"},
    {"class", "NAME", OPTION_TEXT, 0, "list this class's methods"},
    {0},
};

static void tree_show(const cJSON *answer)
{
    static const struct table_column columns[] = {
        AMOUNT_COLUMNS, {"NAME", "name", COLUMN_TEXT}, {0}};

    say_subject(answer, true);
    say_page(answer, "children", NULL, columns, "Nothing is selected there.");
}

static const struct cli_option search_options[] = {
    {"only", "in|out", OPTION_TEXT, 0, "only what is selected, or is not"},
    {0},
};

/* People see one list, in which the names without votes follow the others. */
static cJSON *join_unvoted(const cJSON *answer)
{
    static const char *const keys[] = {"offset", "items", NULL};
    const cJSON *unvoted = json_get(answer, "unvoted");
    size_t total = json_count(answer, "total", 0) + json_count(unvoted, "total", 0);
    cJSON *page = json_pick(answer, keys);
    const cJSON *item = NULL;

    cJSON_ArrayForEach (item, json_get(unvoted, "items")) {
        json_append(page, "items", cJSON_Duplicate(item, true));
    }
    json_set(page, "total", cJSON_CreateNumber((double)total));
    return page;
}

static void search_show(const cJSON *answer)
{
    const struct table_column columns[] = {
        {"IN", "in", COLUMN_TEXT},
        {"VOTES", "votes", COLUMN_NUMBER},
        {"%", "percent", COLUMN_NUMBER},
        {"PACKAGES", "packages", COLUMN_NUMBER},
        {is_about_mono(answer) ? "ASSEMBLY" : "JAR", "jar", COLUMN_TEXT},
        {"NAME", "java_name", COLUMN_TEXT},
        {0},
    };
    cJSON *page = join_unvoted(answer);
    cJSON *item = NULL;

    say_subject(answer, false);
    cJSON_ArrayForEach (item, json_get(page, "items")) {
        const char *flags = json_string(item, "flags", "");
        const char *mark = *flags ? flags : "yes";
        json_set(item, "in", cJSON_CreateString(json_flag(item, "selected") ? mark : "no"));
    }
    say_page(page, "items", NULL, columns,
             is_about_mono(answer) ? "No method in the profiles passes these filters."
                                   : "No name in the selected jars passes these filters.");
    say_each("Nearest: ", json_get(answer, "nearest"));
}

static void say_hidden(const cJSON *answer, const char *indent)
{
    size_t hidden = json_count(answer, "hidden_packages", 0);

    if (hidden > 0) {
        say("%sNot named, for having too few devices: %s.", indent, counted(hidden, "package"));
    }
}

static void say_voting_packages(const cJSON *item)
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
            listed ? "" : "Packages:", json_string(package, "name", "(none)"),
            json_count(package, "votes", 0), counted(json_count(package, "devices", 0), "device"));
        listed++;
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
    say_voting_packages(item);
    cJSON_ArrayForEach (receiver, receivers) {
        say("  %-10s at %zu, %s: %s%s", receiver == receivers->child ? "Receivers:" : "",
            json_count(receiver, "dex_pc", 0), json_string(receiver, "type", "?"),
            counted(json_count(receiver, "votes", 0), "vote"),
            json_flag(receiver, "kept") ? "" : ", not kept");
    }
}

static void why_show(const cJSON *answer)
{
    const cJSON *items = json_get(answer, "items");
    const cJSON *item = NULL;

    say_subject(answer, false);
    cJSON_ArrayForEach (item, items) {
        /* An entry for preloaded-classes follows its class's, and shares that one's evidence. */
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

static const struct cli_option packages_options[] = {
    {"match", "TEXT", OPTION_TEXT, 0, "only packages whose names contain this"},
    {"cost", NULL, OPTION_SWITCH, 0, "also count what would be out without each"},
    {0},
};

static void packages_show(const cJSON *answer)
{
    static const struct table_column columns[] = {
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

static void convergence_show(const cJSON *answer)
{
    static const struct table_column columns[] = {
        {"DEVICES", "devices", COLUMN_NUMBER},     AMOUNT_COLUMNS,
        {"RECALL %", "recall", COLUMN_NUMBER},     {"PRECISION %", "precision", COLUMN_NUMBER},
        {"COVERAGE %", "coverage", COLUMN_NUMBER}, {0},
    };

    say_subject(answer, true);
    say_table(json_get(answer, "points"), columns);
    say_blank_line();
    say("%s", json_string(answer, "summary", ""));
}

static const struct cli_option export_options[] = {
    {"only", "in|out", OPTION_TEXT, 0, "only what is selected, or is not"},
    {"device", "D", OPTION_TEXT, OPTION_LOCAL,
     "write this device's samples as a profile, in place of the CSV"},
    {"out", "FILE", OPTION_TEXT, OPTION_LOCAL, "write here (default: standard output, for CSV)"},
    {0},
};

static struct client_request make_profile_request(const struct cli_call *call, const char *device)
{
    static const char *const keys[] = {"build", "package", "boot_image_merge", NULL};
    cJSON *query = json_pick(call->body, keys);

    if (call->parameters->child || cJSON_GetArraySize(query) != cJSON_GetArraySize(call->body)) {
        fail_usage("--device goes only with --build, --package and --boot-image-merge");
    }
    if (!json_get(call->settings, "out")) {
        fail_usage("--device needs --out FILE, since a profile is binary");
    }
    cJSON_AddStringToObject(query, "device", device);
    return (struct client_request){
        .method = "GET", .route = "/v1/devices/profile", .query = query, .repeatable = true};
}

static enum exit_status export_run(const struct cli_call *call)
{
    const char *device = json_string(call->settings, "device", NULL);
    const char *path = json_string(call->settings, "out", NULL);

    if (!path && json_flag(call->settings, "json")) {
        fail_usage("with --json, export needs --out FILE");
    }
    struct client_request request =
        device ? make_profile_request(call, device) : command_request(call);
    struct span content = http_download(request);
    if (!path) {
        output_document(content);
        return STATUS_OK;
    }
    struct new_files files = {0};
    list_push(&files, (struct new_file){path, content});
    files_replace(&files);

    cJSON *written = cJSON_CreateObject();
    cJSON_AddStringToObject(written, "file", path);
    cJSON_AddNumberToObject(written, "size", (double)content.size);
    output_json(written);
    say("Wrote %s to %s.", show_bytes(content.size), path);
    return STATUS_OK;
}

const struct cli_command question_commands[] = {
    {
        .name = "what-if",
        .summary = "Count what a merge's options would select",
        .details = "Nothing is published.",
        .examples = {"--build B --method-threshold 5", "--build B --sweep method-threshold"},
        .options = what_if_options,
        .takes = TAKES_QUESTION,
        .route = "/v1/query/what-if",
        .show = what_if_show,
    },
    {
        .name = "tree",
        .summary = "Break a selection down by jar, Java package and class",
        .details = "It shows one level at a time.",
        .examples = {"--build B --jar framework.jar"},
        .options = tree_options,
        .paged = true,
        .takes = TAKES_QUESTION,
        .route = "/v1/query/tree",
        .show = tree_show,
    },
    {
        .name = "search",
        .operands = "TEXT",
        .operand_key = "text",
        .summary = "Find methods and classes, and how widely they are used",
        .details = "TEXT is a part of a name, in Java or descriptor spelling. Names without votes "
                   "come last.",
        .examples = {"--build B String.index", "--result 7 'Ljava/util/Map;->'"},
        .options = search_options,
        .paged = true,
        .takes = TAKES_QUESTION,
        .route = "/v1/query/search",
        .show = search_show,
    },
    {
        .name = "why",
        .operands = "NAME",
        .operand_key = "name",
        .summary = "Explain why a method or class is in, or is not",
        .details = "It adds the time that simpleperf measured, if there are recordings.",
        .examples = {"--build B String.length", "--result 7 'Ljava/util/HashMap;'"},
        .takes = TAKES_QUESTION,
        .route = "/v1/query/why",
        .show = why_show,
    },
    {
        .name = "packages",
        .summary = "List the packages behind the samples, and what each brings in",
        .examples = {"--build B --cost"},
        .options = packages_options,
        .paged = true,
        .takes = TAKES_QUESTION,
        .route = "/v1/query/packages",
        .show = packages_show,
    },
    {
        .name = "convergence",
        .summary = "Show whether there are enough devices",
        .details =
            "It compares the selections from subsets of the devices with that from all of them.",
        .examples = {"--build B"},
        .takes = TAKES_QUESTION,
        .route = "/v1/query/convergence",
        .show = convergence_show,
    },
    {
        .name = "export",
        .operands = "[TEXT]",
        .operand_key = "text",
        .summary = "Write the votes as CSV, or one device's samples as a profile",
        .details = "The CSV has the names that search lists, with each package's votes and whether "
                   "they are in.",
        .examples = {"--build B --out votes.csv", "--build B --device pixel-7 --out pixel-7.prof"},
        .options = export_options,
        .takes = TAKES_QUESTION,
        .run = export_run,
        .route = "/v1/query/export",
    },
    {0},
};
