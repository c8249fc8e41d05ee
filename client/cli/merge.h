/* fleetprof merge. docs/merging.md defines its options, and the daemon checks their values. */
#ifndef FLEETPROF_CLIENT_MERGE_H
#define FLEETPROF_CLIENT_MERGE_H

#include "command.h"
#include "output.h"

/* fleetprof fetch, which is also the last step of merge --out. */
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

/* Fetches the results of many apps at once, each into a folder named after its package. */
/* Whether the selectors' package may stand for many apps. */
bool apps_are_many(const cJSON *selectors);

/* The packages that match the selectors' glob, and that their job has run on. */
struct strings apps_with_jobs(const cJSON *selectors);

/* Returns an array of the descriptions of those that have a result. Exits on any other failure. */
cJSON *apps_fetch(const cJSON *selectors, const struct strings *packages, const char *folder);

extern const struct option merge_input_options[];
extern const struct option merge_output_options[];
extern const struct option merge_selection_options[];
extern const struct option merge_publishing_options[];
extern const struct option merge_local_options[];

/* For any command that sends the options of a merge. */
// clang-format off
#define MERGE_OPTION_GROUPS                                                                        \
    {"Which job", job_options},                                                                    \
    {"What to merge", merge_input_options},                                                        \
    {"What to write", merge_output_options},                                                       \
    {"What to select", merge_selection_options},                                                   \
    {"When to publish", merge_publishing_options}
// clang-format on

enum status merge_run(const struct call *call);

#endif
