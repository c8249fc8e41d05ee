#include "merge/kept_result.h"

#include "base/budget.h"
#include "merge/result_snapshot.h"
#include "store/contents.h"

bool kept_result_read(struct kept_result *result, struct tx *tx, int64_t id, struct arena *arena,
                      cJSON **options, struct error *error)
{
    if (!store_get_result(tx, id, arena, &result->listed, error)) {
        return false;
    }
    if (!store_read_snapshot(tx, id, arena, &result->snapshot, error)) {
        return false;
    }
    return result_snapshot_read_setting(&result->snapshot, arena, options, &result->files, error);
}

bool kept_result_count(const struct kept_result *result, struct tx *tx, struct inputs *inputs,
                       struct merge_counts *counts, struct error *error)
{
    if (strcmp(inputs->kind->name, result->listed.key.kind) != 0) {
        return error_set(error, ERROR_INVALID, "format: the result is a %s one",
                         result->listed.key.kind);
    }
    if (!store_list_result_code(tx, result->listed.id, &inputs->arena, &inputs->code.files,
                                error)) {
        return false;
    }
    inputs->own_files = inputs->code.files.count;
    inputs->inherited = result->files;
    if (!inputs_settle(inputs, tx, error)) {
        return false;
    }
    if (!inputs_prepare(inputs, tx, error)) {
        return false;
    }
    budget_begin_exempt();
    bool ok = code_open(tx, &inputs->code, error);
    if (ok) {
        ok = result_snapshot_read_counts(&result->snapshot, inputs->own_files, counts, error);
    }
    budget_end_exempt();
    return ok;
}

/* A removed device's votes end with the results that have them, and must not reach a new one. */
static bool check_voters(struct tx *tx, const struct ids *voters, int64_t result,
                         struct arena *arena, struct error *error)
{
    struct id_rows devices;

    if (!store_list_device_ids(tx, arena, &devices, error)) {
        return false;
    }
    for (size_t i = 0; i < voters->count; i++) {
        if (!vec_find(&devices, &voters->at[i], ids_compare)) {
            return error_set(error, ERROR_INVALID,
                             "result %1$lld counts a device that has since been removed, so no new "
                             "result may have its votes; use the live samples, as with "
                             "--from-result %1$lld",
                             (long long)result);
        }
    }
    return true;
}

static bool warn_of_set_aside(struct merge *merge, struct tx *tx, struct error *error)
{
    struct override_rows overrides;
    size_t count = 0;

    if (!store_list_overrides(tx, &merge->arena, &overrides, error)) {
        return false;
    }
    for (size_t i = 0; i < overrides.count; i++) {
        const struct override_row *row = &overrides.at[i];
        count += row->set_aside && vec_find(&merge->counts.voters, &row->device, ids_compare);
    }
    if (count > 0) {
        merge_warn(merge,
                   "These votes include those of devices that have since been set aside (%zu).",
                   count);
    }
    return true;
}

static bool take_voters(struct merge *merge, struct tx *tx, const struct kept_result *result,
                        struct error *error)
{
    struct merge_counts *counts = &merge->counts;

    if (!result_snapshot_read_voters(&result->snapshot, &counts->voters, error)) {
        return false;
    }
    counts->devices_seen = counts->devices;
    if (!check_voters(tx, &counts->voters, result->listed.id, &merge->arena, error)) {
        return false;
    }
    return warn_of_set_aside(merge, tx, error);
}

/* What was wrong with the samples then is wrong with them still. */
static void take_faults(struct merge *merge, const struct listed_result *result)
{
    const cJSON *report = merge->kept_report;
    const char *gate = json_member_text(report, "gate");
    double left_out = json_number_value(json_member(report, "samples_left_out"));

    if (result->held && gate && strcmp(gate, "dropped_names") == 0) {
        merge->counts.why_pooling_failed = json_member_text(report, "reason");
    }
    if (left_out > 0) {
        merge_warn(merge,
                   "%.0f samples were left out of these votes. The report lists their checksums.",
                   left_out);
    }
}

static bool take_report(struct merge *merge, struct tx *tx, const struct listed_result *result,
                        struct error *error)
{
    struct buffer text = {0};
    bool ok = store_read_result_file(tx, result->id, REPORT_FILE, &text, error);

    if (ok) {
        ok = json_parse_trusted(buffer_span(&text), &merge->kept_report, error);
    }
    if (ok) {
        take_faults(merge, result);
    }
    buffer_fini(&text);
    return ok;
}

bool kept_result_feed(struct merge *merge, struct tx *tx, int64_t id, struct error *error)
{
    struct inputs *inputs = &merge->inputs;
    struct kept_result result;
    cJSON *options = NULL;
    bool ok = kept_result_read(&result, tx, id, &merge->arena, &options, error);

    cJSON_Delete(options); /* the request's have started from them */
    if (!ok) {
        return false;
    }
    if (!kept_result_count(&result, tx, inputs, &merge->counts, error)) {
        return false;
    }
    if (!take_voters(merge, tx, &result, error)) {
        return false;
    }
    if (!store_find_build(tx, inputs->key.build, &inputs->build, error)) {
        return false;
    }
    if (!inputs_read_job(inputs, tx, merge->min_package_devices, error)) {
        return false;
    }
    json_integer(merge->details, "votes_of_result", id);
    return take_report(merge, tx, &result.listed, error);
}
