/* Compares one text file of two results, or of a result and a request. One thread at a time. */
#ifndef FLEETPROF_QUERY_DIFF_H
#define FLEETPROF_QUERY_DIFF_H

#include "merge/merge.h"
#include "query/question.h"

enum side {
    SIDE_FROM,
    SIDE_TO,
    SIDE_COUNT
};

struct diff_request {
    int64_t results[SIDE_COUNT]; /* 0 for `text` */
    struct span text;
    size_t max_bytes; /* that the text may stand for, if it is a binary file */
    bool markdown;
};

bool diff_answer(struct question *question, const struct diff_request *request,
                 struct error *error);

/* The rest is for the kinds' `compare`, which fills a diff's difference and lines. */

struct changed_line {
    const char *jar; /* NULL if none defines it */
    const char *java_package;
    const char *name;
    const char *before; /* either may be NULL */
    const char *after;
};

struct diff {
    struct question *question;
    const struct diff_request *request;
    const struct stream_kind *kind; /* of the results */
    const char *file;
    struct difference difference;
    int64_t changed_methods;
    VEC(struct changed_line) lines; /* by jar, Java package and name */
};

#endif
