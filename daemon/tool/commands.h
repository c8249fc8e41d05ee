/*
 * The commands of fleetprof-tool. Each gets its own name as argv[0], reads its options with
 * getopt_long(), answers --help, and returns the program's exit status.
 */
#ifndef FLEETPROF_TOOL_COMMANDS_H
#define FLEETPROF_TOOL_COMMANDS_H

#include "base/error.h"

enum {
    TOOL_OK,
    TOOL_FAILED,
    TOOL_WRONG_USAGE
};

int convert_main(int argc, char **argv);
int dump_main(int argc, char **argv);
int simulate_main(int argc, char **argv);
int verify_main(int argc, char **argv);
int backup_main(int argc, char **argv);
int restore_main(int argc, char **argv);
int move_main(int argc, char **argv);

/* Prints one line on standard error, with control characters made harmless. */
void tool_note(const char *format, ...) PRINTF_LIKE(1);
/* Prints the error and returns TOOL_FAILED. */
int tool_failed(const struct error *error);
int tool_out_of_memory(void);
/* Prints the fault and where help is, and returns TOOL_WRONG_USAGE. */
int tool_wrong_usage(const char *format, ...) PRINTF_LIKE(1);
/* The same for getopt_long()'s '?', or its ':' where the short options start with a colon. */
int tool_wrong_option(int option, char **argv);

#endif
