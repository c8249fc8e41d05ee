#include "kinds/simpleperf/app_mappings.h"

#include "art/profile.h"
#include "kinds/art/count/app_code.h"

struct search {
    struct tx *tx;
    int64_t build;
    struct arena *arena;
};

/* NULL if the version that profiles are written for has none. */
static const char *own_mapping(struct dex_file_rows files)
{
    for (size_t i = 0; i < files.count; i++) {
        if (!files.at[i].is_update && *files.at[i].mapping) {
            return files.at[i].mapping;
        }
    }
    return NULL;
}

static bool find_mapping(const struct search *search, struct app_mapping *app, struct error *error)
{
    struct app_code code;
    bool has_any;

    /* Most packages have none on any build, and finding their code costs far more than this. */
    if (!store_package_has_mapping(search->tx, app->package, &has_any, error)) {
        return false;
    }
    if (!has_any) {
        return true;
    }
    if (!app_code_find(search->tx, search->build, app->package, search->arena, &code, error)) {
        return false;
    }
    app->digest = own_mapping(code.files);
    return true;
}

static bool list_packages(struct slot_rows slots, struct strings *packages, struct error *error)
{
    for (size_t i = 0; i < slots.count; i++) {
        const char *package = key_package(slots.at[i].key);
        if (package && *package && !vec_push(packages, package)) {
            return error_no_memory(error);
        }
    }
    strings_sort_unique(packages);
    return true;
}

bool app_mappings_find(struct tx *tx, int64_t build, int64_t stream, struct arena *arena,
                       struct app_mappings *mappings, struct error *error)
{
    struct search search = {.tx = tx, .build = build, .arena = arena};
    struct slot_rows slots;

    if (!store_list_slots(tx, stream, arena, &slots, error)) {
        return false;
    }
    *mappings = (struct app_mappings){.at = arena_array(arena, slots.count, sizeof *mappings->at)};
    if (!mappings->at) {
        return error_no_memory(error);
    }
    struct strings packages = {0};
    bool ok = list_packages(slots, &packages, error);
    for (size_t i = 0; ok && i < packages.count; i++) {
        struct app_mapping app = {.package = packages.at[i]};
        ok = find_mapping(&search, &app, error);
        if (app.digest) {
            mappings->at[mappings->count++] = app;
        }
    }
    vec_free(&packages);
    return ok;
}
