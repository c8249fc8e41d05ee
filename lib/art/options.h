/* The options of a merge of ART profiles. See api/merge_options.h. */
#ifndef FLEETPROF_ART_OPTIONS_H
#define FLEETPROF_ART_OPTIONS_H

#include "api/merge_options.h"
#include "api/option_file.h"

/* The names of ART's two kinds of stream, as they are stored. An option may be only for one. */
#define KIND_BOOT "boot"
#define KIND_REGULAR "regular"

#define GROUP_BOOT_SELECTION "Selecting for a boot image"
#define GROUP_APP_SELECTION "Selecting for an app"
#define GROUP_ART_SELECTION "Selecting for a boot image or an app"

enum {
    LETTER_COUNT = 3,      /* H, S and P, in the order of their bits in a method's flags */
    PROFMAN_THRESHOLD = 10 /* its default for methods and classes */
};

struct special_package {
    const char *name;
    int64_t threshold;
};

struct special_packages {
    struct special_package *at;
    size_t count;
};

/* What one output of a merge selects. */
struct output_options {
    const char *name; /* NULL for the job's own */

    /*
     * Whole percentages of the top item's votes, as profman has them. The first two are NOT_SET
     * until the jars are known, which decide their defaults.
     */
    int64_t method_threshold;
    int64_t class_threshold;
    int64_t clean_class_threshold;
    int64_t preloaded_class_threshold;
    struct special_packages special_packages;
    bool upgrade_startup_to_hot;

    /* Shares, of SHARE_WHOLE. */
    int64_t min_package_share;
    int64_t min_device_share;
    int64_t letter_thresholds[LETTER_COUNT];
    int64_t receiver_threshold;
    int64_t margin;
    int64_t entry_margin;
    int64_t costly_share; /* of the measured Java time, that admits a method; 0 for none */

    struct strings always_packages;
    struct strings jars;
    struct strings skip_jars;

    struct option_file denylist;
    struct option_file baseline;
    struct option_file preloaded_baseline;
    struct option_files include;
    struct option_files exclude;
};

struct art_options {
    struct merge_options merge;

    const char *event; /* of the recordings that are set beside the merge; may be NULL */
    bool inline_caches;
    bool dm;
    int64_t min_matched_percent;
    struct output_options own;
    const cJSON *named_outputs; /* borrowed from the document; may be NULL */

    /* The daemon works these out once it has read the rest. */
    int version;                    /* that `format` asks for, or PROFILE_VERSION_NONE */
    struct output_options *outputs; /* the named ones, or else just `own` */
    size_t output_count;
};

extern const struct field art_option_fields[];       /* of struct art_options */
extern const struct field selection_option_fields[]; /* of struct output_options */

#endif
