/*
 * A firmware keeps boot jars, system server's jars and shell commands in one folder, and only its
 * lists of the classpaths tell them apart. Elsewhere, names and folders do.
 */
#include "roles.h"

#include "files.h"
#include "output.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_LEVELS_UP = 3, /* as from system/apex/MODULE/javalib to system */
};

/* Each holds the paths of its jars on a device, among other bytes. */
struct classpaths {
    struct text boot;
    struct text system_server;
};

/* With the folders that "." and ".." stand for. A link keeps its own name and place. */
static const char *whole_path(const char *path)
{
    char *folder = realpath(folder_of(path), NULL);
    if (!folder) {
        return path;
    }
    const char *whole = path_join(folder, base_name(path));
    free(folder);
    return whole;
}

struct jar_layout roles_layout_of(const struct strings *files)
{
    struct jar_layout layout = {0};

    for (size_t i = 0; i < files->count; i++) {
        if (ends_with(files->at[i], ".jar")) {
            jar_layout_add(&layout, whole_path(files->at[i]));
        }
    }
    return layout;
}

static struct text read_if_there(const char *folder, const char *name)
{
    const char *path = path_join(folder, name);
    return is_file(path) ? file_read(path) : (struct text){0};
}

/* The rest of the line that has `start`. */
static struct text line_after(const struct text *text, const char *start)
{
    const char *found = text->count ? strstr(text->at, start) : NULL;
    struct text line = {0};

    if (found) {
        text_append(&line, found, strcspn(found, "\n"));
    }
    return line;
}

/* Since Android 12, the system partition and each module have lists of their own. */
static struct classpaths read_lists(const char *folder)
{
    return (struct classpaths){
        read_if_there(folder, "etc/classpaths/bootclasspath.pb"),
        read_if_there(folder, "etc/classpaths/systemserverclasspath.pb"),
    };
}

/* Android 11 has them at the top of the system image. */
static struct classpaths read_environment(const char *folder)
{
    struct text script = read_if_there(folder, "init.environ.rc");

    return (struct classpaths){
        line_after(&script, "export BOOTCLASSPATH "),
        line_after(&script, "export SYSTEMSERVERCLASSPATH "),
    };
}

static bool is_empty(const struct classpaths *lists)
{
    return !lists->boot.count && !lists->system_server.count;
}

static struct classpaths find_classpaths(const char *jar)
{
    /* Other partitions lie inside the system partition, or beside it. */
    static const char *const system_folders[] = {".", "system", "system/system"};
    const char *folder = folder_of(jar);

    for (int level = 0; level < MAX_LEVELS_UP; level++) {
        folder = folder_of(folder);
        for (size_t i = 0; i < sizeof system_folders / sizeof *system_folders; i++) {
            const char *system = path_join(folder, system_folders[i]);
            struct classpaths lists = read_lists(system);
            if (is_empty(&lists)) {
                lists = read_environment(system);
            }
            if (!is_empty(&lists)) {
                return lists;
            }
        }
    }
    return (struct classpaths){0};
}

static bool is_listed(const struct text *list, const char *jar)
{
    const char *wanted = format("/%s", base_name(jar));
    return list->count && memmem(list->at, list->count, wanted, strlen(wanted));
}

bool roles_find(const struct jar_layout *layout, const char *jar, enum jar_role *role)
{
    const char *path = whole_path(jar);
    bool is_modules = jar_path_is_in(path, "javalib");

    *role = jar_role_in(layout, path);
    if (!is_modules && !jar_path_is_in(path, "framework")) {
        return true;
    }
    struct classpaths lists = find_classpaths(path);
    if (is_listed(&lists.system_server, path)) {
        *role = JAR_ROLE_SYSTEM_SERVER;
        return true;
    }
    if (is_modules || !lists.boot.count) {
        return true;
    }
    *role = JAR_ROLE_BOOT;
    return is_listed(&lists.boot, path);
}
