/* What a selection asks of a method or class: an output's options, with their files parsed. */
#ifndef FLEETPROF_KINDS_ART_SELECT_CRITERIA_H
#define FLEETPROF_KINDS_ART_SELECT_CRITERIA_H

#include "art/options.h"
#include "text/rules.h"

struct timing;

struct rule_sets {
    struct rules **at;
    size_t count;
};

/* It borrows all that it points to. */
struct criteria {
    struct output_options options;
    bool for_app; /* then the threshold is `min_device_share`, a share of all devices */

    struct strings denylist; /* dotted and sorted */
    struct rule_sets include;
    struct rule_sets exclude;
    const struct timing *timing; /* for `costly_share` */
    /* What was selected before. The margins apply only where these are not NULL. */
    struct rules *baseline;
    const struct strings *preloaded_baseline; /* dotted and sorted */
};

/* Whether a verdict may turn on this package having voted. */
static inline bool output_names_package(const struct output_options *output, const char *package)
{
    for (size_t i = 0; i < output->special_packages.count; i++) {
        if (strcmp(output->special_packages.at[i].name, package) == 0) {
            return true;
        }
    }
    return strings_contain(&output->always_packages, package);
}

#endif
