#include "checkout.h"

#include "files.h"
#include "json.h"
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

#define ART_PROFILE "art/build/boot/boot-image-profile.txt"
#define ART_PRELOADED "art/build/boot/preloaded-classes"

const char *const checkout_denylists[] = {
    "frameworks/base/config/preloaded-classes-denylist",
    "frameworks/base/config/preloaded-classes-blacklist", /* Android 11 */
    NULL,
};

static const struct known_place known_places[] = {
    {"framework/boot-image-profile.txt", {FRAMEWORK_PROFILE}, false},
    {"framework/preloaded-classes", {FRAMEWORK_PRELOADED}, false},
    {"boot-image-profile.txt", {FRAMEWORK_PROFILE}, false},
    {"preloaded-classes", {FRAMEWORK_PRELOADED}, false},
    {"art/boot-image-profile.txt", {ART_PROFILE}, false},
    {"art/preloaded-classes", {ART_PRELOADED}, false},
    {"framework/art.boot-image-profile.txt", {ART_PROFILE}, false},
    {"framework/art.preloaded-classes", {ART_PRELOADED}, false},
    {"art.boot-image-profile.txt", {ART_PROFILE}, false},
    {"art.preloaded-classes", {ART_PRELOADED}, false},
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

static void refuse(struct placements *placements, const char *file, const char *reason)
{
    list_push(placements, (struct placement){.file = file, .reason = reason});
}

static void claim(struct placements *placements, const char *file, const char *path)
{
    const char *owner = owner_of(placements, path);
    if (owner) {
        refuse(placements, file, format("%s goes to %s", owner, path));
    } else {
        list_push(placements, (struct placement){.file = file, .path = path});
    }
}

static bool leaves_the_tree(const char *path)
{
    return *path == '/' || strstr(format("/%s/", path), "/../");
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
    if (leaves_the_tree(path)) {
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
        refuse(placements, file, format("the checkout has no %s", known->paths[0]));
    }
}

/* That of the result which the file is in, beside it or above its named output; or NULL. */
static const cJSON *report_for(const char *result, const char *file, const char **name_in_it)
{
    const char *folder = folder_of(file);
    const char *beside = path_join(path_join(result, folder), "report.json");
    const char *above = path_join(path_join(result, folder_of(folder)), "report.json");

    if (is_file(beside)) {
        *name_in_it = base_name(file);
        return cJSON_Parse(file_read(beside).at);
    }
    *name_in_it = path_join(base_name(folder), base_name(file));
    return is_file(above) ? cJSON_Parse(file_read(above).at) : NULL;
}

/* The entry of the array whose `key` is `name`, or NULL. */
static const cJSON *find_entry(const cJSON *array, const char *key, const char *name)
{
    const cJSON *entry = NULL;
    cJSON_ArrayForEach (entry, array) {
        if (same(json_string(entry, key, ""), name)) {
            return entry;
        }
    }
    return NULL;
}

/* `fetch` deletes nothing, so a folder can hold files of several results. */
static bool is_left_over(const char *result, const char *file)
{
    const char *name;
    const cJSON *files = json_get(report_for(result, file, &name), "files");

    return files && !find_entry(files, "name", name);
}

/* In a platform's build, a module's APK bears its name. NULL unless the profile is of one such. */
static const char *module_of(const char *result, const char *file)
{
    const char *name;
    const cJSON *report = report_for(result, file, &name);
    const cJSON *profile = find_entry(json_get(report, "profiles"), "file", name);
    const char *module = NULL;
    const cJSON *entry = NULL;

    cJSON_ArrayForEach (entry, json_get(profile, "apks")) {
        const char *apk = cJSON_IsString(entry) ? base_name(entry->valuestring) : "";
        if (starts_with(apk, "split_")) {
            continue;
        }
        if (module || same(apk, "base.apk") || !ends_with(apk, ".apk")) {
            return NULL;
        }
        module = copy(apk, strlen(apk) - strlen(".apk"));
    }
    return module;
}

/* The build looks for MODULE.prof in the product's folder of profiles. */
static void assign_app(struct placements *placements, const struct checkout *checkout,
                       const char *file)
{
    const char *module = module_of(checkout->result, file);

    if (!checkout->profile_dir) {
        refuse(
            placements, file,
            "an app's profile needs --profile-dir, the product's PRODUCT_DEX_PREOPT_PROFILE_DIR");
    } else if (!module) {
        refuse(placements, file,
               format("its APKs' names do not tell its module; use --map %s=%s", file,
                      path_join(checkout->profile_dir, "MODULE.prof")));
    } else {
        claim(placements, file, path_join(checkout->profile_dir, format("%s.prof", module)));
    }
}

static void check_profile_dir(const struct checkout *checkout)
{
    const char *folder = checkout->profile_dir;

    if (folder && leaves_the_tree(folder)) {
        fail_usage("--profile-dir must start at the top of the checkout, and stay in it");
    }
    if (folder && !is_folder(path_join(checkout->tree, folder))) {
        fail("file", "--profile-dir: %s has no folder %s", checkout->tree, folder);
    }
}

static bool is_for_a_checkout(const char *name)
{
    return ends_with(name, "boot-image-profile.txt") || ends_with(name, "preloaded-classes") ||
           ends_with(name, "art-profile") || same(name, "primary.prof");
}

/* By their paths within the result. Those of an earlier result are refused instead. */
static struct strings files_of(const char *result, struct placements *placements)
{
    struct passed_over passed = {0};
    struct strings paths = walk(result, &passed);
    struct strings files = {0};
    size_t prefix = strlen(path_join(result, ""));
    bool has_apps = false;

    for (size_t i = 0; i < paths.count; i++) {
        const char *file = paths.at[i] + prefix;
        if (!is_for_a_checkout(base_name(file))) {
            continue;
        }
        has_apps |= same(base_name(file), "primary.prof");
        if (!is_left_over(result, file)) {
            list_push(&files, file);
        } else if (!has_file(placements, file)) {
            refuse(placements, file, "it is left from an earlier result");
        }
    }
    /* An app's empty text files would not be placed in any case. */
    if (passed.empty && !has_apps) {
        complain("warning: passing over %s in %s", counted(passed.empty, "empty file"), result);
    }
    return files;
}

static void note_demands(struct placement *placement, const char *tree, const struct strings *files)
{
    static const char half[] = "art/preloaded-classes";

    if (!placement->path || !starts_with(placement->path, "frameworks/base/")) {
        return;
    }
    if (ends_with(placement->path, "/preloaded-classes")) {
        placement->needs_framework = placement->needs_core = true;
        placement->arts_half = is_among(files, half) ? half : NULL;
    } else if (ends_with(placement->path, "/boot-image-profile.txt")) {
        placement->needs_framework = true;
        placement->needs_core = !is_folder(path_join(tree, folder_of(ART_PROFILE)));
    }
}

struct placements checkout_assign(const struct checkout *checkout)
{
    struct placements placements = {0};
    const cJSON *map = NULL;

    check_profile_dir(checkout);
    cJSON_ArrayForEach (map, checkout->maps) {
        assign_mapped(&placements, checkout->tree, checkout->result, map->valuestring);
    }
    struct strings files = files_of(checkout->result, &placements);
    for (const struct known_place *known = known_places; known->pattern; known++) {
        for (size_t i = 0; i < files.count; i++) {
            if (fnmatch(known->pattern, files.at[i], 0) == 0 &&
                !has_file(&placements, files.at[i])) {
                assign_known(&placements, checkout->tree, files.at[i], known);
            }
        }
    }
    for (size_t i = 0; i < placements.count; i++) {
        note_demands(&placements.at[i], checkout->tree, &files);
    }
    for (size_t i = 0; i < files.count; i++) {
        const char *file = files.at[i];
        if (has_file(&placements, file)) {
            continue;
        }
        if (same(base_name(file), "primary.prof")) {
            assign_app(&placements, checkout, file);
        } else {
            refuse(&placements, file, format("its place is unknown; use --map %s=PATH", file));
        }
    }
    return placements;
}
