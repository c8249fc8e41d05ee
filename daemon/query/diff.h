/*
 * Compares two text files, each of which is a result's or was sent with the request. diff.c finds
 * the files, their kind compares them, and diff_write.c writes the answer. One thread at a time.
 */
#ifndef FLEETPROF_QUERY_DIFF_H
#define FLEETPROF_QUERY_DIFF_H

#include "merge/merge.h"
#include "query/question.h"

enum side {
    SIDE_FROM,
    SIDE_TO,
    SIDE_COUNT
};

/* It borrows both members. */
struct diff_file {
    const char *name; /* NULL for a file that was sent without one */
    struct span content;
};

struct diff_request {
    int64_t results[SIDE_COUNT];        /* 0 for a side that is a file */
    struct diff_file files[SIDE_COUNT]; /* of those sides */
    /* Whose registered code gives the lines their jars, where no result's does. Each may be NULL.
     */
    const char *build;
    const char *package;
    size_t max_bytes; /* that a file may stand for, if it is binary */
    bool markdown;
};

/* Reads both `files` from a JSON body, into the arena. */
bool diff_read_files(struct diff_request *request, struct span body, struct arena *arena,
                     struct error *error);
bool diff_answer(struct question *question, const struct diff_request *request,
                 struct error *error);

/* The rest is for the kinds. Their `compare` fills a diff's difference and lines. */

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
    const struct stream_kind *kind;
    bool kind_is_assumed; /* no side is a result, and no kind knew the files for its own */
    int64_t build;        /* the request's, or 0 */
    struct diff_file files[SIDE_COUNT];
    struct difference difference;
    int64_t changed_methods;
    VEC(struct changed_line) lines; /* by jar, Java package and name */
};

/* Asks which file of a result is the counterpart of the other side's. */
struct counterpart_search {
    int64_t result;
    struct strings names; /* of the result's lists of names, the main one first */
    struct diff_file other;
    const char *wanted; /* unless NULL, only another edition of the file of this name will do */
    const char *found;  /* one of `names`; it stays NULL if none will do */
};

/* What messages call a side's file. */
const char *diff_file_title(const struct diff *diff, enum side side);
/* Says which file an error is about, if it has a name. Returns false. */
bool diff_blame(const struct diff *diff, enum side side, struct error *error);

/* For diff.c: sorts the lines, and writes them as JSON or Markdown. */
bool diff_write(struct diff *diff, struct error *error);

#endif
