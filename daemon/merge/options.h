/* A merge's options, from a request or from the configuration. One thread at a time. */
#ifndef FLEETPROF_MERGE_OPTIONS_H
#define FLEETPROF_MERGE_OPTIONS_H

#include "api/option_file.h"
#include "kinds/art/select/criteria.h"
#include "merge/recipe.h"
#include "mono/filter.h"
#include "store/store.h"

#define NOT_SET INT64_C(-1)

struct output_options {
    const char *name; /* NULL for the job's own */
    /* The method and class thresholds may be NOT_SET, as their defaults depend on the jars. */
    struct criteria criteria;
    struct strings jars;
    struct strings skip_jars;
    struct option_file denylist;
    struct option_file baseline;
    struct option_file preloaded_baseline;
    struct option_files include;
    struct option_files exclude;
};

struct merge_options {
    const char *job;
    bool scheduled;
    int64_t every;

    const char *build;
    const char *package; /* may be NULL */
    bool boot_image_merge;
    const struct recipe *recipe;
    const struct stream_kind *kind; /* the recipe's */
    struct strings also_builds;
    struct strings also_packages;
    struct strings labels; /* KEY=VALUE */
    const char *since;     /* may be NULL */
    const char *event;     /* of the recordings beside an ART merge; may be NULL */

    const char *format; /* may be NULL */
    int version;        /* of that, or PROFILE_VERSION_NONE */
    bool inline_caches;
    bool dm;
    struct mono_patterns mono_patterns;
    struct output_options own;
    const cJSON *named_outputs;
    struct output_options *outputs; /* the named ones, or else just the job's own */
    size_t output_count;

    bool force_merge;
    int64_t min_new_methods_percent;
    int64_t min_new_classes_percent;
    int64_t min_matched_percent;
    int64_t min_devices; /* the gates may be NOT_SET */
    int64_t max_growth;
    int64_t max_shrinkage;

    struct arena arena;
};

extern const struct criteria default_criteria;

/* The options need options_fini() even after a failure, and must not move. */
bool options_read(struct merge_options *options, const cJSON *object, bool scheduled,
                  struct error *error);
void options_fini(struct merge_options *options);
/* For ART's recipes. It settles `version`. */
bool options_check_art(struct merge_options *options, struct error *error);

/* Whether the selection turns on what simpleperf measured. */
bool options_admit_costly(const struct merge_options *options);

/* Without a transaction, stored files are passed over. */
bool options_load_files(struct merge_options *options, struct tx *tx, struct error *error);

/* Adds every option that can change a result to `object`. */
void options_write(const struct merge_options *options, cJSON *object);
/* The same, in a form that options_read() takes, with the content of the loaded files. */
void options_write_whole(const struct merge_options *options, cJSON *object);

#endif
