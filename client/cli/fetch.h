/* fleetprof fetch, which is also the last step of merge --out. */
#ifndef FLEETPROF_CLIENT_FETCH_H
#define FLEETPROF_CLIENT_FETCH_H

#include "command.h"

/* They choose a job, and so its last result. */
extern const struct option job_options[];
extern const struct option fetch_options[];
extern const struct column result_file_columns[];

/* FILE or FOLDER/FILE, so that it stays inside the user's folder, and in plain sight. */
bool is_safe_result_name(const char *name);

/*
 * Writes the result that `selectors` choose into a folder, and returns its description. If there
 * is none, gives NULL and fills `absence`. Exits on any other failure.
 */
cJSON *fetch_result(const cJSON *selectors, const char *folder, struct failure *absence);
void say_fetched(const cJSON *result, const char *folder);

enum status fetch_run(const struct call *call);

#endif
