/*
 * What a question is about: a merge's options, code and counts, either as a merge would read them
 * now or as a result has kept them. One thread at a time.
 */
#ifndef FLEETPROF_QUERY_SUBJECT_H
#define FLEETPROF_QUERY_SUBJECT_H

#include "merge/inputs.h"
#include "merge/merge_counts.h"
#include "merge/start.h"
#include "query/question.h"

/* A text file that a merge would write. */
struct text_file {
    const char *name;
    const char *other_name; /* of a file from the same selection; may be NULL */
};

struct subject {
    struct question *question;
    struct start start; /* its document has the options as they were understood */
    struct merge_options *options;
    struct inputs inputs;
    struct merge_counts counts;
    size_t file; /* the one in question, as the kind numbers them; NOWHERE if it has none */
};

/* Reads the subject, describes it in the answer, and lets its kind answer on the topic. */
bool subject_ask(struct question *question, const char *topic, struct error *error);

/* Fails if the asker may not look at so few devices. */
bool subject_check_devices(const struct subject *subject, int64_t devices, struct error *error);

/* Counts some of the devices, which are sorted. The caller calls merge_counts_fini(). */
bool subject_recount(struct subject *subject, struct id_rows devices, struct merge_counts *counts,
                     struct error *error);

/* Shows the watcher the samples that would be counted, and counts nothing. */
bool subject_watch_samples(struct subject *subject, struct id_rows devices,
                           const struct sample_watcher *watcher, struct error *error);
/*
 * Lists the subject's devices, in the question's arena. They are sorted by their names' digests,
 * since those that arrived together are often alike.
 */
bool subject_shuffle(const struct subject *subject, struct id_rows *devices, struct error *error);

/* Whether the asker may not learn the package's name. */
bool subject_hides(const struct subject *subject, const struct package *package);
/* Returns "(hidden)" if so, and NULL if it has no name. */
const char *subject_package_name(const struct subject *subject, const struct package *package);
/* Whether it belongs in a list of the packages that match the question's text. */
bool subject_lists(const struct subject *subject, const struct package *package);

/*
 * Adds to the answer the merge that would publish this selection: `command`, for a shell, with
 * its `expect`, and `job`, for the configuration. Defaults are left out. It may add to the answer's
 * `warnings`.
 */
bool subject_write_invocation(const struct subject *subject, struct error *error);

#endif
