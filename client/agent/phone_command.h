/* Runs one of Android's programs from the PATH, without a shell. It blocks, and is for one thread.
 */
#ifndef FLEETPROF_AGENT_PHONE_COMMAND_H
#define FLEETPROF_AGENT_PHONE_COMMAND_H

#include "base/buffer.h"

struct phone_command {
    const char *words[8]; /* ends in NULL */
    int64_t time_limit;   /* in milliseconds */
    bool logs_stderr;     /* its standard error goes to ours, and not into `output` */

    bool succeeded;       /* it exited with 0 */
    struct buffer output; /* the caller frees it, also after a failure */
};

/*
 * Fails if the program cannot start, takes too long or prints too much; it is then killed. The
 * error quotes the command, and never its output.
 */
bool phone_command_run(struct phone_command *command, struct error *error);

/* The output without the white space at its end. It lives as long as `output`. */
const char *phone_command_answer(const struct phone_command *command);

/* Logs the start of the output, for a caller that did not get the answer it hoped for. */
void phone_command_log(const struct phone_command *command);

#endif
