#include "dex/jar_role.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define SYSTEM_SERVER_ZIP "*system?server*"

/* Each list holds globs, and ends with NULL. */

static const char *const art_jars[] = {
    "core-oj.jar", "core-libart.jar", "okhttp.jar", "bouncycastle.jar", "apache-xml.jar", NULL,
};

static const char *const other_boot_jars[] = {
    "core-icu4j.jar",  "framework.jar",  "ext.jar", "telephony-common.jar",
    "voip-common.jar", "ims-common.jar", NULL,
};

/* Some boot jars are named framework-*.jar too, so these are spelled out. */
static const char *const mainline_jars[] = {
    "android.net.ipsec.ike.jar",
    "conscrypt.jar",
    "framework-adservices.jar",
    "framework-appsearch.jar",
    "framework-bluetooth.jar",
    "framework-configinfrastructure.jar",
    "framework-connectivity*.jar",
    "framework-devicelock.jar",
    "framework-healthfitness.jar",
    "framework-mediaprovider.jar",
    "framework-ondevicepersonalization.jar",
    "framework-pdf*.jar",
    "framework-permission*.jar",
    "framework-profiling.jar",
    "framework-scheduling.jar",
    "framework-sdkextensions.jar",
    "framework-sdksandbox.jar",
    "framework-statsd.jar",
    "framework-tethering.jar",
    "framework-uwb.jar",
    "framework-virtualization.jar",
    "framework-wifi.jar",
    "updatable-media.jar",
    NULL,
};

static const char *const service_jars[] = {
    "service-*.jar",
    "*-service.jar",
    "com.android.location.provider.jar",
    NULL,
};

static bool is_among(const char *const *globs, const char *name)
{
    for (; *globs; globs++) {
        if (fnmatch(*globs, name, 0) == 0) {
            return true;
        }
    }
    return false;
}

/* The start of the file's or folder's name that ends at `end`. */
static const char *start_of_part(const char *path, const char *end)
{
    while (end > path && end[-1] != '/' && end[-1] != '\\') {
        end--;
    }
    return end;
}

const char *jar_path_name(const char *path)
{
    return start_of_part(path, path + strlen(path));
}

bool jar_path_is_in(const char *path, const char *folder_glob)
{
    const char *name = jar_path_name(path);
    if (name == path) {
        return false;
    }
    const char *end = name - 1;
    const char *start = start_of_part(path, end);
    char folder[NAME_MAX + 1];
    snprintf(folder, sizeof folder, "%.*s", (int)(end - start), start);
    return fnmatch(folder_glob, folder, 0) == 0;
}

bool jar_belongs_to_art(const char *name)
{
    return is_among(art_jars, name);
}

static bool is_known_boot_jar(const char *name)
{
    return jar_belongs_to_art(name) || is_among(other_boot_jars, name);
}

static bool is_services(const char *name)
{
    return strcmp(name, "services.jar") == 0;
}

/* boot.zip has had a new name for this folder in Android 12, 13 and 14. */
static bool is_in_mainline_folder(const char *path)
{
    return jar_path_is_in(path, "updatable_bootjars") || jar_path_is_in(path, "apex_bootjars") ||
           jar_path_is_in(path, "dex_mainlinejars*");
}

static bool is_in_boot_zip_folder(const char *path)
{
    return jar_path_is_in(path, "dex_*jars*") || is_in_mainline_folder(path);
}

void jar_layout_add(struct jar_layout *layout, const char *path)
{
    const char *name = jar_path_name(path);

    layout->has_boot_zip_folder |= is_in_boot_zip_folder(path);
    layout->has_boot_classpath_jar |= is_known_boot_jar(name) || is_among(mainline_jars, name);
    layout->has_services |= is_services(name);
}

enum jar_role jar_role_by_name(const char *name)
{
    if (is_services(name) || is_among(service_jars, name)) {
        return JAR_ROLE_SYSTEM_SERVER;
    }
    if (is_among(mainline_jars, name)) {
        return JAR_ROLE_MAINLINE;
    }
    return is_known_boot_jar(name) ? JAR_ROLE_BOOT : JAR_ROLE_UNKNOWN;
}

/* Whether the jar is in a system_server.zip, packed or not, and whatever that is called now. */
static bool is_in_system_server_zip(const struct jar_layout *layout, const char *path)
{
    bool is_unknown = jar_role_by_name(jar_path_name(path)) == JAR_ROLE_UNKNOWN;

    if (is_unknown && jar_path_is_in(path, SYSTEM_SERVER_ZIP)) {
        return true;
    }
    if (layout->has_boot_classpath_jar) {
        return false;
    }
    if (layout->has_services) {
        return true;
    }
    if (!layout->archive) {
        return false;
    }
    /* Up to Android 14 it has a device's folders, and from 15 none at all. */
    return fnmatch(SYSTEM_SERVER_ZIP, layout->archive, 0) == 0 ||
           jar_path_is_in(path, "framework") || jar_path_is_in(path, "javalib");
}

enum jar_role jar_role_in(const struct jar_layout *layout, const char *path)
{
    const char *name = jar_path_name(path);

    if (is_services(name)) {
        return JAR_ROLE_SYSTEM_SERVER;
    }
    if (is_in_boot_zip_folder(path)) {
        return is_in_mainline_folder(path) ? JAR_ROLE_MAINLINE : JAR_ROLE_BOOT;
    }
    /* All else that boot.zip holds is system server's. */
    if (layout->has_boot_zip_folder || is_in_system_server_zip(layout, path)) {
        return JAR_ROLE_SYSTEM_SERVER;
    }
    enum jar_role role = jar_role_by_name(name);
    if (role == JAR_ROLE_SYSTEM_SERVER) {
        return role;
    }
    /* Of the modules, only ART and i18n are in the boot image. */
    if (jar_path_is_in(path, "javalib")) {
        return is_known_boot_jar(name) ? JAR_ROLE_BOOT : JAR_ROLE_MAINLINE;
    }
    /* A jar that later became a module's was the platform's own before. */
    return role == JAR_ROLE_MAINLINE && jar_path_is_in(path, "framework") ? JAR_ROLE_BOOT : role;
}
