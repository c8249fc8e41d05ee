/* Shows people the answers to the commands of questions.h. */
#ifndef FLEETPROF_CLIENT_ANSWERS_H
#define FLEETPROF_CLIENT_ANSWERS_H

#include <cJSON.h>
#include <stdbool.h>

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

#endif
