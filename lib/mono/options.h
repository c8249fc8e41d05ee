/* The options of a merge of Mono profiles. See api/merge_options.h. */
#ifndef FLEETPROF_MONO_OPTIONS_H
#define FLEETPROF_MONO_OPTIONS_H

#include "api/merge_options.h"
#include "mono/filter.h"

#define GROUP_MONO_SELECTION "Selecting Mono methods, with --format aprof"

struct mono_options {
    struct merge_options merge;

    /* Shares, of SHARE_WHOLE. */
    int64_t min_package_share;
    int64_t min_device_share;
    struct strings always_packages;
    struct mono_patterns patterns;
};

extern const struct field mono_option_fields[];

#endif
