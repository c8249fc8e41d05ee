#include "merge/pooled_builds.h"

#include <assert.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/pattern.h"
#include "base/utf8.h"
#include "merge/device_set.h"

/*
 * What dates an Android fingerprint, BRAND/PRODUCT/DEVICE:RELEASE/ID/INCREMENTAL:TYPE/TAGS. The
 * letters of an ID are no guide: Android 14 went from UQ1A.240205.004 to AP1A.240305.019.
 */
struct build_age {
    char release[LABEL_MAX_BYTES + 1];
    char date[sizeof "YYMMDD"];
    char incremental[LABEL_MAX_BYTES + 1];
};

/* Every part is empty for any other name. */
static struct build_age age_of(const char *name)
{
    struct build_age age = {0};
    char id[LABEL_MAX_BYTES + 1];

    static_assert(LABEL_MAX_BYTES == 255, "the widths below");
    if (sscanf(name, "%*[^/]/%*[^/]/%*[^:]:%255[^/]/%255[^/]/%255[^:]", age.release, id,
               age.incremental) != 3) {
        return (struct build_age){0};
    }
    (void)sscanf(id, "%*[^.].%6[0-9]", age.date); /* a maker's own ID may have none */
    return age;
}

int build_names_compare(const char *left, const char *right)
{
    struct build_age a = age_of(left);
    struct build_age b = age_of(right);
    int order = strverscmp(a.release, b.release);

    order = order ? order : strverscmp(a.date, b.date);
    order = order ? order : strverscmp(a.incremental, b.incremental);
    return order ? order : strverscmp(left, right);
}

static int compare_newest_first(const void *left, const void *right)
{
    const struct build_row *a = left;
    const struct build_row *b = right;

    return build_names_compare(b->name, a->name);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct build_row *)left)->name, ((const struct build_row *)right)->name);
}

static bool has_members(const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->sources.count; i++) {
        if (inputs->sources.at[i].stream.devices > 0) {
            return true;
        }
    }
    return false;
}

/* Reads the build as if it were the merge's only one. The inputs and the set start empty. */
static bool try_build(struct inputs *trial, struct device_set *devices, struct tx *tx,
                      const struct build_row *build, struct error *error)
{
    const char *package = trial->options->package;
    bool has_package = true;

    trial->build = build->id;
    if (!inputs_add_build(trial, tx, build->id, build->name, error)) {
        return false;
    }
    if (!has_members(trial)) {
        return true;
    }
    if (package && trial->kind->spans_packages &&
        !store_find_package(tx, build->id, package, NULL, &has_package, error)) {
        return false;
    }
    return has_package ? device_set_read(devices, tx, trial, clock_now(), error) : true;
}

/* A build that only CI knows, or that only the skipped lab runs, must not take a place. */
static bool has_voters(struct tx *tx, struct merge_options *options, const struct build_row *build,
                       bool *found, struct error *error)
{
    struct inputs trial = inputs_for(options);
    struct device_set devices = {0};
    bool ok = try_build(&trial, &devices, tx, build, error);

    *found = device_set_count_chosen(&devices) > 0;
    device_set_fini(&devices);
    inputs_fini(&trial);
    return ok;
}

static bool keep_newest(struct tx *tx, struct merge_options *options, struct pooled_builds *pooled,
                        struct error *error)
{
    struct build_rows *rows = &pooled->rows;
    size_t kept = 0;

    vec_sort(rows, compare_newest_first);
    for (size_t i = 0; i < rows->count && !pooled->oldest; i++) {
        bool found;
        if (!has_voters(tx, options, &rows->at[i], &found, error)) {
            return false;
        }
        if (found) {
            rows->at[kept++] = rows->at[i];
        }
        if ((int64_t)kept == options->newest_builds) {
            pooled->oldest = rows->at[i].name;
        }
    }
    rows->count = kept;
    /* The merge is then the same as one that names these builds. */
    vec_sort(rows, compare_names);
    return true;
}

bool pooled_builds_list(struct tx *tx, struct merge_options *options, struct arena *arena,
                        struct pooled_builds *pooled, struct error *error)
{
    struct build_rows *rows = &pooled->rows;
    size_t kept = 0;

    *pooled = (struct pooled_builds){0};
    if (options->also_builds.count == 0) {
        return true;
    }
    if (!store_list_builds(tx, arena, rows, error)) {
        return false;
    }
    for (size_t i = 0; i < rows->count; i++) {
        const char *name = rows->at[i].name;
        if (strcmp(name, options->build) != 0 && patterns_match(&options->also_builds, name)) {
            rows->at[kept++] = rows->at[i];
        }
    }
    rows->count = kept;
    return options->newest_builds > 0 ? keep_newest(tx, options, pooled, error) : true;
}

bool pooled_builds_reach(const struct pooled_builds *pooled, const struct merge_options *options,
                         const char *build)
{
    if (pooled->oldest && build_names_compare(build, pooled->oldest) < 0) {
        return false;
    }
    return patterns_match(&options->also_builds, build);
}
