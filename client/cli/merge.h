/* fleetprof merge. docs/merging.md defines its options, and the daemon checks their values. */
#ifndef FLEETPROF_CLIENT_MERGE_H
#define FLEETPROF_CLIENT_MERGE_H

#include "fetch.h"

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
