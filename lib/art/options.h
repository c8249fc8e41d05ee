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
    LETTER_COUNT = 3 /* H, S and P, in the order of their bits in a method's flags */
};

/* Its default for methods and classes. */
#define PROFMAN_THRESHOLD (10 * SHARE_PERCENT)

struct special_package {
    const char *name;
    int64_t threshold; /* a share */
};

struct special_packages {
    struct special_package *at;
    size_t count;
};

/* What one output of a merge selects. */
struct output_options {
    const char *name; /* NULL for the job's own */

    /*
     * Shares of the top item's votes. The first three are NOT_SET until they are settled, since
     * their defaults depend on the jars and the budgets.
     */
    int64_t method_threshold;
    int64_t class_threshold;
    int64_t preloaded_class_threshold;
    int64_t clean_class_threshold;
    struct special_packages special_packages;
    struct special_packages special_shares; /* these are shares of the package's own devices */
    bool upgrade_startup_to_hot;

    /* Each may be NOT_SET. */
    int64_t budget_methods;
    int64_t budget_bytes;
    int64_t budget_preloaded;

    /* Further shares. */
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
    struct option_files restrictions;
};

struct art_options {
    struct merge_options merge;

    const char *event; /* of the recordings that are set beside the merge; may be NULL */
    bool inline_caches;
    bool dm;
    int64_t min_matched_percent;
    int64_t max_coverage_loss; /* a share of the votes, or NOT_SET */
    struct output_options own;
    const cJSON *named_outputs; /* borrowed from the document; may be NULL */

    /* The daemon works these out once it has read the rest. */
    int version;                    /* that `format` asks for, or PROFILE_VERSION_NONE */
    struct output_options *outputs; /* the named ones, or else just `own` */
    size_t output_count;
    bool replaces_denylist; /* the given options take the place of any that was inherited */
};

extern const struct field art_option_fields[];       /* of struct art_options */
extern const struct field selection_option_fields[]; /* of struct output_options */

#endif
