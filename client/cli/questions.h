/* The commands that ask about a merge without running it. docs/queries.md describes them. */
#ifndef FLEETPROF_CLIENT_QUESTIONS_H
#define FLEETPROF_CLIENT_QUESTIONS_H

#include "lists.h"
#include "merge.h"

extern const struct option subject_options[];
extern const struct option what_if_options[];
extern const struct option tree_options[];
extern const struct option search_options[];
extern const struct option packages_options[];
extern const struct option export_options[];

// clang-format off
#define QUESTION_OPTION_GROUPS {"About what", subject_options}, MERGE_OPTION_GROUPS
// clang-format on

/* Sends the merge's options to the command's route, and shows the answer. */
enum status question_run(const struct call *call);
enum status export_run(const struct call *call);

#endif
