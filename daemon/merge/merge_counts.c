#include "merge/merge_counts.h"

#include "kinds/art/count/sample.h"

void merge_counts_fini(struct merge_counts *counts)
{
    for (size_t i = 0; i < counts->columns.count; i++) {
        buffer_fini(&counts->columns.at[i].tally);
    }
    vec_free(&counts->columns);
    vec_free(&counts->packages);
    vec_free(&counts->unmatched);
    vec_free(&counts->voters);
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

static bool load_union(void *tallies, size_t group, struct items *items, struct error *error)
{
    return sample_decode(((const struct span *)tallies)[group], items, error);
}

bool merge_counts_union(const struct merge_counts *counts, const bool *kept, int version,
                        struct profile *profile, struct error *error)
{
    *profile = (struct profile){.version = version, .load = load_union};
    struct span *tallies = arena_array(&profile->arena, counts->columns.count, sizeof *tallies);
    bool ok = tallies != NULL;

    profile->source = tallies;
    for (size_t i = 0; ok && i < counts->columns.count; i++) {
        const struct column *column = &counts->columns.at[i];
        if (!kept || kept[column->package]) {
            tallies[profile->groups.count] = buffer_span(&column->tally);
            ok = vec_push(&profile->groups, (struct group){column->key, column->dex});
        }
    }
    return ok || error_no_memory(error);
}
