/* Compares one text file of two results, or of a result and a request. One thread at a time. */
#ifndef FLEETPROF_QUERY_DIFF_H
#define FLEETPROF_QUERY_DIFF_H

#include "kinds/art/select/difference.h"
#include "query/question.h"

enum side {
    SIDE_FROM,
    SIDE_TO,
    SIDE_COUNT
};

struct diff_request {
    int64_t results[SIDE_COUNT]; /* 0 for `text` */
    struct span text;
    size_t max_bytes; /* that the text may stand for, if it is a Mono profile */
    bool markdown;
};

bool diff_answer(struct question *question, const struct diff_request *request,
                 struct error *error);

/* The rest is shared with diff_write.c, and with the kinds that compare. */

enum change_kind {
    CHANGE_ADDED,
    CHANGE_REMOVED,
    CHANGE_CHANGED,
    CHANGE_KIND_COUNT
};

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
    const struct expert *expert; /* of the results */
    const char *file;
    struct difference difference;
    int64_t changed_methods;
    VEC(struct changed_line) lines; /* by jar, Java package and name */
};

/* Fills the diff's difference and lines. */
typedef bool line_comparer(struct diff *diff, const struct span texts[SIDE_COUNT],
                           struct error *error);
line_comparer art_compare;

static inline enum change_kind change_of(const struct changed_line *line)
{
    if (line->before && line->after) {
        return CHANGE_CHANGED;
    }
    return line->after ? CHANGE_ADDED : CHANGE_REMOVED;
}

/* By jar and Java package. */
int changed_lines_compare_groups(const struct changed_line *a, const struct changed_line *b);
void diff_write_json(const struct diff *diff);
void diff_write_markdown(const struct diff *diff);

#endif
