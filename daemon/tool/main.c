/* fleetprof-tool works on files, without a daemon. */
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/utf8.h"
#include "base/vec.h"
#include "tool/commands.h"

static int help_main(int argc, char **argv);

static const struct tool_command {
    const char *name;
    int (*run)(int argc, char **argv);
    const char *summary;
} commands[] = {
    {"convert", convert_main, "write a profile in another version, as text or as a .dm"},
    {"dump", dump_main, "show all that a profile holds"},
    {"simulate", simulate_main, "write simulated jars and a fleet's profiles for them"},
    {"verify", verify_main, "check a daemon's database, and recount its tallies"},
    {"backup", backup_main, "copy a daemon's database, also while it runs"},
    {"restore", restore_main, "make a data folder from a backup"},
    {"move", move_main, "copy a data folder into PostgreSQL, and verify it"},
    {"help", help_main, "list the commands"},
};

static void print_note(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));

static void print_note(const char *format, va_list arguments)
{
    char text[2048];
    vsnprintf(text, sizeof text, format, arguments);
    struct buffer printable = {0};
    utf8_append_printable(&printable, text);
    const char *line = buffer_string(&printable);
    fprintf(stderr, "fleetprof-tool: %s\n", line ? line : "out of memory");
    buffer_fini(&printable);
}

void tool_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_note(format, arguments);
    va_end(arguments);
}

int tool_failed(const struct error *error)
{
    tool_note("%s", error->message);
    return TOOL_FAILED;
}

int tool_out_of_memory(void)
{
    tool_note("out of memory");
    return TOOL_FAILED;
}

int tool_wrong_usage(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_note(format, arguments);
    va_end(arguments);
    fputs("Try 'fleetprof-tool --help' or 'fleetprof-tool COMMAND --help'.\n", stderr);
    return TOOL_WRONG_USAGE;
}

int tool_wrong_option(int option, char **argv)
{
    const char *word = argv[optind - 1];
    if (option == ':') {
        return tool_wrong_usage("%s needs a value", word);
    }
    if (optopt && strncmp(word, "--", 2) != 0) {
        return tool_wrong_usage("%s has no option -%c", argv[0], optopt);
    }
    return tool_wrong_usage("%s has no option %s", argv[0], word);
}

static int help_main(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    puts("Usage: fleetprof-tool COMMAND [OPTION]...\n"
         "       fleetprof-tool --help | --version\n"
         "Works on ART profiles and fleetprof's data, without a daemon.\n");
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        printf("  %-10s %s\n", commands[i].name, commands[i].summary);
    }
    puts("\n'fleetprof-tool COMMAND --help' lists a command's options.\n"
         "The exit status is 0 on success, 1 on failure and 2 on wrong usage.");
    return TOOL_OK;
}

static int run(int argc, char **argv)
{
    if (argc == 0) {
        return tool_wrong_usage("a command is missing");
    }
    if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0) {
        return help_main(argc, argv);
    }
    if (strcmp(argv[0], "--version") == 0) {
        puts("fleetprof-tool " PACKAGE_VERSION);
        return TOOL_OK;
    }
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[0], commands[i].name) == 0) {
            return commands[i].run(argc, argv);
        }
    }
    return tool_wrong_usage("there is no command \"%s\"", argv[0]);
}

int main(int argc, char **argv)
{
    opterr = 0; /* getopt_long() would print a wrong option raw */
    int status = run(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        struct error error;
        error_system(&error, "standard output");
        return tool_failed(&error);
    }
    return status;
}
