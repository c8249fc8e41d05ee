/*
 * What a merge reads, as one snapshot has it: the streams, their code and the job's last result.
 * Set `options`, and zero the rest. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_INPUTS_H
#define FLEETPROF_MERGE_INPUTS_H

#include "base/digest.h"
#include "kinds/simpleperf/app_mappings.h"
#include "merge/options.h"
#include "store/code.h"

struct source {
    const char *build;
    struct stream_row stream; /* its id is 0 if nothing was uploaded */
    struct dex_file_rows files;
    struct app_mappings mappings; /* for a stream of recordings */
    bool is_boot_format;          /* the build's boot stream, for what it has of the merge's app */
};

struct inputs {
    struct merge_options *options;

    struct id_rows subset; /* if set, only these devices take part; sorted */

    struct job_key key;
    int64_t build;
    VEC(struct source) sources; /* the merge's own build first */
    size_t builds;              /* that they come from */
    /* The build's code. What only the other builds have is among its updates. */
    struct code code;
    size_t own_files;
    struct job_row job;
    struct result_row last;
    struct result_file_rows last_files;
    struct digest fingerprint; /* of the options and the code */
    struct digest stamp;       /* of those and the samples */
    struct arena arena;
};

/* Reads all but the dex files' content and the samples. Settles the defaults that jars decide. */
bool inputs_read(struct inputs *inputs, struct tx *tx, int64_t min_package_devices,
                 struct error *error);
/* The first part of that: the key, the streams and the list of their code. */
bool inputs_read_sources(struct inputs *inputs, struct tx *tx, struct error *error);
/* Gives the stored file "denylist" to each output of a boot merge that names none. */
bool inputs_default_denylist(struct inputs *inputs, struct tx *tx, struct error *error);
/* The next part, for inputs that come from elsewhere: loads the options' files, and settles. */
bool inputs_settle(struct inputs *inputs, struct tx *tx, struct error *error);
/* Leaves only `options`. */
void inputs_fini(struct inputs *inputs);

/* The package whose code the stream runs; empty for the platform's. */
const char *inputs_code_package(const struct inputs *inputs);
/* Says that `need` takes registered code, and how to register it. Returns false. */
bool inputs_lack_code(const struct inputs *inputs, const char *build, const char *need,
                      struct error *error);
/* In words; NULL if the output can do without registered code. */
const char *option_needing_code(const struct output_options *output);
/* The role in which the output selects over the file; NULL if it does not. */
const char *output_role_of(const struct output_options *output, const struct dex_file_row *file);
bool output_covers_role(const struct inputs *inputs, const struct output_options *output,
                        const char *role);
/* NULL if the last result has no such file. */
const struct result_file_row *inputs_last_file(const struct inputs *inputs, const char *name);

#endif
