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
