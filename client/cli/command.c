#include "command.h"
#include "attachment.h"
#include "json.h"

#include <stdlib.h>
#include <string.h>

/* --help, made from the tables of command.h. Shell completion reads its indented lines. */
/* Explains a command. Without one, lists the commands whose first word is `prefix`, or all. */
noreturn void help_exit(const struct command *command, const char *prefix);
noreturn void help_exit_with_version(void);

static void say_options(const char *title, const struct option *option)
{
    say_blank_line();
    say("%s:", title);
    for (; option->name; option++) {
        const char *written =
            format("--%s %s%s", option->name, option->placeholder ? option->placeholder : "",
                   option->flags & OPTION_REPEATS ? "..." : "");
        say("  %-35s %s", written, option->help);
    }
}

static void say_usage(const struct command *command)
{
    struct text required = {0};
    text_add(&required, "");
    for (size_t i = 0; i < COMMAND_MAX_GROUPS; i++) {
        for (const struct option *at = command->groups[i].options; at && at->name; at++) {
            if (at->flags & OPTION_REQUIRED) {
                text_add(&required, format(" --%s %s", at->name, at->placeholder));
            }
        }
    }
    say("Usage: fleetprof %s%s [OPTION]...%s%s", command->name, required.at,
        command->operands ? " " : "", command->operands ? command->operands : "");
}

static void say_command(const struct command *command)
{
    say_usage(command);
    say("%s.", command->summary);
    for (size_t i = 0; i < COMMAND_MAX_GROUPS && command->groups[i].options; i++) {
        say_options(command->groups[i].title, command->groups[i].options);
    }
    say_blank_line();
    say("Examples:");
    for (size_t i = 0; i < COMMAND_MAX_EXAMPLES && command->examples[i]; i++) {
        say("  fleetprof %s %s", command->name, command->examples[i]);
    }
    say_blank_line();
    say("'fleetprof --help' lists the options of every command, such as --server and --json.");
}

static void say_overview(const char *prefix)
{
    say("Usage: fleetprof COMMAND [OPTION]... [OPERAND]...");
    say("Sends a fleet's ART profiles to fleetprofd, and gets the merged profiles back.");
    say_blank_line();
    say("Commands:");
    for (const struct command *command = commands; command->name; command++) {
        if (!prefix || starts_with(command->name, format("%s ", prefix))) {
            say("  %-15s  %s", command->name, command->summary);
        }
    }
    say_options("Options of every command", common_options);
    say_blank_line();
    say("Environment: FLEETPROF_TOKEN holds a token. FLEETPROF_SERVER, FLEETPROF_CA_FILE,");
    say("FLEETPROF_CERT and FLEETPROF_KEY stand in for their options.");
    say("Exit status: 0 done or skipped, 1 refused, held or failed, 2 wrong usage, 75 try later.");
    say("'fleetprof COMMAND --help' gives a command's options and examples.");
}

void help_exit(const struct command *command, const char *prefix)
{
    output_use_json(false);
    if (command) {
        say_command(command);
    } else {
        say_overview(prefix);
    }
    exit(STATUS_OK);
}

void help_exit_with_version(void)
{
    cJSON *document = cJSON_CreateObject();
    cJSON_AddStringToObject(document, "version", PACKAGE_VERSION);
    output_json(document);
    say("fleetprof %s", PACKAGE_VERSION);
    exit(STATUS_OK);
}

struct parser {
    char **rest;        /* the arguments still to read, up to NULL */
    const char *prefix; /* the first word of a command that has two */
    struct call call;
};

char *option_key(const struct option *option)
{
    char *key = format("%s", option->name);
    for (char *dash = strchr(key, '-'); dash; dash = strchr(dash, '-')) {
        *dash = '_';
    }
    return key;
}

static cJSON *home_of(const struct call *call, const struct option *option)
{
    return option->flags & OPTION_LOCAL ? call->settings : call->parameters;
}

static const char *help_hint(const struct parser *parser)
{
    const char *topic = parser->call.command ? parser->call.command->name : parser->prefix;
    return topic ? format("see 'fleetprof %s --help'", topic) : "see 'fleetprof --help'";
}

static const struct option *find_in(const struct option *options, const char *name)
{
    for (; options && options->name; options++) {
        if (same(options->name, name)) {
            return options;
        }
    }
    return NULL;
}

static const struct option *find_option(const struct parser *parser, const char *name)
{
    const struct command *command = parser->call.command;
    const struct option *option = find_in(common_options, name);
    for (size_t i = 0; command && !option && i < COMMAND_MAX_GROUPS; i++) {
        option = find_in(command->groups[i].options, name);
    }
    if (!option && !command) {
        fail_usage("--%s is unknown, or must follow its command; %s", name, help_hint(parser));
    }
    if (!option) {
        fail_usage("%s has no option --%s; %s", command->name, name, help_hint(parser));
    }
    return option;
}

static bool is_truth(const char *value)
{
    return same(value, "true") || same(value, "false") || same(value, "1") || same(value, "0");
}

static cJSON *parse_truth(const struct option *option, const char *value)
{
    if (!is_truth(value)) {
        fail_usage("--%s takes true or false, not '%s'", option->name, value);
    }
    return cJSON_CreateBool(same(value, "true") || same(value, "1"));
}

/* Its range is for whoever uses it to check. */
static cJSON *parse_number(const struct option *option, const char *value)
{
    bool whole = option->type == OPTION_WHOLE;
    char *end = NULL;
    double number = strtod(value, &end);
    if (*end || value[strspn(value, whole ? "-" DIGITS : "-." DIGITS)] || strlen(value) > 15) {
        fail_usage("--%s takes %s, not '%s'", option->name,
                   whole ? "a whole number" : "a number such as 2.5", value);
    }
    return cJSON_CreateNumber(number);
}

static cJSON *parse_value(const struct option *option, const char *value)
{
    switch (option->type) {
    case OPTION_SWITCH:
    case OPTION_BOOLEAN:
        return parse_truth(option, value);
    case OPTION_WHOLE:
    case OPTION_DECIMAL:
        return parse_number(option, value);
    case OPTION_FILE:
        return attachment_load(value, ".");
    case OPTION_OUTPUTS:
        return attachment_load_outputs(value);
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
static const char *take_value(struct parser *parser, const struct option *option)
{
    const char *next = *parser->rest;
    if (option->type == OPTION_SWITCH ||
        (option->type == OPTION_BOOLEAN && !(next && is_truth(next)))) {
        return "true";
    }
    return next && !starts_with(next, "--") ? *parser->rest++ : "";
}

static void parse_option(struct parser *parser, const char *written)
{
    size_t length = strcspn(written, "=");
    const struct option *option = find_option(parser, copy(written, length));
    const char *text = written[length] ? written + length + 1 : take_value(parser, option);
    if (!*text) {
        fail_usage("--%s needs a value; %s", option->name, help_hint(parser));
    }
    cJSON *value = parse_value(option, text);
    cJSON *home = home_of(&parser->call, option);
    const char *key = option_key(option);
    if (option->flags & OPTION_REPEATS) {
        json_append(home, key, value);
        return;
    }
    const cJSON *earlier = json_get(parser->call.parameters, key);
    if (earlier && !cJSON_Compare(earlier, value, true)) {
        fail_usage("--%s is given twice, and takes only one value", option->name);
    }
    json_set(home, key, value);
}

static void parse_command_word(struct parser *parser, const char *word)
{
    const char *name = parser->prefix ? format("%s %s", parser->prefix, word) : word;
    const char *as_prefix = format("%s ", name);
    for (const struct command *command = commands; command->name; command++) {
        if (same(command->name, name)) {
            parser->call.command = command;
            return;
        }
        if (starts_with(command->name, as_prefix)) {
            parser->prefix = name;
            return;
        }
    }
    fail_usage("there is no command '%s'; %s", name, help_hint(parser));
}

static void parse_arguments(struct parser *parser)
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

/* A job file without named outputs gave its own selection. What the command line says wins. */
static void spread_selection(cJSON *parameters)
{
    if (!cJSON_IsObject(json_get(parameters, "outputs"))) {
        return;
    }
    const cJSON *selection = cJSON_DetachItemFromObjectCaseSensitive(parameters, "outputs");
    const cJSON *value = NULL;
    cJSON_ArrayForEach (value, selection) {
        if (!json_get(parameters, value->string)) {
            json_set(parameters, value->string, cJSON_Duplicate(value, true));
        }
    }
}

static void check_required(const struct parser *parser, const struct option *option)
{
    for (; option && option->name; option++) {
        /* A result knows its own build. */
        bool implied = same(option->name, "build") && json_get(parser->call.parameters, "result");
        if (option->flags & OPTION_REQUIRED && !implied &&
            !json_get(home_of(&parser->call, option), option_key(option))) {
            fail_usage("%s needs --%s %s; %s", parser->call.command->name, option->name,
                       option->placeholder, help_hint(parser));
        }
    }
}

static void check_operands(const struct parser *parser)
{
    const struct command *command = parser->call.command;
    const struct strings *given = &parser->call.operands;
    const char *synopsis = command->operands ? command->operands : "";
    struct strings wanted = split(synopsis, " ");
    for (size_t i = 0; i < wanted.count; i++) {
        if (wanted.at[i][0] != '[' && (i >= given->count || !*given->at[i])) {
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

struct call command_parse(int argc, char **argv)
{
    struct parser parser = {
        .rest = argv + (argc > 0),
        .call = {.parameters = cJSON_CreateObject(), .settings = cJSON_CreateObject()},
    };
    struct call *call = &parser.call;
    output_use_json(wants_json(parser.rest));
    parse_arguments(&parser);
    spread_selection(parser.call.parameters);
    output_use_json(json_flag(call->settings, "json"));
    if (json_flag(call->settings, "version")) {
        help_exit_with_version();
    }
    if (json_flag(call->settings, "help")) {
        help_exit(call->command, parser.prefix);
    }
    if (!call->command) {
        fail_usage("a command is missing; %s", help_hint(&parser));
    }
    for (size_t i = 0; i < COMMAND_MAX_GROUPS; i++) {
        check_required(&parser, call->command->groups[i].options);
    }
    check_operands(&parser);
    if (call->command->operand_key && call->operands.count) {
        cJSON_AddStringToObject(call->parameters, call->command->operand_key, call->operands.at[0]);
    }
    return *call;
}
