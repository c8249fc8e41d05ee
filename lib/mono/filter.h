/* Keeps or drops Mono methods by patterns, as aprofutil's options do. One thread at a time. */
#ifndef FLEETPROF_MONO_FILTER_H
#define FLEETPROF_MONO_FILTER_H

#include "mono/mono.h"

enum mono_option {
    MONO_FILTER_MODULE,
    MONO_SKIP_MODULE,
    MONO_FILTER_TYPE,
    MONO_SKIP_TYPE,
    MONO_FILTER_METHOD,
    MONO_SKIP_METHOD,
    MONO_OPTION_COUNT /* also: none of them */
};

/* A method must match one pattern of each filter option that has any, and none of a skip option. */
struct mono_patterns {
    struct strings of[MONO_OPTION_COUNT];
};

struct mono_filter {
    VEC(struct regex *) compiled[MONO_OPTION_COUNT];
    struct buffer text;
};

/* "skip-module" and so on. */
const char *mono_option_name(enum mono_option option);

/* The filter needs mono_filter_fini() even after a failure. A zeroed one keeps everything. */
bool mono_filter_init(struct mono_filter *filter, const struct mono_patterns *patterns,
                      struct error *error);
void mono_filter_fini(struct mono_filter *filter);

/*
 * Sets `dropped_by` to the first option that drops the method, or to MONO_OPTION_COUNT.
 * ERROR_INVALID if a pattern takes too much work.
 */
bool mono_filter_judge(struct mono_filter *filter, struct span method, enum mono_option *dropped_by,
                       struct error *error);

/* Leaves the methods that pass, and sets `methods_only`. */
bool mono_filter_apply(struct mono_filter *filter, struct mono_profile *profile,
                       struct error *error);

#endif
