/* The commands that ask about a merge without running it. docs/queries.md describes them. */
#ifndef FLEETPROF_CLIENT_QUESTIONS_H
#define FLEETPROF_CLIENT_QUESTIONS_H

#include "command.h"
#include "lists.h"
#include "merge.h"

#include <cJSON.h>
#include <stdbool.h>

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

/* Shows people the answers to the commands of questions.h. */
/* It tells people which stream the daemon took them to mean. */
void say_subject(const cJSON *answer, bool with_file);
/* Then a `jar` is an assembly, and only methods are counted. */
bool is_about_mono(const cJSON *answer);

void what_if_show(const cJSON *answer);
void tree_show(const cJSON *answer);
void search_show(const cJSON *answer);
void why_show(const cJSON *answer);
void packages_show(const cJSON *answer);
void convergence_show(const cJSON *answer);

/* fleetprof diff. */
extern const struct option diff_options[];

enum status diff_run(const struct call *call);

/* Shows what simpleperf measured: fleetprof top and coverage, and a part of why. */
extern const struct option top_options[];

void top_show(const cJSON *answer);
void coverage_show(const cJSON *answer);
/* Of one item in the answer of why. It says nothing if there are no recordings. */
void say_measured(const cJSON *answer, const cJSON *item);

#endif
