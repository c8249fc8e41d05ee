#include "merge/other_streams.h"

#include "merge/recipe.h"

static bool holds_package(const struct stream_row *stream, const struct stream_kind *kind,
                          const char *package)
{
    return kind->spans_packages || strcmp(stream->package, package) == 0;
}

/* NULL if memory runs out. */
static const char *add_sentence(struct arena *arena, const char *advice,
                                const struct recipe *recipe, bool is_other_kind, bool needs_package)
{
    return arena_printf(arena, "%s For the build's %s samples, %s%s%s.", advice, recipe->kind->name,
                        is_other_kind ? recipe->advice : "",
                        is_other_kind && needs_package ? ", and " : "",
                        needs_package ? "name the app with --package" : "");
}

bool advise_on_other_streams(struct tx *tx, const struct job_key *key, int64_t min_package_devices,
                             struct arena *arena, const char **advice, struct error *error)
{
    const struct recipe *last = NULL;
    struct stream_rows streams;
    int64_t build;

    *advice = "";
    if (!store_find_build(tx, key->build, &build, error) ||
        !store_list_streams(tx, build, arena, &streams, error)) {
        return false;
    }
    /* They come by kind, and within a kind the one without a package is first. */
    for (size_t i = 0; i < streams.count; i++) {
        const struct stream_row *stream = &streams.at[i];
        const struct recipe *recipe = recipe_of_kind(stream->kind);
        bool is_rare = *stream->package && stream->devices < min_package_devices;
        if (!recipe || recipe == last || is_rare) {
            continue;
        }
        bool is_other_kind = strcmp(stream->kind, key->kind) != 0;
        bool fits = holds_package(stream, recipe->kind, key->package);
        if (fits && !is_other_kind) {
            *advice = "";
            return true;
        }
        if (fits || !*key->package) {
            last = recipe;
            *advice = add_sentence(arena, *advice, recipe, is_other_kind, !fits);
        }
        if (!*advice) {
            return error_no_memory(error);
        }
    }
    return true;
}
