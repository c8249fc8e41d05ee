/*
 * Tells which classpath a platform's jar is on, from its name, its folder and the jars around it.
 * The daemon asks for the entries of an archive, and the client for the files of a folder, so that
 * an archive means the same packed and unpacked.
 *
 * Paths are borrowed, and may have slashes or backslashes. Nothing allocates. Any thread.
 */
#ifndef FLEETPROF_DEX_JAR_ROLE_H
#define FLEETPROF_DEX_JAR_ROLE_H

#include <stdbool.h>

enum jar_role {
    JAR_ROLE_BOOT,     /* compiled into the boot image */
    JAR_ROLE_MAINLINE, /* on the boot classpath too, but updated apart from the platform */
    JAR_ROLE_SYSTEM_SERVER,
    JAR_ROLE_UNKNOWN, /* nothing says; most such jars are a vendor's boot jars */
};

/* What a collection of jars says about each of them. Zeroed, it says nothing. */
struct jar_layout {
    const char *archive; /* its name, if the jars are in one */
    /* jar_layout_add() sets these. */
    bool has_boot_zip_folder;
    bool has_boot_classpath_jar;
    bool has_services;
};

/* Call it for every jar of the collection before asking about any. */
void jar_layout_add(struct jar_layout *layout, const char *path);
enum jar_role jar_role_in(const struct jar_layout *layout, const char *path);
/* For a jar of which only the name is known. */
enum jar_role jar_role_by_name(const char *name);

/* Whether it is one of the five boot jars of the ART module. */
bool jar_belongs_to_art(const char *name);
/* Whether the file lies directly in a folder whose name matches the glob. */
bool jar_path_is_in(const char *path, const char *folder_glob);
/* What follows the last slash or backslash. */
const char *jar_path_name(const char *path);

#endif
