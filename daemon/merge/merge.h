/* One run of a job, from its snapshot to its report. It belongs to one thread. */
#ifndef FLEETPROF_MERGE_MERGE_H
#define FLEETPROF_MERGE_MERGE_H

#include "kinds/art/select/choices.h"
#include "kinds/art/select/difference.h"
#include "merge/merge_counts.h"

enum outcome {
    OUTCOME_PUBLISHED,
    OUTCOME_SMALL_DELTA,
    OUTCOME_EMPTY,
    OUTCOME_HELD
};

typedef bool file_comparison(struct span before, struct span after, struct difference *difference,
                             struct error *error);

struct result_file {
    const char *name;
    struct buffer content;
    int64_t methods;
    int64_t classes;
    int64_t baseline_lines; /* what the gates compare with, if the last result lacks this file */
    bool compressed;
    bool selected;            /* the gates watch these, or all that can be compared if none is */
    file_comparison *compare; /* NULL if it has no say in the change test */
    struct digest digest;
};

struct merge {
    struct store *store;
    int64_t now;
    int64_t min_package_devices;
    struct inputs inputs;
    struct choices choices;
    struct merge_counts counts;

    VEC(struct result_file) files;
    cJSON *details; /* members for the report */
    cJSON *warnings;
    enum outcome outcome;
    const char *reason;
    struct arena arena;
};

/* Reads the snapshot. Set `store`, `now`, the minimum and the options, and zero the rest. */
bool merge_read(struct merge *merge, struct error *error);
void merge_fini(struct merge *merge);

/* Takes over the file's content, even on failure. A NULL name is a want of memory. */
bool merge_add_file(struct merge *merge, struct result_file file, struct error *error);
/* Sets the outcome, and the sentence that explains it. */
#define merge_conclude(merge, result, error, ...)                                                  \
    ((merge)->outcome = (result),                                                                  \
     ((merge)->reason = arena_printf(&(merge)->arena, __VA_ARGS__)) || error_no_memory(error))
#define merge_warn(merge, ...) json_printf((merge)->warnings, NULL, __VA_ARGS__)
/* The array of that name among the details, which is made at first use. */
cJSON *merge_list(struct merge *merge, const char *name);

#endif
