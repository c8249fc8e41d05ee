#include "api/merge_options.h"

#include "base/clock.h"

enum {
    MAX_GROWTH_PERCENT = 1000000,
    MAX_LABEL_OPTIONS = 1000
};

static bool read_device_labels(const struct field *field, const cJSON *value, struct arena *arena,
                               void *target, struct error *error)
{
    struct strings *labels = target;

    if (!field_texts.read(field, value, arena, target, error)) {
        return false;
    }
    if (labels->count > MAX_LABEL_OPTIONS) {
        return error_set(error, ERROR_INVALID, "at most %d are allowed", MAX_LABEL_OPTIONS);
    }
    size_t given = labels->count;
    labels->count = 0;
    for (size_t i = 0; i < given; i++) {
        const char *label = labels->at[i];
        const char *equals = strchr(label, '=');
        if (!equals || equals == label || !equals[1]) {
            return error_set(error, ERROR_INVALID, "\"%s\" is not KEY=VALUE", label);
        }
        /* Counting lists each label's devices, so a repeat would cost as much again. */
        if (!strings_contain(labels, label)) {
            labels->at[labels->count++] = label;
        }
    }
    return true;
}

static void write_device_labels(const struct field *field, const void *source, cJSON *object)
{
    field_texts.write(field, source, object);
}

/* It stays text, since "7d" is another moment in each run. */
static bool read_moment(const struct field *field, const cJSON *value, struct arena *arena,
                        void *target, struct error *error)
{
    int64_t moment;

    if (!field_text.read(field, value, arena, target, error)) {
        return false;
    }
    return moment_parse(value->valuestring, clock_now(), &moment, error);
}

static void write_moment(const struct field *field, const void *source, cJSON *object)
{
    field_text.write(field, source, object);
}

const struct field_type field_device_labels = {
    .read = read_device_labels, .write = write_device_labels, .is_list = true};
static const struct field_type field_moment = {.read = read_moment, .write = write_moment};

static const struct field force_option_fields[] = {
    {"force_merge", &field_bool, MERGE_OPTION(force_merge), .group = GROUP_PUBLISHING,
     .help = "publish however little has changed since the last result"},
    {0},
};

const struct field request_option_fields[] = {
    {"job", &field_label, MERGE_OPTION(job), .value_name = "NAME", .group = GROUP_STREAM,
     .help = "the job that the result belongs to; each has its own last result (default: manual)"},
    {"from_job", &field_label, MERGE_OPTION(from_job), .value_name = "NAME", .group = GROUP_START,
     .help = "start from this job's options, files and baseline; the options that you give "
             "replace its own"},
    {"from_result", &field_integer, MERGE_OPTION(from_result), .least = 1, .most = INT64_MAX,
     .initial = NOT_SET, .value_name = "ID", .group = GROUP_START,
     .help = "start from the options, files and baseline that made this result"},
    FIELDS_OF(force_option_fields),
    {"expect", &field_label, MERGE_OPTION(expect), .value_name = "CODE", .group = GROUP_PUBLISHING,
     .help = "warn of whatever has changed since what-if printed this code"},
    {0},
};

const struct field schedule_option_fields[] = {
    {"name", &field_label, MERGE_OPTION(job)},
    {"every", &field_duration, MERGE_OPTION(every)},
    FIELDS_OF(force_option_fields),
    {0},
};

const struct field stream_option_fields[] = {
    {"build", &field_label, MERGE_OPTION(build), .value_name = "B", .group = GROUP_STREAM,
     .help = "the build that the devices run"},
    {"package", &field_label, MERGE_OPTION(package), .value_name = "NAME", .group = GROUP_STREAM,
     .help = "the app, or a glob of apps, each of which then gets a folder; in a boot merge, use "
             "only this package's samples"},
    {0},
};

const struct field pooling_option_fields[] = {
    {"also_build", &field_texts, MERGE_OPTION(also_builds), .value_name = "GLOB",
     .group = GROUP_SAMPLES, .help = "count these builds' samples too, matched by name"},
    {"newest_builds", &field_integer, MERGE_OPTION(newest_builds), .least = 1, .most = INT32_MAX,
     .initial = NOT_SET, .value_name = "N", .group = GROUP_SAMPLES,
     .help = "of those builds, count only the N with the highest version names that have samples"},
    {0},
};

const struct field device_option_fields[] = {
    {"label", &field_device_labels, MERGE_OPTION(labels), .value_name = "KEY=VALUE",
     .group = GROUP_SAMPLES,
     .help = "use only devices with these labels; several values of one key are alternatives"},
    {"skip_label", &field_device_labels, MERGE_OPTION(skip_labels), .value_name = "KEY=VALUE",
     .group = GROUP_SAMPLES, .help = "leave out the devices that have any of these labels"},
    {"since", &field_moment, MERGE_OPTION(since), .value_name = "WHEN", .group = GROUP_SAMPLES,
     .help = "use only devices that have uploaded since then: 7d, 2026-01-31 or "
             "2026-01-31T02:00:00Z"},
    {"admit_outliers", &field_bool, MERGE_OPTION(admit_outliers), .group = GROUP_SAMPLES,
     .help = "count even the devices whose samples are far beyond all others'"},
    {0},
};

const struct field format_option_fields[] = {
    {"format", &field_text, MERGE_OPTION(format), .value_name = "V", .group = GROUP_STREAM,
     .help = "aprof for Mono profiles, simpleperf for a table of measured weights, or the binary "
             "ART profile's version, such as 012 (default: the ART version of most devices)"},
    {0},
};

const struct field change_option_fields[] = {
    {"min_new_methods_percent_change", &field_integer, MERGE_OPTION(min_new_methods_percent),
     .most = 100, .initial = 2, .value_name = "T", .group = GROUP_PUBLISHING,
     .help = "publish if this percentage of the methods has changed, and at least 100"},
    {0},
};

const struct field gate_option_fields[] = {
    {"min_devices", &field_integer, MERGE_OPTION(min_devices), .most = INT32_MAX,
     .initial = NOT_SET, .value_name = "N", .group = GROUP_PUBLISHING,
     .help = "hold a result that comes from fewer devices than this"},
    {"max_growth", &field_share, MERGE_OPTION(max_growth), .most = MAX_GROWTH_PERCENT,
     .initial = NOT_SET, .value_name = "P", .group = GROUP_PUBLISHING,
     .help = "hold a result that has grown by more than this percentage"},
    {"max_shrinkage", &field_share, MERGE_OPTION(max_shrinkage), .most = 100, .initial = NOT_SET,
     .value_name = "P", .group = GROUP_PUBLISHING,
     .help = "hold a result that has shrunk by more than this percentage"},
    {0},
};

const struct field plain_option_fields[] = {
    FIELDS_OF(stream_option_fields), FIELDS_OF(device_option_fields),
    FIELDS_OF(format_option_fields), FIELDS_OF(change_option_fields),
    FIELDS_OF(gate_option_fields),   {0},
};
