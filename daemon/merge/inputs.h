/*
 * What a merge reads, as one snapshot of the store has it: the streams, their registered code and
 * the job's last result. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_INPUTS_H
#define FLEETPROF_MERGE_INPUTS_H

#include "base/digest.h"
#include "merge/options.h"
#include "merge/pooled_builds.h"
#include "store/code.h"
#include "store/jobs.h"

/* The mapping that gives a minified app's code its source names. */
struct app_mapping {
    const char *package;
    const char *digest;
};

struct app_mappings {
    struct app_mapping *at;
    size_t count;
};

/* One of the streams that a merge reads. */
struct source {
    const char *build;
    struct stream_row stream; /* its id is 0 if nothing was uploaded */

    /* The kind's find_code() fills the rest. */
    struct dex_file_rows files;
    struct app_mappings mappings;
    const char *other_kind; /* NULL unless the stream is of another kind than the merge */
};

/* The tallies of another kind's stream do not add up with the merge's own. */
static inline bool source_has_tallies(const struct source *source)
{
    return source->stream.id && !source->other_kind;
}

/* Appends a text that is equal for two sources only if their builds and their code are. */
void source_append_code(const struct source *source, struct buffer *text);

/* Bytes that the verdicts depend on, beside the options and the counts. A result keeps them. */
struct kept_file {
    const char *name;
    struct span content;
    bool is_baseline; /* or else it holds samples */
};

struct column;

/* Takes the place of a count: it sees each device's sample for each column, once. */
struct sample_watcher {
    bool (*see)(void *context, int64_t device, const struct column *column, struct span sample,
                struct error *error);
    void *context;
};

struct inputs {
    struct merge_options *options; /* borrowed */
    const struct stream_kind *kind;
    struct job_key key;
    struct id_rows subset;                /* if set, only these devices take part; sorted */
    const struct sample_watcher *watcher; /* may be NULL */

    int64_t build;
    /* The merge's own stream is first. Inputs that come from a result have none. */
    VEC(struct source) sources;
    size_t builds; /* that they come from */
    struct pooled_builds pooled;
    struct strings bygone_labels; /* those of --skip-label that no device has any more */

    struct job_row job;
    struct result_row last;
    struct result_file_rows last_files;
    struct digest fingerprint; /* of the options and the code */
    struct digest stamp;       /* of those and the samples */

    /* The kind's settle() fills these, if its items are indexes into registered code. */
    struct code code; /* the build's own dex files; pooled builds' count as updates */
    size_t own_files;
    VEC(struct stream_row) other_streams; /* a change to one of them can change the result too */

    /* The kind's prepare() fills these. */
    void *prepared;
    VEC(struct kept_file) kept_files;
    bool seeks_baseline;               /* it has called inputs_read_baseline() */
    struct result_file_rows inherited; /* the files that --from-result's result has kept */

    struct arena arena;
};

static inline bool inputs_are_from_result(const struct inputs *inputs)
{
    return inputs->sources.count == 0;
}

/* Inputs that have read nothing yet. They need inputs_fini() whatever happens next. */
struct inputs inputs_for(struct merge_options *options);
/* Accepts zeroed inputs. */
void inputs_fini(struct inputs *inputs);

/* Reads all but the dex files' content and the samples, and lets the kind settle the options. */
bool inputs_read(struct inputs *inputs, struct tx *tx, int64_t min_package_devices,
                 struct error *error);
/* Just the first part of that, which finds the streams. */
bool inputs_read_sources(struct inputs *inputs, struct tx *tx, struct error *error);
/* Just the last part, which reads the job and takes the digests. */
bool inputs_read_job(struct inputs *inputs, struct tx *tx, int64_t min_package_devices,
                     struct error *error);
/* Adds the streams of one more build. `name` must outlive the inputs. */
bool inputs_add_build(struct inputs *inputs, struct tx *tx, int64_t build, const char *name,
                      struct error *error);
/* Adds the streams of the builds that a merge with these options pools. */
bool inputs_add_pooled_builds(struct inputs *inputs, struct tx *tx, struct merge_options *merge,
                              struct error *error);

/* These call the kind's functions of the same names, where it has them. */
bool inputs_settle(struct inputs *inputs, struct tx *tx, struct error *error);
bool inputs_prepare(struct inputs *inputs, struct tx *tx, struct error *error);
bool inputs_check_verdicts(const struct inputs *inputs, struct error *error);

/* The package whose streams are read; empty for a kind that spans packages. */
const char *inputs_stream_package(const struct inputs *inputs);
/* Returns NULL if the last result has no such file. */
const struct result_file_row *inputs_last_file(const struct inputs *inputs, const char *name);
/* Returns NULL unless the inputs are from a result that has kept such a file. */
const struct result_file_row *inputs_kept_file(const struct inputs *inputs, const char *name);

/* How far to look for an earlier result, if the job has none for its own build. */
enum reach {
    REACH_POOLED_BUILDS,
    REACH_ANY_BUILD
};

/*
 * The job's newest result that has the file: for its own build, or else for one that --also-build
 * matches and that has not aged out, or else for any. `earlier->id` is 0 if there is none within
 * reach.
 */
bool inputs_find_earlier(struct inputs *inputs, struct tx *tx, const char *file, enum reach reach,
                         struct earlier_result *earlier, struct error *error);

/* The job whose results are the baseline, unless that is from a result. */
static inline const char *inputs_baseline_job(const struct inputs *inputs)
{
    return inputs->options->from_job ? inputs->options->from_job : inputs->key.name;
}

/*
 * The version of a file that the margins compare with, which the result will keep. It is the one
 * that --from-result's result was compared with, or else the newest of inputs_baseline_job() for
 * this build or a pooled one. The content lives as long as the inputs.
 */
bool inputs_read_baseline(struct inputs *inputs, struct tx *tx, const char *file,
                          struct span *content, bool *found, struct error *error);

/*
 * Whether the build, or one that --also-build matches, has samples or code of their package. If
 * not, `nearest` is offered the packages that they do have, rare ones too. It may be NULL.
 */
bool find_package(struct tx *tx, const struct merge_options *options, const char *build,
                  struct nearest *nearest, bool *found, struct error *error);

/*
 * For whoever asked for a stream that a build lacks: sets `*advice` to a sentence, in the arena,
 * for each kind of the build's streams that may be the one meant, with a blank before each. It is
 * "" if there is none, or if the key's own stream is there. An app of fewer than
 * `min_package_devices` goes unmentioned.
 */
bool advise_on_other_streams(struct tx *tx, const struct job_key *key, int64_t min_package_devices,
                             struct arena *arena, const char **advice, struct error *error);

#endif
