/* What a selection asks of a method or class. It borrows all that it points to. */
#ifndef FLEETPROF_KINDS_ART_SELECT_CRITERIA_H
#define FLEETPROF_KINDS_ART_SELECT_CRITERIA_H

#include "base/fields.h"
#include "text/rules.h"

enum {
    LETTER_COUNT = 3 /* H, S and P, as the bits of a method's flags */
};

struct timing;

struct special_package {
    const char *name;
    int64_t threshold;
};

struct special_packages {
    struct special_package *at;
    size_t count;
};

struct rule_sets {
    struct rules **at;
    size_t count;
};

struct criteria {
    bool for_app; /* votes are then held against the devices, by `min_device_share` */

    /* Whole percentages of the top item's votes, as profman has them. */
    int64_t method_threshold;
    int64_t class_threshold;
    int64_t clean_class_threshold;
    int64_t preloaded_class_threshold;
    struct special_packages special_packages;
    struct strings denylist; /* dotted and sorted */
    bool upgrade_startup_to_hot;

    /* Shares, of SHARE_WHOLE. */
    int64_t min_package_share;
    int64_t min_device_share;
    int64_t letter_thresholds[LETTER_COUNT];
    int64_t receiver_threshold;
    int64_t margin;
    int64_t entry_margin;
    int64_t costly_share;        /* of the measured Java time, that admits a method; 0 for none */
    const struct timing *timing; /* may be NULL without that */

    struct strings always_packages;
    struct rule_sets include;
    struct rule_sets exclude;
    /* What is in already; the margins apply only where these are not NULL. */
    struct rules *baseline;
    const struct strings *preloaded_baseline; /* dotted and sorted */
};

/* Whether a verdict may turn on this package having voted. */
static inline bool criteria_name_package(const struct criteria *criteria, const char *package)
{
    bool named = strings_contain(&criteria->always_packages, package);

    for (size_t i = 0; i < criteria->special_packages.count; i++) {
        named = named || strcmp(criteria->special_packages.at[i].name, package) == 0;
    }
    return named;
}

#endif
