/*
 * What a question is about: a merge's options, code and census, either as a merge would read them
 * now or as a result kept them. It starts zeroed and must not move. One thread at a time.
 */
#ifndef FLEETPROF_QUERY_SUBJECT_H
#define FLEETPROF_QUERY_SUBJECT_H

#include "kinds/art/select/choices.h"
#include "merge/merge_counts.h"
#include "query/question.h"

enum topic {
    TOPIC_WHAT_IF,
    TOPIC_TREE,
    TOPIC_SEARCH,
    TOPIC_WHY,
    TOPIC_PACKAGES,
    TOPIC_CONVERGENCE,
    TOPIC_EXPORT,
    TOPIC_COVERAGE,
    TOPIC_COUNT
};

struct subject {
    struct question *question;
    enum topic topic;
    const struct expert *expert; /* of its kind */
    cJSON *document;             /* the options as they were understood */
    struct merge_options options;
    struct inputs inputs;
    struct choices choices;
    const struct choice *choice; /* the file in question; NULL if there is no code to name it */
    struct merge_counts counts;
};

typedef bool subject_answerer(struct subject *subject, struct error *error);

/* Reads the subject, describes it in the answer, and lets its kind's expert add the rest. */
bool subject_ask(struct question *question, enum topic topic, struct error *error);

/* Fails, with the cure, unless there is a `choice`. */
bool subject_needs_code(const struct subject *subject, struct error *error);
/* Whether to look in this file for a name: the one asked for, or else any of the first output. */
bool subject_looks_in(const struct subject *subject, const struct choice *choice);
/* Counts a census of some of the devices, which are sorted. The caller calls merge_counts_fini().
 */
bool subject_recount(struct subject *subject, struct id_rows devices, struct merge_counts *counts,
                     struct error *error);

/* Whether the asker may not learn the package's name. */
bool subject_hides(const struct subject *subject, const struct package *package);
/* "(hidden)" if so; NULL if it has none. */
const char *subject_package_name(const struct subject *subject, const struct package *package);
/* Whether it belongs in a list of the packages that match the question's text. */
bool subject_lists(const struct subject *subject, const struct package *package);

#endif
