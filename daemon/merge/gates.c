/*
 * The gates hold a suspect result until an admin releases or rejects it.
 *
 * Each file is measured against its baseline if one was given, and else against the job's nearest
 * earlier result that has the file. That may be another build's, or a new build would start
 * ungated.
 */
#include "merge/merge.h"

#include <stdio.h>

static double percent(int64_t part, int64_t whole)
{
    return 100.0 * (double)part / (double)whole;
}

bool gate_devices(struct merge *merge, struct error *error)
{
    int64_t least = merge->inputs.options->min_devices;
    int64_t devices = merge->counts.devices;
    bool is_empty = merge->outcome == OUTCOME_EMPTY;

    if (devices >= least) {
        return true;
    }
    json_text(merge->details, "gate", "min_devices");
    return merge_conclude(
        merge, OUTCOME_HELD, error, "Only %lld devices took part, and --min-devices is %lld.%s%s",
        (long long)devices, (long long)least, is_empty ? " " : "", is_empty ? merge->reason : "");
}

struct size_check {
    struct merge *merge;
    struct tx *tx;
    size_t compared; /* files that had something to be measured against */
};

const char *gates_name_earlier(struct merge *merge, const struct earlier_result *earlier)
{
    if (earlier->id == merge->inputs.last.id) {
        return "the job's last result";
    }
    return arena_printf(&merge->arena, "the job's result %lld, of build %s", (long long)earlier->id,
                        earlier->build);
}

/* `standard` names what had `before` items. It is NULL if memory ran out. */
static bool gate_size(struct size_check *check, const char *file, int64_t before, int64_t after,
                      const char *standard, struct error *error)
{
    struct merge *merge = check->merge;
    const struct merge_options *options = merge->inputs.options;
    bool grew = after > before;
    int64_t change = llabs(after - before);
    int64_t most = grew ? options->max_growth : options->max_shrinkage;

    if (!standard) {
        return error_no_memory(error);
    }
    check->compared++;
    cJSON *entry = json_object(merge_list(merge, "sizes"), NULL);
    json_text(entry, "file", file);
    json_integer(entry, "before", before);
    json_integer(entry, "after", after);
    json_text(entry, "compared_with", standard);

    bool passes = most == NOT_SET || change * SHARE_WHOLE <= most * before;
    if (passes || merge->outcome == OUTCOME_HELD) {
        return true;
    }
    char share[64] = "";
    if (before > 0) {
        snprintf(share, sizeof share, ", by %.2f%%", percent(change, before));
    }
    json_text(merge->details, "gate", grew ? "max_growth" : "max_shrinkage");
    json_text(merge->details, "gate_file", file);
    return merge_conclude(merge, OUTCOME_HELD, error,
                          "%s %s from %lld to %lld methods and classes%s, and --max-%s is %g. It "
                          "was compared with %s.",
                          file, grew ? "grew" : "shrank", (long long)before, (long long)after,
                          share, grew ? "growth" : "shrinkage", percent(most, SHARE_WHOLE),
                          standard);
}

static bool gate_file(struct size_check *check, const struct result_file *file, struct error *error)
{
    struct merge *merge = check->merge;
    int64_t items = file->methods + file->classes;
    struct earlier_result earlier;

    if (file->baseline) {
        const char *standard = arena_printf(&merge->arena, "the baseline %s", file->baseline);
        return gate_size(check, file->name, file->baseline_lines, items, standard, error);
    }
    if (!inputs_find_earlier(&merge->inputs, check->tx, file->name, REACH_ANY_BUILD, &earlier,
                             error)) {
        return false;
    }
    if (!earlier.id) {
        return true;
    }
    return gate_size(check, file->name, earlier.items, items, gates_name_earlier(merge, &earlier),
                     error);
}

static bool gate_files(struct size_check *check, struct error *error)
{
    const struct merge *merge = check->merge;

    for (size_t i = 0; i < merge->files.count; i++) {
        if (merge->files.at[i].selected && !gate_file(check, &merge->files.at[i], error)) {
            return false;
        }
    }
    if (check->compared > 0) {
        return true;
    }
    /* Without text files on both sides, the binary profile is all that there is to go by. */
    for (size_t i = 0; i < merge->files.count; i++) {
        if (merge->files.at[i].compare && !gate_file(check, &merge->files.at[i], error)) {
            return false;
        }
    }
    return true;
}

static bool has_baseline(const struct merge *merge)
{
    for (size_t i = 0; i < merge->files.count; i++) {
        if (merge->files.at[i].baseline) {
            return true;
        }
    }
    return false;
}

/* A file that is no longer written, as when a jar was not registered, has shrunk to nothing. */
static bool gate_lost_files(struct size_check *check, struct error *error)
{
    struct merge *merge = check->merge;
    struct earlier_result earlier;
    struct result_file_rows files;

    if (!inputs_find_earlier(&merge->inputs, check->tx, REPORT_FILE, REACH_ANY_BUILD, &earlier,
                             error)) {
        return false;
    }
    if (!store_list_result_files(check->tx, earlier.id, &merge->arena, &files, error)) {
        return false;
    }
    for (size_t i = 0; i < files.count; i++) {
        const struct result_file_row *file = &files.at[i];
        int64_t items = file->methods + file->classes;
        if (items <= 0 || merge_has_file(merge, file->name)) {
            continue;
        }
        if (!gate_size(check, file->name, items, 0, gates_name_earlier(merge, &earlier), error)) {
            return false;
        }
    }
    return true;
}

static bool check_sizes(struct tx *tx, void *merge, struct error *error)
{
    struct size_check check = {merge, tx, 0};

    if (!gate_files(&check, error)) {
        return false;
    }
    /* Whoever gives a baseline has said what to expect, in place of the earlier result. */
    return has_baseline(merge) || gate_lost_files(&check, error);
}

bool gate_sizes(struct merge *merge, struct error *error)
{
    if (!gates_watch_sizes(merge->inputs.options)) {
        return true;
    }
    return store_read(merge->store, check_sizes, merge, error);
}
