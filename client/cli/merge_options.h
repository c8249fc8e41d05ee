/*
 * Turns the rows in lib/ that describe a merge's options into options of the command line, and
 * loads the files that they name. The daemon checks the values.
 */
#ifndef FLEETPROF_CLIENT_MERGE_OPTIONS_H
#define FLEETPROF_CLIENT_MERGE_OPTIONS_H

#include "command.h"

/* Appends those that the command takes. A key that kinds explain apart is there for each kind. */
void merge_options_list(const struct cli_command *command, struct grouped_options *options);

/*
 * The value of a FILE option: the daemon opens no path, so the content is sent along. A relative
 * path starts at `folder`. Exits on failure.
 */
cJSON *merge_options_load_file(const char *path, const char *folder);

/*
 * The value of --outputs: the array in the file, or that of a configuration's only job, with the
 * files that it names loaded. For a job without named outputs, it is an object of the job's options
 * for what to select. Exits on failure.
 */
cJSON *merge_options_load_outputs(const char *path);

#endif
