#include "help.h"

#include <stdlib.h>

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
