/*
 * The options that merges of every kind share. Each kind has a struct that starts with these, and a
 * table that lists every option it takes, in the order that reports show them.
 *
 * A row is all there is to an option. The daemon reads and writes JSON by it, and the client makes
 * its command line, its help and the manual's tables from it. The tables are constant; any thread.
 */
#ifndef FLEETPROF_API_MERGE_OPTIONS_H
#define FLEETPROF_API_MERGE_OPTIONS_H

#include "base/fields.h"

/* The default of a number that has no effect until it is given. */
#define NOT_SET INT64_C(-1)

/* The groups that all kinds share. A group of a kind's own holds options that select. */
#define GROUP_STREAM "Which profiles"
#define GROUP_START "Starting from other options"
#define GROUP_SAMPLES "Which samples"
#define GROUP_FILES "Files to write"
#define GROUP_PUBLISHING "Publishing"

/* Its text and lists live in `arena`. */
struct merge_options {
    const char *job;
    bool scheduled; /* it comes from the configuration */
    int64_t every;

    /* Only a request has these. */
    const char *from_job; /* may be NULL */
    int64_t from_result;  /* may be NOT_SET */
    const char *expect;   /* may be NULL */

    const char *build;
    const char *package; /* may be NULL */
    /* These two choose the kind of stream. */
    bool boot_image_merge;
    const char *format; /* may be NULL */

    struct strings also_builds;
    int64_t newest_builds; /* of those; NOT_SET or 0 for all */
    struct strings also_packages;
    struct strings labels; /* KEY=VALUE */
    struct strings skip_labels;
    const char *since; /* may be NULL */
    bool admit_outliers;

    bool force_merge;
    int64_t min_new_methods_percent;
    int64_t min_new_classes_percent;
    int64_t min_devices; /* the gates may be NOT_SET */
    int64_t max_growth;
    int64_t max_shrinkage;

    struct arena arena;
};

#define MERGE_OPTION(member) .offset = offsetof(struct merge_options, member)

/* What a request has beside its kind's options, and what a configured job has in its place. */
extern const struct field request_option_fields[];
extern const struct field schedule_option_fields[];

/* The parts that the kinds' tables are made of. */
extern const struct field stream_option_fields[];  /* build, package */
extern const struct field pooling_option_fields[]; /* also_build, newest_builds */
extern const struct field device_option_fields[];  /* label, skip_label, since, admit_outliers */
extern const struct field format_option_fields[];  /* format */
extern const struct field change_option_fields[];  /* min_new_methods_percent_change */
extern const struct field gate_option_fields[];    /* min_devices, max_growth, max_shrinkage */

/* The table of a kind that has no options of its own. */
extern const struct field plain_option_fields[];

extern const struct field_type field_device_labels; /* struct strings, each KEY=VALUE */

#endif
