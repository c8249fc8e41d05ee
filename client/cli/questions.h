/* What the files of commands that ask questions lend each other for showing answers. */
#ifndef FLEETPROF_CLIENT_QUESTIONS_H
#define FLEETPROF_CLIENT_QUESTIONS_H

#include "command.h"

/* Then an answer's `jar` is an assembly, and only methods are counted. */
bool is_about_mono(const cJSON *answer);
/* Says which stream the daemon took the question to be about. */
void say_subject(const cJSON *answer, bool with_file);
/* Says what simpleperf measured of one item in the answer of why, if there are recordings. */
void say_measured(const cJSON *answer, const cJSON *item);

#endif
