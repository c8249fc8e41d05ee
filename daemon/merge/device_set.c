#include "merge/device_set.h"

#include <assert.h>

#include "base/clock.h"
#include "merge/merge.h"

/* The devices that have one label. */
struct label_holders {
    const char *name; /* first, for strings_compare() */
    struct id_rows devices;
};

struct member_filter {
    struct device_set *voters;
    VEC(struct label_holders) labels; /* by name */
    struct ids skipped;               /* sorted */
    struct id_rows subset;
    struct id_rows empty_members; /* of the current source */
    int64_t since;
    uint32_t source;
    struct arena arena;
};

static int compare_voters(const void *left, const void *right)
{
    const struct voter *a = left;
    const struct voter *b = right;
    return a->device != b->device ? COMPARE(a->device, b->device) : COMPARE(a->source, b->source);
}

/* Takes KEY=VALUE apart. The name is a copy in the arena. */
static bool split_label(const char *text, struct arena *arena, struct label *label,
                        struct error *error)
{
    size_t name_size = strcspn(text, "=");

    assert(text[name_size] == '=');
    *label = (struct label){arena_copy(arena, text, name_size), text + name_size + 1};
    return label->name ? true : error_no_memory(error);
}

static bool find_holders(struct member_filter *filter, struct tx *tx, const char *text,
                         struct label_holders *holders, struct error *error)
{
    struct label label;

    if (!split_label(text, &filter->arena, &label, error)) {
        return false;
    }
    holders->name = label.name;
    return store_list_labelled_devices(tx, label, &filter->arena, &holders->devices, error);
}

static bool read_label(struct member_filter *filter, struct tx *tx, const char *text,
                       struct error *error)
{
    struct label_holders holders;

    if (!find_holders(filter, tx, text, &holders, error)) {
        return false;
    }
    if (holders.devices.count == 0) {
        return error_set(error, ERROR_NOT_FOUND, "no device has the label %s", text);
    }
    if (!vec_push(&filter->labels, holders)) {
        return error_no_memory(error);
    }
    return true;
}

static bool read_skip_label(struct member_filter *filter, struct tx *tx, const char *text,
                            struct error *error)
{
    struct label_holders holders;

    if (!find_holders(filter, tx, text, &holders, error)) {
        return false;
    }
    for (size_t i = 0; i < holders.devices.count; i++) {
        if (!vec_push(&filter->skipped, holders.devices.at[i])) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool report_skips(struct span text, const char *label, bool *skips, struct error *error)
{
    const cJSON *skipped = NULL;
    cJSON *report;

    if (!json_parse_trusted(text, &report, error)) {
        return false;
    }
    const cJSON *options = cJSON_GetObjectItemCaseSensitive(report, "options");
    cJSON_ArrayForEach (skipped, cJSON_GetObjectItemCaseSensitive(options, "skip_label")) {
        *skips |= cJSON_IsString(skipped) && strcmp(skipped->valuestring, label) == 0;
    }
    cJSON_Delete(report);
    return true;
}

static bool job_has_skipped(struct tx *tx, const char *job, const char *label, bool *has_skipped,
                            struct error *error)
{
    struct buffer report = {0};
    int64_t result = 0;

    *has_skipped = false;
    if (job && !store_find_newest_result(tx, job, &result, error)) {
        return false;
    }
    if (!result) {
        return true;
    }
    bool ok = store_read_result_file(tx, result, REPORT_FILE, &report, error);
    if (ok) {
        ok = report_skips(buffer_span(&report), label, has_skipped, error);
    }
    buffer_fini(&report);
    return ok;
}

bool check_skip_labels(struct tx *tx, const struct strings *labels, const char *job,
                       struct arena *arena, struct strings *bygone, struct error *error)
{
    for (size_t i = 0; i < labels->count; i++) {
        const char *text = labels->at[i];
        struct label label;
        bool is_known;
        if (!split_label(text, arena, &label, error)) {
            return false;
        }
        if (!store_label_is_in_use(tx, label, &is_known, error)) {
            return false;
        }
        if (is_known) {
            continue;
        }
        if (!job_has_skipped(tx, job, text, &is_known, error)) {
            return false;
        }
        if (!is_known) {
            return error_set(error, ERROR_NOT_FOUND, "--skip-label: no device has the label %s",
                             text);
        }
        if (!arena_push(arena, bygone, text)) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* The device needs each name, with any of its values. */
static bool has_labels(const struct member_filter *filter, int64_t device)
{
    for (size_t i = 0; i < filter->labels.count;) {
        const char *name = filter->labels.at[i].name;
        bool found = false;
        for (; i < filter->labels.count && strcmp(filter->labels.at[i].name, name) == 0; i++) {
            found = found || vec_find(&filter->labels.at[i].devices, &device, ids_compare);
        }
        if (!found) {
            return false;
        }
    }
    return true;
}

static bool passes(const struct member_filter *filter, const struct member_row *member)
{
    if (member->last_upload < filter->since) {
        return false;
    }
    if (filter->subset.at && !vec_find(&filter->subset, &member->device, ids_compare)) {
        return false;
    }
    if (vec_find(&filter->skipped, &member->device, ids_compare)) {
        return false;
    }
    return has_labels(filter, member->device);
}

static bool admit(void *context, const struct member_row *member, struct error *error)
{
    struct member_filter *filter = context;
    struct device_set *voters = filter->voters;
    const struct override_row *override =
        vec_find(&voters->overrides, &member->device, ids_compare);
    struct voter voter = {.device = member->device,
                          .member = member->id,
                          .source = filter->source,
                          .version = (int)member->version,
                          .is_chosen = passes(filter, member),
                          .is_alone = true};

    /* It adds nothing to the tallies, so they still answer without it. */
    if (vec_find(&filter->empty_members, &member->id, ids_compare)) {
        return true;
    }
    bool is_aside = override && override->set_aside;
    bool ok = is_aside ? vec_push(&voters->aside, voter) : vec_push(voters, voter);
    return ok ? true : error_no_memory(error);
}

static bool admit_members(struct member_filter *filter, struct tx *tx, const struct inputs *inputs,
                          struct error *error)
{
    int64_t stream = inputs->sources.at[filter->source].stream.id;
    int64_t empty_bytes = inputs->kind->empty_sample_bytes;

    if (empty_bytes > 0 && !store_list_small_members(tx, stream, empty_bytes, &filter->arena,
                                                     &filter->empty_members, error)) {
        return false;
    }
    return store_each_member(tx, stream, admit, filter, error);
}

static bool filter_members(struct member_filter *filter, struct tx *tx, const struct inputs *inputs,
                           int64_t now, struct error *error)
{
    const struct merge_options *options = inputs->options;

    if (options->since && !moment_parse(options->since, now, &filter->since, error)) {
        return false;
    }
    for (size_t i = 0; i < options->labels.count; i++) {
        if (!read_label(filter, tx, options->labels.at[i], error)) {
            return false;
        }
    }
    vec_sort(&filter->labels, strings_compare);
    for (size_t i = 0; i < options->skip_labels.count; i++) {
        if (!read_skip_label(filter, tx, options->skip_labels.at[i], error)) {
            return false;
        }
    }
    vec_sort(&filter->skipped, ids_compare);
    if (!store_list_overrides(tx, &filter->voters->arena, &filter->voters->overrides, error)) {
        return false;
    }
    for (; filter->source < inputs->sources.count; filter->source++) {
        if (!admit_members(filter, tx, inputs, error)) {
            return false;
        }
    }
    vec_sort(filter->voters, compare_voters);
    return true;
}

bool device_set_read(struct device_set *devices, struct tx *tx, const struct inputs *inputs,
                     int64_t now, struct error *error)
{
    struct member_filter filter = {.voters = devices, .subset = inputs->subset, .since = INT64_MIN};
    bool ok = filter_members(&filter, tx, inputs, now, error);

    vec_free(&filter.labels);
    vec_free(&filter.skipped);
    arena_fini(&filter.arena);
    return ok;
}

void device_set_fini(struct device_set *devices)
{
    vec_free(devices);
    vec_free(&devices->aside);
    arena_fini(&devices->arena);
}

/* The first reason that was found for the device, or NULL. There are few outliers. */
static const char *reason_against(const struct aside_rows *outliers, int64_t device)
{
    for (size_t i = 0; i < outliers->count; i++) {
        if (outliers->at[i].device == device) {
            return outliers->at[i].reason;
        }
    }
    return NULL;
}

size_t device_set_count_chosen(const struct device_set *devices)
{
    size_t chosen = 0;

    for (size_t i = 0; i < devices->count; i++) {
        chosen += devices->at[i].is_chosen;
    }
    return chosen;
}

/* False if memory runs out. */
static bool keep_voters(struct device_set *devices, const struct aside_rows *outliers)
{
    size_t chosen = device_set_count_chosen(devices);
    /* Subtracting a member costs about as much as counting one. */
    bool subtracts_unchosen = devices->count - chosen < chosen;
    size_t kept = 0;

    for (size_t i = 0; i < devices->count; i++) {
        struct voter voter = devices->at[i];
        bool is_admitted = vec_find(&devices->overrides, &voter.device, ids_compare);
        bool is_outlier = !is_admitted && reason_against(outliers, voter.device);
        if (voter.is_chosen && !is_outlier) {
            devices->at[kept++] = voter;
        } else if (!is_outlier && !subtracts_unchosen) {
            devices->filtered = true;
        } else if (!vec_push(&devices->aside, voter)) {
            return false;
        }
    }
    devices->count = kept;
    return true;
}

static void mark_overlaps(struct device_set *voters)
{
    for (size_t i = 1; i < voters->count; i++) {
        if (voters->at[i].device == voters->at[i - 1].device) {
            voters->at[i].is_alone = voters->at[i - 1].is_alone = false;
            voters->overlaps = true;
        }
    }
}

static bool describe_aside(const struct device_set *devices, struct tx *tx,
                           const struct aside_rows *outliers, struct aside_row *row,
                           struct arena *arena, struct error *error)
{
    const struct override_row *override = vec_find(&devices->overrides, &row->device, ids_compare);

    if (!override) {
        row->reason = reason_against(outliers, row->device);
        return store_name_device(tx, row->device, arena, &row->name, error);
    }
    row->by_admin = true;
    row->name = arena_text(arena, override->name);
    row->reason = arena_text(arena, override->reason);
    return row->name && row->reason ? true : error_no_memory(error);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct aside_row *)left)->name, ((const struct aside_row *)right)->name);
}

bool device_set_narrow(struct device_set *devices, struct tx *tx, const struct aside_rows *outliers,
                       struct aside_rows *listed, struct arena *arena, struct error *error)
{
    if (!keep_voters(devices, outliers)) {
        return error_no_memory(error);
    }
    mark_overlaps(devices);
    vec_sort(&devices->aside, compare_voters);
    for (size_t i = 0; i < devices->aside.count; i++) {
        const struct voter *voter = &devices->aside.at[i];
        struct aside_row row = {.device = voter->device};
        bool is_listed = listed->count > 0 && vec_last(listed)->device == voter->device;
        if (is_listed || !voter->is_chosen) {
            continue;
        }
        if (!describe_aside(devices, tx, outliers, &row, arena, error)) {
            return false;
        }
        if (!vec_push(listed, row)) {
            return error_no_memory(error);
        }
    }
    vec_sort(listed, compare_names);
    return true;
}

bool device_set_each_roster(const struct device_set *devices, struct tx *tx, bool with_sizes,
                            roster_visitor *visit, void *context, struct error *error)
{
    struct ids members = {0};

    if (!vec_reserve(&members, devices->count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < devices->count; i++) {
        members.at[i] = devices->at[i].member;
    }
    bool ok = store_each_roster(tx, members.at, devices->count, with_sizes, visit, context, error);
    vec_free(&members);
    return ok;
}
