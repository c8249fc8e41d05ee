#include "merge/merge_counts.h"

#include "kinds/art/count/sample.h"

void census_fini(struct census *census)
{
    for (size_t i = 0; i < census->columns.count; i++) {
        buffer_fini(&census->columns.at[i].tally);
    }
    vec_free(&census->columns);
    vec_free(&census->packages);
    vec_free(&census->strays);
    vec_free(&census->voters);
    arena_fini(&census->arena);
    *census = (struct census){0};
}

static int compare_columns(const void *left, const void *right)
{
    return key_compare(((const struct column *)left)->key, ((const struct column *)right)->key);
}

void census_finish(struct census *census)
{
    size_t kept = 0;

    for (size_t i = 0; i < census->columns.count; i++) {
        struct column column = census->columns.at[i];
        if (column.samples > 0) {
            census->columns.at[kept++] = column;
        } else {
            buffer_fini(&column.tally);
        }
    }
    census->columns.count = kept;
    vec_sort(&census->columns, compare_columns);
}

static bool load_union(void *tallies, size_t group, struct items *items, struct error *error)
{
    return sample_decode(((const struct span *)tallies)[group], items, error);
}

bool census_union(const struct census *census, const bool *kept, int version,
                  struct profile *profile, struct error *error)
{
    *profile = (struct profile){.version = version, .load = load_union};
    struct span *tallies = arena_array(&profile->arena, census->columns.count, sizeof *tallies);
    bool ok = tallies != NULL;

    profile->source = tallies;
    for (size_t i = 0; ok && i < census->columns.count; i++) {
        const struct column *column = &census->columns.at[i];
        if (!kept || kept[column->package]) {
            tallies[profile->groups.count] = buffer_span(&column->tally);
            ok = vec_push(&profile->groups, (struct group){column->key, column->dex});
        }
    }
    return ok || error_no_memory(error);
}
