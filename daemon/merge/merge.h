/*
 * One run of a job on one stream, from its snapshot of the store to its report. A merge blocks, and
 * belongs to one thread.
 */
#ifndef FLEETPROF_MERGE_MERGE_H
#define FLEETPROF_MERGE_MERGE_H

#include "base/intern_table.h"
#include "merge/inputs.h"
#include "merge/merge_counts.h"

struct merge_request {
    struct merge_options *options; /* the run settles their defaults */
    int64_t result;                /* whose votes and code it selects from; 0 for the live ones */
    int64_t min_package_devices;
    const char *actor; /* for the audit trail; NULL for a scheduled run */
    /*
     * It comes from a publish token. It then learns of no rare package, gets no result from fewer
     * than `min_package_devices`, and cannot replace a result that is held for someone else.
     */
    bool by_publisher;
    bool bypasses_job; /* it goes to a configured job, and does not start from that job's options */

    /* The rest is for a schedule, and may be NULL. */

    /* Called before the merge spends any memory, unless it has nothing to do. It may fail it. */
    bool (*begin)(void *context, struct error *error);
    void *context;
    struct digest *stamp; /* after a success, the one that the job is up to date with */
};

/*
 * Runs the merge, records how it went, and appends the report. A scheduled run appends none if it
 * finds that nothing has changed. A mistaken request is not recorded: its caller sees the mistake.
 * Nor is a scheduled run's failure that will pass: its caller tries again.
 */
bool merge_run(struct store *store, const struct merge_request *request, struct buffer *report,
               struct error *error);

/* Whether a merge failed for what it was asked, and not for a fault of the daemon's. */
bool merge_blames_request(const struct error *error);
/* Whether it failed because the database was busy or out of reach. */
bool merge_failure_passes(const struct error *error);

/* Takes the devices' names out of a report's text. One that names none stays as it is. */
bool report_withhold_devices(struct buffer *text, struct error *error);

/* The rest is for the kinds' functions. */

#define REPORT_FILE "report.json"

enum outcome {
    OUTCOME_PUBLISHED,
    OUTCOME_SMALL_DELTA,
    OUTCOME_EMPTY,
    OUTCOME_HELD
};

struct change {
    int64_t before;
    int64_t added;
    int64_t removed;
};

/* How much two versions of a file differ. */
struct difference {
    struct change methods;
    struct change classes;
};

/* Of two sets of names, which it sorts and rids of repeats. */
struct change spans_change(struct spans *before, struct spans *after);

typedef bool file_comparison(struct span before, struct span after, struct difference *difference,
                             struct error *error);

struct result_file {
    const char *name;
    struct buffer content;
    int64_t methods;
    int64_t classes;
    const char *baseline;     /* the name of a given file that the gates compare with, or NULL */
    int64_t baseline_lines;   /* those of its lines that this file could have */
    bool compressed;          /* so it is stored without deflating it again */
    bool selected;            /* the gates watch these, or all that can be compared if none is */
    file_comparison *compare; /* NULL if it has no say in the change test */
    struct digest digest;
};

/* The report's account of the samples that took no part. It starts with two empty arrays. */
struct left_out {
    cJSON *dex_files;
    cJSON *unregistered;
    int64_t samples;
    int64_t not_listed;
};

struct merge {
    struct store *store;
    int64_t now;
    int64_t min_package_devices;
    struct inputs inputs;
    struct merge_counts counts;

    VEC(struct result_file) files;
    cJSON *details; /* members for the report */
    cJSON *warnings;
    cJSON *kept_report; /* of the result that the votes are from, or NULL */
    /* The first fault that the kind has found in its files. It holds them, as a gate does. */
    struct {
        const char *gate;
        const char *file; /* may be NULL */
        const char *reason;
    } objection;
    enum outcome outcome;
    const char *reason;  /* NULL until the merge is concluded */
    bool is_misdirected; /* its stream is missing, and the build has another that may be meant */
    struct arena arena;
};

bool merge_has_file(const struct merge *merge, const char *name);
/* Takes over the file's content, even on failure. A NULL name means that memory ran out. */
bool merge_add_file(struct merge *merge, struct result_file file, struct error *error);

/* Sets the outcome, and the sentence that explains it. Fails only if memory runs out. */
bool merge_conclude(struct merge *merge, enum outcome outcome, struct error *error,
                    const char *format, ...) PRINTF_LIKE(4);

/* Notes an objection, unless there is one already. Fails only if memory runs out. */
bool merge_object(struct merge *merge, const char *gate, const char *file, struct error *error,
                  const char *format, ...) PRINTF_LIKE(5);

#define merge_warn(merge, ...) json_printf((merge)->warnings, NULL, __VA_ARGS__)

/* The array of that name among the details, which is made at first use. */
cJSON *merge_list(struct merge *merge, const char *name);

/* These are the steps of merge_run() that have files of their own. */

/* Concludes the merge if its counts rule out any result. */
bool decide_on_counts(struct merge *merge, struct error *error);
/* Concludes the merge by the change test and the gates. One that is empty may still be held. */
bool decide_on_files(struct merge *merge, struct error *error);

/* These two hold a concluded merge that fails --min-devices, or --max-growth or --max-shrinkage. */
bool gate_devices(struct merge *merge, struct error *error);
bool gate_sizes(struct merge *merge, struct error *error);

/* In words, for a reason. Returns NULL if memory runs out. */
const char *gates_name_earlier(struct merge *merge, const struct earlier_result *earlier);

static inline bool gates_watch_sizes(const struct merge_options *options)
{
    return options->max_growth != NOT_SET || options->max_shrinkage != NOT_SET;
}

const char *outcome_name(enum outcome outcome);
/* Appends report.json of a concluded merge, and uses up its details. */
bool report_render(struct merge *merge, struct buffer *out, struct error *error);

#endif
