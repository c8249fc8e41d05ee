/*
 * Parses the command line by the tables of command.h, and writes --help from them.
 *
 * The words before the command may be common options. After it come the command's own options and
 * its operands, in any order. Wrong usage ends the program with status 2, before anything is sent.
 */
#include "command.h"

#include <assert.h>

#include "base/nearest.h"
#include "base/shell.h"
#include "merge_options.h"
#include "transfer.h"

enum {
    HELP_WIDTH = 100,
    HELP_COLUMN = 32, /* where an option's help starts */
};

/* In the order of --help. */
static const struct cli_command *const command_tables[] = {
    submit_commands,   pull_commands,     build_commands,    merge_commands,
    place_commands,    list_commands,     question_commands, diff_commands,
    evaluate_commands, measured_commands, admin_commands,
};

static const struct cli_option common_options[] = {
    {"server", "unix:PATH|URL", OPTION_TEXT, OPTION_LOCAL,
     "the daemon (default: " DEFAULT_SERVER ")"},
    {"token-file", "FILE", OPTION_TEXT, OPTION_LOCAL,
     "read the token from this file; only root and the daemon's own user, on the Unix socket, need "
     "no token"},
    {"ca-file", "FILE", OPTION_TEXT, OPTION_LOCAL,
     "trust these certificates in place of the system's"},
    {"cert", "FILE", OPTION_TEXT, OPTION_LOCAL, "present this client certificate"},
    {"key", "FILE", OPTION_TEXT, OPTION_LOCAL, "its private key, if that is in another file"},
    {"insecure", NULL, OPTION_SWITCH, OPTION_LOCAL,
     "verify neither the daemon's certificate nor its name"},
    {"retries", "N", OPTION_WHOLE, OPTION_LOCAL,
     "repeat a request that may work later up to this often (default: 4)"},
    {"timeout", "SECONDS", OPTION_WHOLE, OPTION_LOCAL,
     "give up after so long a silence, or never with 0; merges, questions, registrations and "
     "removals wait for ever unless this is given (default: 60)"},
    {"json", NULL, OPTION_SWITCH, OPTION_LOCAL, "print one JSON document, for scripts"},
    {"help", NULL, OPTION_SWITCH, OPTION_LOCAL, "explain the command"},
    {"version", NULL, OPTION_SWITCH, OPTION_LOCAL, "print the client's version"},
    {0},
};

static const struct cli_option subject_options[] = {
    {"result", "ID", OPTION_WHOLE, 0, "ask about this stored result, in place of a build"},
    {"file", "NAME", OPTION_TEXT, 0, "ask about this text file alone, such as art-profile"},
    {0},
};

static const struct cli_option page_options[] = {
    {"limit", "N", OPTION_WHOLE, 0, "list this many, up to 1000 (default: 50)"},
    {"offset", "N", OPTION_WHOLE, 0, "pass over this many first"},
    {0},
};

struct cli_parser {
    char **rest;                    /* the arguments still to read, up to NULL */
    const char *prefix;             /* the first word of a command that has two */
    struct grouped_options options; /* the common ones, and then the command's */
    struct cli_call call;
};

/* An option's name as a key in JSON, with underscores for dashes. */
static char *option_key(const char *name)
{
    return replaced(name, '-', '_');
}

const char *command_words(const cJSON *options)
{
    const char *words = "";
    const cJSON *option = NULL;

    cJSON_ArrayForEach (option, options) {
        const char *name = format("--%s", replaced(option->string, '_', '-'));
        const cJSON *value = NULL;
        if (cJSON_IsTrue(option)) {
            words = format("%s %s", words, name);
        }
        words = format("%s%s", words, shell_option(name, cJSON_GetStringValue(option)).text);
        cJSON_ArrayForEach (value, option) {
            words = format("%s%s", words, shell_option(name, cJSON_GetStringValue(value)).text);
        }
    }
    return words;
}

static void add_group(struct grouped_options *options, const char *group,
                      const struct cli_option *table)
{
    for (const struct cli_option *option = table; option && option->name; option++) {
        list_push(options, (struct grouped_option){*option, group});
    }
}

static void add_options_of(const struct cli_command *command, struct grouped_options *options)
{
    add_group(options, "Options", command->options);
    if (command->paged) {
        add_group(options, "Options", page_options);
    }
    if (command->takes == TAKES_QUESTION) {
        add_group(options, "Options", subject_options);
    }
    merge_options_list(command, options);
}

/* Says the words after `start`, and goes on in lines that are indented as far. */
static void say_wrapped(const char *start, const char *text)
{
    struct strings words = split(text, " ");
    const char *line = start;

    for (size_t i = 0; i < words.count; i++) {
        if (i > 0 && strlen(line) + 1 + strlen(words.at[i]) > HELP_WIDTH) {
            say("%s", line);
            line = format("%*s%s", (int)strlen(start), "", words.at[i]);
        } else {
            line = format("%s%s%s", line, i > 0 ? " " : "", words.at[i]);
        }
    }
    say("%s", line);
}

/* Completion and contrib/update-docs read these lines: only an option starts in column 2. */
static void say_option(const struct cli_option *option)
{
    const char *value = option->value_name ? format(" %s", option->value_name) : "";
    const char *spelling =
        format("  --%s%s%s", option->name, value, option->flags & OPTION_REPEATS ? "..." : "");

    if (strlen(spelling) + 2 > HELP_COLUMN) {
        say("%s", spelling);
        spelling = "";
    }
    say_wrapped(format("%-*s", HELP_COLUMN, spelling), option->help);
}

static bool is_shown(const struct grouped_option *entry)
{
    return !(entry->option.flags & OPTION_HIDDEN);
}

/* The groups come in the order of their first options. */
static void say_options(const struct grouped_options *options)
{
    struct strings groups = {0};

    for (size_t i = 0; i < options->count; i++) {
        if (is_shown(&options->at[i]) && !strings_contain(&groups, options->at[i].group)) {
            list_push(&groups, options->at[i].group);
        }
    }
    for (size_t group = 0; group < groups.count; group++) {
        say_blank_line();
        say("%s:", groups.at[group]);
        for (size_t i = 0; i < options->count; i++) {
            if (is_shown(&options->at[i]) && same(options->at[i].group, groups.at[group])) {
                say_option(&options->at[i].option);
            }
        }
    }
}

static void say_usage(const struct cli_command *command, const struct grouped_options *options)
{
    struct strings words = {0};

    for (size_t i = 0; i < options->count; i++) {
        const struct cli_option *option = &options->at[i].option;
        if (option->flags & OPTION_REQUIRED) {
            list_push(&words, format("--%s %s", option->name, option->value_name));
        }
    }
    list_push(&words, "[OPTION]...");
    if (command->operands) {
        list_push(&words, command->operands);
    }
    say("Usage: fleetprof %s %s", command->name, joined(&words, " "));
}

static void say_command_help(const struct cli_command *command)
{
    struct grouped_options options = {0};

    add_options_of(command, &options);
    say_usage(command, &options);
    say_wrapped("", format("%s. %s", command->summary, command->details ? command->details : ""));
    say_options(&options);
    say_blank_line();
    say("Examples:");
    for (size_t i = 0; i < COMMAND_MAX_EXAMPLES && command->examples[i]; i++) {
        say("  fleetprof %s %s", command->name, command->examples[i]);
    }
    say_blank_line();
    say("'fleetprof --help' lists the options that every command takes, such as --server and "
        "--json.");
}

/* Lists the commands whose first word is `prefix`, or all if that is NULL. */
static void say_overview(const char *prefix)
{
    struct grouped_options options = {0};

    say("Usage: fleetprof COMMAND [OPTION]... [OPERAND]...");
    say("Sends a fleet's ART profiles to fleetprofd, and gets the merged profiles back.");
    say_blank_line();
    say("Commands:");
    for (size_t i = 0; i < COUNT_OF(command_tables); i++) {
        for (const struct cli_command *command = command_tables[i]; command->name; command++) {
            if (!prefix || starts_with(command->name, format("%s ", prefix))) {
                say_wrapped(format("  %-16s  ", command->name), command->summary);
            }
        }
    }
    add_group(&options, "Options of every command", common_options);
    say_options(&options);
    say_blank_line();
    say("Environment: FLEETPROF_TOKEN holds a token. FLEETPROF_SERVER, FLEETPROF_CA_FILE,");
    say("FLEETPROF_CERT and FLEETPROF_KEY stand in for their options.");
    say("Exit status: 0 done or skipped, 1 refused, held or failed, 2 wrong usage, 75 try later.");
    say("'fleetprof COMMAND --help' gives a command's options and examples.");
}

static noreturn void exit_with_help(const struct cli_parser *parser)
{
    output_use_json(false);
    if (parser->call.command) {
        say_command_help(parser->call.command);
    } else {
        say_overview(parser->prefix);
    }
    exit(STATUS_OK);
}

static noreturn void exit_with_version(void)
{
    cJSON *document = cJSON_CreateObject();
    cJSON_AddStringToObject(document, "version", PACKAGE_VERSION);
    output_json(document);
    say("fleetprof %s", PACKAGE_VERSION);
    exit(STATUS_OK);
}

/* The object that the option's value goes into. */
static cJSON *home_of(const struct cli_call *call, const struct cli_option *option)
{
    if (option->flags & OPTION_LOCAL) {
        return call->settings;
    }
    return option->flags & OPTION_IN_BODY ? call->body : call->parameters;
}

static const char *help_hint(const struct cli_parser *parser)
{
    const char *topic = parser->call.command ? parser->call.command->name : parser->prefix;
    return topic ? format("see 'fleetprof %s --help'", topic) : "see 'fleetprof --help'";
}

static const struct cli_option *find_option(const struct cli_parser *parser, const char *name)
{
    for (size_t i = 0; i < parser->options.count; i++) {
        if (same(parser->options.at[i].option.name, name)) {
            return &parser->options.at[i].option;
        }
    }
    if (!parser->call.command) {
        fail_usage("--%s is unknown, or must follow its command; %s", name, help_hint(parser));
    }
    struct nearest nearest;
    nearest_init(&nearest, name);
    for (size_t i = 0; i < parser->options.count; i++) {
        nearest_offer(&nearest, parser->options.at[i].option.name);
    }
    fail_usage("%s has no option --%s; %s", parser->call.command->name, name,
               nearest.count > 0 ? format("did you mean --%s?", nearest.at[0].text)
                                 : help_hint(parser));
}

static bool is_true(const char *value)
{
    return same(value, "true") || same(value, "1");
}

static bool is_boolean(const char *value)
{
    return is_true(value) || same(value, "false") || same(value, "0");
}

static cJSON *parse_boolean(const struct cli_option *option, const char *value)
{
    if (!is_boolean(value)) {
        fail_usage("--%s takes true or false, not '%s'", option->name, value);
    }
    return cJSON_CreateBool(is_true(value));
}

/* Whoever uses the number checks its range. */
static cJSON *parse_number(const struct cli_option *option, const char *value)
{
    bool whole = option->type == OPTION_WHOLE;
    char *end = NULL;
    double number = strtod(value, &end);
    /* strtod() also takes "nan" and "1e9". */
    bool plain = !value[strspn(value, whole ? "-" DIGITS : "-." DIGITS)];
    /* An int64_t holds 18 digits exactly, and a double 15. */
    if (*end || !plain || strlen(value) > (whole ? 18 : 15)) {
        fail_usage("--%s takes %s, not '%s'", option->name,
                   whole ? "a whole number" : "a number such as 2.5", value);
    }
    return whole ? json_new_integer(strtoll(value, NULL, 10)) : cJSON_CreateNumber(number);
}

static cJSON *parse_value(const struct cli_option *option, const char *value)
{
    switch (option->type) {
    case OPTION_SWITCH:
    case OPTION_BOOLEAN:
        return parse_boolean(option, value);
    case OPTION_WHOLE:
    case OPTION_DECIMAL:
        return parse_number(option, value);
    case OPTION_NAME:
        return cJSON_CreateString(option_key(value + strspn(value, "-")));
    case OPTION_FILE:
        return merge_options_load_file(value, ".");
    case OPTION_OUTPUTS:
        return merge_options_load_outputs(value);
    case OPTION_LABEL:
        if (*value == '=' || !strchr(value, '=')) {
            fail_usage("--%s takes KEY=VALUE, not '%s'", option->name, value);
        }
        break;
    case OPTION_TEXT:
        break;
    }
    return cJSON_CreateString(value);
}

/* The value of an option that was written without "=". */
static const char *take_value(struct cli_parser *parser, const struct cli_option *option)
{
    const char *next = *parser->rest;

    if (option->type == OPTION_SWITCH) {
        return "true";
    }
    if (option->type == OPTION_BOOLEAN && !(next && is_boolean(next))) {
        return "true";
    }
    if (!next || starts_with(next, "--")) {
        return "";
    }
    parser->rest++;
    return next;
}

static void parse_option(struct cli_parser *parser, const char *written)
{
    size_t length = strcspn(written, "=");
    const struct cli_option *option = find_option(parser, copy(written, length));
    const char *text = written[length] ? written + length + 1 : take_value(parser, option);
    if (!*text) {
        fail_usage("--%s needs a value; %s", option->name, help_hint(parser));
    }
    cJSON *value = parse_value(option, text);
    cJSON *home = home_of(&parser->call, option);
    const char *key = option_key(option->name);
    if (option->flags & OPTION_REPEATS) {
        json_append(home, key, value);
        return;
    }
    /* The last value of a local option wins, so that an alias may set one. */
    const cJSON *earlier = option->flags & OPTION_LOCAL ? NULL : json_get(home, key);
    if (earlier && !cJSON_Compare(earlier, value, true)) {
        fail_usage("--%s is given twice, and takes only one value", option->name);
    }
    json_set(home, key, value);
}

static void parse_command_word(struct cli_parser *parser, const char *word)
{
    const char *name = parser->prefix ? format("%s %s", parser->prefix, word) : word;
    const char *as_prefix = format("%s ", name);

    assert(!parser->call.command);
    for (size_t i = 0; i < COUNT_OF(command_tables); i++) {
        for (const struct cli_command *command = command_tables[i]; command->name; command++) {
            if (same(command->name, name)) {
                parser->call.command = command;
                add_options_of(command, &parser->options);
                return;
            }
            if (starts_with(command->name, as_prefix)) {
                parser->prefix = name;
                return;
            }
        }
    }
    fail_usage("there is no command '%s'; %s", name, help_hint(parser));
}

static void parse_arguments(struct cli_parser *parser)
{
    bool options_ended = false;
    while (*parser->rest) {
        const char *argument = *parser->rest++;
        bool is_option = !options_ended && argument[0] == '-' && argument[1];
        if (!is_option && parser->call.command) {
            list_push(&parser->call.operands, argument);
        } else if (same(argument, "-h") || same(argument, "help")) {
            parse_option(parser, "help");
        } else if (!is_option) {
            parse_command_word(parser, argument);
        } else if (same(argument, "--")) {
            options_ended = true;
        } else if (argument[1] == '-') {
            parse_option(parser, argument + 2);
        } else {
            fail_usage("options start with two dashes, unlike %s; %s", argument, help_hint(parser));
        }
    }
}

static void check_required(const struct cli_parser *parser)
{
    const struct cli_call *call = &parser->call;

    for (size_t i = 0; i < parser->options.count; i++) {
        const struct cli_option *option = &parser->options.at[i].option;
        bool implied = same(option->name, "build") && merge_options_imply_build(call);
        if (!(option->flags & OPTION_REQUIRED) || implied) {
            continue;
        }
        if (!json_get(home_of(call, option), option_key(option->name))) {
            fail_usage("%s needs --%s %s; %s", call->command->name, option->name,
                       option->value_name, help_hint(parser));
        }
    }
}

static void check_operands(const struct cli_parser *parser)
{
    const struct cli_command *command = parser->call.command;
    const struct strings *given = &parser->call.operands;
    const char *synopsis = command->operands ? command->operands : "";
    struct strings wanted = split(synopsis, " ");
    for (size_t i = 0; i < wanted.count; i++) {
        bool missing = i >= given->count || !*given->at[i];
        if (missing && wanted.at[i][0] != '[') {
            fail_usage("%s needs %s; %s", command->name, wanted.at[i], help_hint(parser));
        }
    }
    if (given->count > wanted.count && !strstr(synopsis, "...")) {
        fail_usage("%s does not expect '%s'; %s", command->name, given->at[wanted.count],
                   help_hint(parser));
    }
}

/* Looked for ahead of parsing, so that a mistake before it is reported in JSON too. */
static bool wants_json(char **arguments)
{
    for (; *arguments && !same(*arguments, "--"); arguments++) {
        if (same(*arguments, "--json")) {
            return true;
        }
    }
    return false;
}

struct cli_call command_parse(int argc, char **argv)
{
    struct cli_parser parser = {
        .rest = argv + (argc > 0),
        .call = {.parameters = cJSON_CreateObject(),
                 .body = cJSON_CreateObject(),
                 .settings = cJSON_CreateObject()},
    };
    struct cli_call *call = &parser.call;

    add_group(&parser.options, "Options of every command", common_options);
    output_use_json(wants_json(parser.rest));
    parse_arguments(&parser);
    merge_options_finish(call);
    output_use_json(json_flag(call->settings, "json"));
    if (json_flag(call->settings, "version")) {
        exit_with_version();
    }
    if (json_flag(call->settings, "help")) {
        exit_with_help(&parser);
    }
    if (!call->command) {
        fail_usage("a command is missing; %s", help_hint(&parser));
    }
    check_required(&parser);
    check_operands(&parser);
    if (call->command->operand_key && call->operands.count) {
        cJSON_AddStringToObject(call->parameters, call->command->operand_key, call->operands.at[0]);
    }
    return *call;
}

struct client_request command_request(const struct cli_call *call)
{
    const struct cli_command *command = call->command;
    struct client_request request = {.route = command->route, .query = call->parameters};

    assert(command->route);
    if (command->takes == TAKES_QUESTION) {
        request.method = "POST";
        request.body = span_of_text(cJSON_PrintUnformatted(call->body));
        request.repeatable = true;
        request.takes_long = true;
        return request;
    }
    request.method = command->method ? command->method : "GET";
    request.body_path = call->operands.count > 1 ? call->operands.at[1] : NULL;
    request.repeatable = same(request.method, "GET") || same(request.method, "PUT");
    request.takes_long = same(request.method, "DELETE");
    return request;
}

void command_allow_only(const struct cli_call *call, const char *mode, const char *const *keys)
{
    const cJSON *allowed = json_pick(call->parameters, keys);
    const cJSON *given = NULL;

    cJSON_ArrayForEach (given, call->parameters) {
        if (!json_get(allowed, given->string)) {
            fail_usage("--%s does not go with %s", given->string, mode);
        }
    }
}

cJSON *command_list(const struct cli_call *call, const char *route)
{
    cJSON *answer = http_ask((struct client_request){
        .method = "GET", .route = route, .query = call->parameters, .repeatable = true});

    output_json(answer);
    return answer;
}
