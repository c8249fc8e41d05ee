#include "checkout.h"

#include "files.h"
#include "walk.h"

#include <fnmatch.h>
#include <string.h>

enum {
    MAX_COPIES = 2,
};

/*
 * Some trees keep a file in both boot/ and config/, and build from both, so every copy that exists
 * is replaced. Where none does, the file is new in the first folder that exists.
 */
struct known_place {
    const char *pattern; /* of a file in the result; earlier rows win a place */
    const char *paths[MAX_COPIES];
    bool must_exist; /* a module uses a profile only if its Android.bp already names one */
};

#define FRAMEWORK_PROFILE                                                                          \
    "frameworks/base/boot/boot-image-profile.txt", "frameworks/base/config/boot-image-profile.txt"
#define FRAMEWORK_PRELOADED                                                                        \
    "frameworks/base/config/preloaded-classes", "frameworks/base/boot/preloaded-classes"

static const struct known_place known_places[] = {
    {"framework/boot-image-profile.txt", {FRAMEWORK_PROFILE}, false},
    {"framework/preloaded-classes", {FRAMEWORK_PRELOADED}, false},
    {"boot-image-profile.txt", {FRAMEWORK_PROFILE}, false},
    {"preloaded-classes", {FRAMEWORK_PRELOADED}, false},
    {"art/boot-image-profile.txt", {"art/build/boot/boot-image-profile.txt"}, false},
    {"art/preloaded-classes", {"art/build/boot/preloaded-classes"}, false},
    {"art-profile", {"frameworks/base/services/art-profile"}, false},
    {"*/art-profile", {"frameworks/base/services/art-profile"}, false},
    {"*service-art.art-profile", {"art/libartservice/service/art-profile"}, true},
    {"*service-appsearch.art-profile", {"packages/modules/AppSearch/service/art-profile"}, true},
    {"*service-connectivity.art-profile",
     {"packages/modules/Connectivity/service/art-profile"},
     true},
    {"*service-wifi.art-profile", {"packages/modules/Wifi/service/art-profile"}, true},
    {0},
};

static bool has_file(const struct placements *placements, const char *file)
{
    for (size_t i = 0; i < placements->count; i++) {
        if (same(placements->at[i].file, file)) {
            return true;
        }
    }
    return false;
}

static const char *owner_of(const struct placements *placements, const char *path)
{
    for (size_t i = 0; i < placements->count; i++) {
        if (placements->at[i].path && same(placements->at[i].path, path)) {
            return placements->at[i].file;
        }
    }
    return NULL;
}

static void claim(struct placements *placements, const char *file, const char *path)
{
    const char *owner = owner_of(placements, path);
    struct placement placement = {file, path, NULL};
    if (owner) {
        placement = (struct placement){file, NULL, format("%s goes to %s", owner, path)};
    }
    list_push(placements, placement);
}

static void assign_mapped(struct placements *placements, const char *tree, const char *result,
                          const char *map)
{
    const char *equals = strchr(map, '=');
    if (!equals || equals == map || !equals[1]) {
        fail_usage("--map takes FILE=PATH, not '%s'", map);
    }
    const char *file = copy(map, (size_t)(equals - map));
    const char *path = equals + 1;
    if (*path == '/' || strstr(format("/%s/", path), "/../")) {
        fail_usage("--map %s: the path must start at the top of the checkout, and stay in it", map);
    }
    if (is_folder(path_join(tree, path))) {
        fail_usage("--map %s: that is a folder; add the file's name", map);
    }
    if (owner_of(placements, path)) {
        fail_usage("--map %s: %s goes there already", map, owner_of(placements, path));
    }
    if (!is_file(path_join(result, file))) {
        fail("file", "--map %s: %s has no file %s", map, result, file);
    }
    if (!is_folder(path_join(tree, folder_of(path)))) {
        fail("file", "--map %s: %s has no folder %s", map, tree, folder_of(path));
    }
    claim(placements, file, path);
}

static void assign_known(struct placements *placements, const char *tree, const char *file,
                         const struct known_place *known)
{
    for (size_t i = 0; i < MAX_COPIES && known->paths[i]; i++) {
        if (is_file(path_join(tree, known->paths[i]))) {
            claim(placements, file, known->paths[i]);
        }
    }
    for (size_t i = 0; i < MAX_COPIES && known->paths[i] && !known->must_exist; i++) {
        if (!has_file(placements, file) && is_folder(path_join(tree, folder_of(known->paths[i])))) {
            claim(placements, file, known->paths[i]);
        }
    }
    if (!has_file(placements, file)) {
        const char *reason = format("the checkout has no %s", known->paths[0]);
        list_push(placements, (struct placement){file, NULL, reason});
    }
}

/* By their paths within the result. */
static struct strings text_files_of(const char *result)
{
    struct passed_over passed = {0};
    struct strings paths = walk(result, &passed);
    if (passed.empty) {
        complain("warning: passing over %s in %s", counted(passed.empty, "empty file"), result);
    }
    struct strings files = {0};
    size_t prefix = strlen(path_join(result, ""));
    for (size_t i = 0; i < paths.count; i++) {
        const char *name = base_name(paths.at[i]);
        if (same(name, "boot-image-profile.txt") || same(name, "preloaded-classes") ||
            ends_with(name, "art-profile")) {
            list_push(&files, paths.at[i] + prefix);
        }
    }
    return files;
}

struct placements checkout_assign(const char *tree, const char *result, const cJSON *maps)
{
    struct placements placements = {0};
    const cJSON *map = NULL;
    cJSON_ArrayForEach (map, maps) {
        assign_mapped(&placements, tree, result, map->valuestring);
    }
    struct strings files = text_files_of(result);
    for (const struct known_place *known = known_places; known->pattern; known++) {
        for (size_t i = 0; i < files.count; i++) {
            if (fnmatch(known->pattern, files.at[i], 0) == 0 &&
                !has_file(&placements, files.at[i])) {
                assign_known(&placements, tree, files.at[i], known);
            }
        }
    }
    for (size_t i = 0; i < files.count; i++) {
        if (!has_file(&placements, files.at[i])) {
            const char *reason = format("its place is unknown; use --map %s=PATH", files.at[i]);
            list_push(&placements, (struct placement){files.at[i], NULL, reason});
        }
    }
    return placements;
}
