/*
 * Rewrites the files among a job's or a result's options, so that a request can have them. Those
 * that an option in `asked` will replace are left alone. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_INHERITED_FILES_H
#define FLEETPROF_MERGE_INHERITED_FILES_H

#include "merge/options.h"

/* Marks a file that was read from the daemon's disk. Its name is its path. */
#define FILE_WAS_ON_DISK "on_disk"

/* Reads a configured job's paths now, so that those of a request can still be refused. It blocks.
 */
bool inherit_job_files(cJSON *options, const cJSON *asked, struct error *error);

/*
 * A stored file's name stands for its newest version, since a class that was added to the denylist
 * must not come back. If the file has been removed, the result's copy serves.
 */
bool inherit_result_files(cJSON *options, const cJSON *asked, struct tx *tx, struct error *error);

#endif
