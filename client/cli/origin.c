/*
 * A device keeps its profiles in
 *
 *   /data/misc/profiles/cur/USER/PACKAGE/{primary,SPLIT.split}.prof
 *   /data/misc/profiles/ref/PACKAGE/...
 *
 * and adb pull copies that from any level into a folder, which people name after the device.
 */
#include "origin.h"

#include "files.h"

#include <ctype.h>

/* From the root down, without "." and "..". Links are not followed, since their names matter. */
static struct strings names_in(const char *path)
{
    struct strings names = split(path, "/");
    size_t kept = 0;
    for (size_t i = 0; i < names.count; i++) {
        if (same(names.at[i], "..")) {
            kept -= kept > 0;
        } else if (!same(names.at[i], ".")) {
            names.at[kept++] = names.at[i];
        }
    }
    names.count = kept;
    return names;
}

/* 0 is the file, 1 its folder, and so on; "" above the root. */
static const char *above(const struct strings *names, size_t levels)
{
    return levels < names->count ? names->at[names->count - 1 - levels] : "";
}

static void cut_extension(char *name)
{
    char *dot = strrchr(name, '.');
    if (dot && dot != name) {
        *dot = '\0';
    }
}

static const char *without_extension(const char *name)
{
    char *stem = copy(name, strlen(name));
    if (ends_with(stem, ".gz") || ends_with(stem, ".zst")) {
        cut_extension(stem);
    }
    cut_extension(stem);
    return stem;
}

/* Such a name is the same on every device, so it names none. */
static bool is_named_by_android(const char *stem)
{
    return same(stem, "primary") || ends_with(stem, ".split");
}

static bool is_package_name(const char *name)
{
    for (const char *at = name; *at; at++) {
        bool starts_part = at == name || at[-1] == '.';
        bool may_follow = !starts_part && strchr("._" DIGITS, *at);
        if (!isalpha((uint8_t)*at) && !may_follow) {
            return false;
        }
    }
    return same(name, "android") || strchr(name, '.');
}

/* How many levels above the file the top of its tree is, or 0 if it is in none. */
static size_t tree_height(const struct strings *names, const char *stem)
{
    bool in_user = is_digits(above(names, 2));
    bool android_file = is_named_by_android(stem);
    bool in_package = is_package_name(above(names, 1));
    if (in_user && same(above(names, 3), "cur")) {
        return 3;
    }
    if (same(above(names, 2), "ref") && (android_file || in_package)) {
        return 2;
    }
    return in_user && android_file && in_package ? 2 : 0;
}

/* Whether the first `count` names are the path of the home folder. */
static bool is_home(const struct strings *names, size_t count)
{
    const char *path = getenv("HOME");
    struct strings home = names_in(path ? path : "");
    size_t equal = 0;
    while (equal < home.count && equal < count && same(home.at[equal], names->at[equal])) {
        equal++;
    }
    return equal == count && equal == home.count;
}

/* The name of the folder that the tree was pulled into, or NULL if that names no device. */
static const char *holder_of_tree(const struct strings *names, size_t height)
{
    static const char *const device_folders[] = {"profiles", "misc", "data", NULL};
    size_t level = height + 1;
    for (const char *const *name = device_folders; *name && same(above(names, level), *name);
         name++) {
        level++;
    }
    /* Places like /tmp and the home folder are where a tree lands when nobody names it. */
    size_t depth = names->count > level ? names->count - level : 0;
    return depth <= 1 || is_home(names, depth) ? NULL : above(names, level);
}

struct path_origin origin_of(const char *path, const char *working_folder)
{
    struct strings names = names_in(path_from(working_folder, path));
    const char *stem = without_extension(above(&names, 0));
    size_t height = tree_height(&names, stem);
    if (height) {
        return (struct path_origin){holder_of_tree(&names, height), above(&names, 1)};
    }
    return (struct path_origin){*stem && !is_named_by_android(stem) ? stem : NULL, NULL};
}
