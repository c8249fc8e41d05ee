/*
 * Turns the rows in lib/ that describe a merge's options into options of the command line, and
 * loads the files that they name. The daemon checks the values.
 */
#ifndef FLEETPROF_CLIENT_MERGE_OPTIONS_H
#define FLEETPROF_CLIENT_MERGE_OPTIONS_H

#include "command.h"

/* Appends those that the command takes. A key that kinds explain apart is there for each kind. */
void merge_options_list(const struct cli_command *command, struct grouped_options *options);

/* Completes a parsed command line's body, by --unset and by a job that --outputs has named. */
void merge_options_finish(const struct cli_call *call);
/* Whether the daemon can take the build from a job or a result that the command line names. */
bool merge_options_imply_build(const struct cli_call *call);

/*
 * The value of a FILE option: the daemon opens no path, so the content is sent along. It
 * gets the path too, for the commands that it prints. A relative path starts at `folder`. Exits on
 * failure.
 */
cJSON *merge_options_load_file(const char *path, const char *folder);
/* The same for a file that a question takes as an operand, and that goes by its whole path. */
cJSON *merge_options_load_operand(const char *path);

/*
 * The value of --outputs: the array itself, the one in the file, or that of a configuration's only
 * job, with the files that it names loaded. For a job without named outputs, it is an object of the
 * job's options for what to select. Exits on failure.
 */
cJSON *merge_options_load_outputs(const char *value);

#endif
