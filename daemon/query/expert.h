/* Which questions each kind of stream answers, and how. Experts are constant; any thread. */
#ifndef FLEETPROF_QUERY_EXPERT_H
#define FLEETPROF_QUERY_EXPERT_H

#include "query/diff.h"
#include "query/subject.h"

struct expert {
    const struct stream_kind *kind;
    const char *listing; /* the one text file of its results; NULL if the choices name them */
    subject_answerer *answerers[TOPIC_COUNT];
    line_comparer *compare;
    const char *headings[2]; /* for what a changed line's `jar` and `java_package` are */
    const char *instead;     /* the advice where it has no function */
};

/* For a kind by its name. They fail, with the advice, if it has no such function. */
bool expert_for_topic(const char *kind, enum topic topic, const struct expert **expert,
                      struct error *error);
bool expert_for_diff(const char *kind, const struct expert **expert, struct error *error);

#endif
