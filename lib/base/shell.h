/* Writes commands for people to paste. Any thread. */
#ifndef FLEETPROF_BASE_SHELL_H
#define FLEETPROF_BASE_SHELL_H

#include "base/buffer.h"

/* Appends the word, quoted if a POSIX shell would read anything into it. */
void shell_append(struct buffer *out, struct span word);
/* Appends a blank, the option with its dashes, and a value that stays one if it starts with "-". */
void shell_append_option(struct buffer *out, const char *option, const char *value);

/* A part of a command, to be put into a message. */
struct shell_words {
    char text[1100]; /* a name fits, even if it is all quotes */
};

/* As shell_append_option() writes it; empty if the value is NULL or empty. */
struct shell_words shell_option(const char *option, const char *value);
/* A blank and a command's first operand, which follows "--" if it starts with "-". */
struct shell_words shell_operand(const char *word);

#endif
