/*
 * Decides a merge's outcome. The change test skips a result that is too much like the last, as
 * profman does. What it would publish must still pass the gates, which are in gates.c.
 */
#include "merge/merge.h"

/* As in profman. */
enum {
    MIN_CHANGED_METHODS = 100,
    MIN_CHANGED_CLASSES = 50
};

static bool conclude_empty(struct tx *tx, void *context, struct error *error)
{
    struct merge *merge = context;
    const char *why = merge_counts_why_empty(&merge->counts, merge->inputs.options);
    const char *advice = "";

    if (merge->inputs.sources.count == 1 &&
        !advise_on_other_streams(tx, &merge->inputs.key, merge->min_package_devices, &merge->arena,
                                 &advice, error)) {
        return false;
    }
    merge->is_misdirected = *advice != '\0';
    return merge_conclude(merge, OUTCOME_EMPTY, error, "%s%s",
                          why ? why : "There are no samples to merge.", advice);
}

bool decide_on_counts(struct merge *merge, struct error *error)
{
    const struct merge_options *options = merge->inputs.options;
    const struct stream_kind *kind = merge->inputs.kind;
    const struct merge_counts *counts = &merge->counts;

    if (kind->check_counts && !kind->check_counts(merge, error)) {
        return false;
    }
    if (merge->reason) {
        return true;
    }
    if (counts->columns.count == 0) {
        return store_read(merge->store, conclude_empty, merge, error);
    }
    if (options->package && counts->devices < merge->min_package_devices) {
        json_text(merge->details, "gate", "min_package_devices");
        return merge_conclude(merge, OUTCOME_HELD, error,
                              "The package has %lld devices, and no result may name one with "
                              "fewer than %lld.",
                              (long long)counts->devices, (long long)merge->min_package_devices);
    }
    return true;
}

struct last_file {
    int64_t result;
    const char *name;
    struct buffer content;
};

static bool read_last_file(struct tx *tx, void *context, struct error *error)
{
    struct last_file *file = context;
    return store_read_result_file(tx, file->result, file->name, &file->content, error);
}

static bool compare_with_last(struct merge *merge, const struct result_file *file,
                              struct difference *difference, struct error *error)
{
    const struct result_file_row *row = inputs_last_file(&merge->inputs, file->name);
    struct last_file last = {.result = merge->inputs.last.id, .name = file->name};

    if (row && strcmp(row->sha256, file->digest.hex) == 0) {
        *difference = (struct difference){{.before = row->methods}, {.before = row->classes}};
        return true;
    }
    if (!row) {
        *difference = (struct difference){{.added = file->methods}, {.added = file->classes}};
        return true;
    }
    bool ok = store_read(merge->store, read_last_file, &last, error);
    if (ok) {
        ok = file->compare(buffer_span(&last.content), buffer_span(&file->content), difference,
                           error);
    }
    buffer_fini(&last.content);
    return ok;
}

static bool is_enough(struct change change, int64_t least, int64_t least_percent, cJSON *entry)
{
    int64_t needed = MAX(least, change.before * least_percent / 100);

    json_integer(entry, "added", change.added);
    json_integer(entry, "removed", change.removed);
    json_integer(entry, "needed", needed);
    return change.added + change.removed >= needed;
}

/* The files come largest first, so the cheaper comparisons are tried by going backwards. */
static bool find_change(struct merge *merge, const char **changed, struct error *error)
{
    const struct merge_options *options = merge->inputs.options;

    for (size_t i = merge->files.count; !*changed && i-- > 0;) {
        const struct result_file *file = &merge->files.at[i];
        struct difference difference;
        if (!file->compare) {
            continue;
        }
        if (!compare_with_last(merge, file, &difference, error)) {
            return false;
        }
        cJSON *entry = json_object(merge_list(merge, "changes"), NULL);
        json_text(entry, "file", file->name);
        bool methods = is_enough(difference.methods, MIN_CHANGED_METHODS,
                                 options->min_new_methods_percent, json_object(entry, "methods"));
        bool classes = is_enough(difference.classes, MIN_CHANGED_CLASSES,
                                 options->min_new_classes_percent, json_object(entry, "classes"));
        *changed = methods || classes ? file->name : NULL;
    }
    return true;
}

static bool apply_change_test(struct merge *merge, struct error *error)
{
    const struct inputs *inputs = &merge->inputs;
    const char *changed = NULL;

    if (inputs->options->force_merge) {
        return merge_conclude(merge, OUTCOME_PUBLISHED, error, "The merge was forced.");
    }
    if (inputs->last.id && strcmp(inputs->last.fingerprint, inputs->fingerprint.hex) != 0) {
        return merge_conclude(merge, OUTCOME_PUBLISHED, error,
                              "The options or the registered files changed.");
    }
    if (!find_change(merge, &changed, error)) {
        return false;
    }
    if (!changed) {
        return merge_conclude(
            merge, OUTCOME_SMALL_DELTA, error,
            "Too few methods and classes changed; --force-merge publishes anyway.");
    }
    if (!inputs->last.id) {
        return merge_conclude(merge, OUTCOME_PUBLISHED, error, "This is the job's first result.");
    }
    return merge_conclude(merge, OUTCOME_PUBLISHED, error, "%s changed enough.", changed);
}

bool decide_on_files(struct merge *merge, struct error *error)
{
    if (!merge->reason && !apply_change_test(merge, error)) {
        return false;
    }
    if (merge->outcome != OUTCOME_PUBLISHED && merge->outcome != OUTCOME_EMPTY) {
        return true;
    }
    if (merge->counts.why_pooling_failed) {
        json_text(merge->details, "gate", "dropped_names");
        return merge_conclude(merge, OUTCOME_HELD, error, "%s", merge->counts.why_pooling_failed);
    }
    if (!gate_devices(merge, error)) {
        return false;
    }
    if (merge->outcome != OUTCOME_PUBLISHED) {
        return true;
    }
    if (merge->objection.gate) {
        json_text(merge->details, "gate", merge->objection.gate);
        json_text(merge->details, "gate_file", merge->objection.file);
        return merge_conclude(merge, OUTCOME_HELD, error, "%s", merge->objection.reason);
    }
    return gate_sizes(merge, error);
}
