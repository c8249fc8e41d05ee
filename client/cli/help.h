/* --help, made from the tables of command.h. Shell completion reads its indented lines. */
#ifndef FLEETPROF_CLIENT_HELP_H
#define FLEETPROF_CLIENT_HELP_H

#include "command.h"

/* Explains a command. Without one, lists the commands whose first word is `prefix`, or all. */
noreturn void help_exit(const struct command *command, const char *prefix);
noreturn void help_exit_with_version(void);

#endif
