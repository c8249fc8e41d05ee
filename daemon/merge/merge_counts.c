#include "merge/merge_counts.h"

void merge_counts_fini(struct merge_counts *counts)
{
    for (size_t i = 0; i < counts->columns.count; i++) {
        buffer_fini(&counts->columns.at[i].tally);
    }
    vec_free(&counts->columns);
    vec_free(&counts->packages);
    vec_free(&counts->voters);
    vec_free(&counts->set_aside);
    arena_fini(&counts->arena);
    *counts = (struct merge_counts){0};
}

static int compare_columns(const void *left, const void *right)
{
    return key_compare(((const struct column *)left)->key, ((const struct column *)right)->key);
}

void merge_counts_finish(struct merge_counts *counts)
{
    size_t kept = 0;

    for (size_t i = 0; i < counts->columns.count; i++) {
        struct column column = counts->columns.at[i];
        if (column.samples > 0) {
            counts->columns.at[kept++] = column;
        } else {
            buffer_fini(&column.tally);
        }
    }
    counts->columns.count = kept;
    vec_sort(&counts->columns, compare_columns);
}

void merge_counts_withhold(struct merge_counts *counts, int64_t min_devices)
{
    for (size_t i = 0; i < counts->packages.count; i++) {
        struct package *package = &counts->packages.at[i];
        package->name = package_is_rare(package, min_devices) ? PACKAGE_WITHHELD : package->name;
    }
}

bool merge_counts_have(const struct merge_counts *counts, const char *package)
{
    for (size_t i = 0; i < counts->packages.count; i++) {
        if (counts->packages.at[i].devices > 0 &&
            strcmp(counts->packages.at[i].name, package) == 0) {
            return true;
        }
    }
    return false;
}

void merge_counts_list_set_aside(const struct merge_counts *counts, cJSON *list)
{
    for (size_t i = 0; i < counts->set_aside.count; i++) {
        const struct aside_row *device = &counts->set_aside.at[i];
        cJSON *entry = json_object(list, NULL);
        json_text(entry, "device", device->name);
        json_text(entry, "by", device->by_admin ? "admin" : "merge");
        json_text(entry, "reason", device->reason);
    }
}

const char *merge_counts_why_empty(const struct merge_counts *counts,
                                   const struct merge_options *options)
{
    if (counts->why_empty) {
        return counts->why_empty;
    }
    if (counts->set_aside.count > 0) {
        return "The only devices that could take part are set aside.";
    }
    if (options->skip_labels.count > 0) {
        return "No device with samples passes --label, --skip-label and --since.";
    }
    if (options->labels.count > 0 || options->since) {
        return "No device with samples passes --label and --since.";
    }
    return NULL;
}
