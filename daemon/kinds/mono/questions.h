/* The questions about Mono profiles; see docs/api.md. One thread at a time. */
#ifndef FLEETPROF_KINDS_MONO_QUESTIONS_H
#define FLEETPROF_KINDS_MONO_QUESTIONS_H

#include "kinds/mono/votes.h"
#include "query/diff.h"
#include "query/subject.h"

subject_answerer mono_what_if, mono_search, mono_why;
line_comparer mono_compare;

/* The votes as a merge would count them. The poll needs mono_votes_fini() even after a failure. */
bool count_subject_votes(const struct subject *subject, struct mono_votes *votes,
                         struct error *error);

#endif
