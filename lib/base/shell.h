/* Writes commands for people to paste. Any thread. */
#ifndef FLEETPROF_BASE_SHELL_H
#define FLEETPROF_BASE_SHELL_H

#include "base/buffer.h"

/* Appends the word, quoted if a POSIX shell would read anything into it. */
void shell_append(struct buffer *out, struct span word);
/* Appends a blank, the option with its dashes, and a value that stays one if it starts with "-". */
void shell_append_option(struct buffer *out, const char *option, const char *value);

#endif
