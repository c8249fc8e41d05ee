/* Writes commands for people to paste. Any thread. */
#ifndef FLEETPROF_BASE_SHELL_H
#define FLEETPROF_BASE_SHELL_H

#include "base/buffer.h"

/* Appends the word, quoted if a POSIX shell would read anything into it. */
void shell_append(struct buffer *out, struct span word);

#endif
