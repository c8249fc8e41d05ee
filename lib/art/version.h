/*
 * The versions of ART's binary profile. One row of the table in version.c holds every fact about
 * a version, and no other code names one. Any thread.
 *
 * A version is passed around as its number, such as 15 for "015".
 */
#ifndef FLEETPROF_ART_VERSION_H
#define FLEETPROF_ART_VERSION_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum {
    PROFILE_VERSION_NONE = 0,    /* of the file of zero bytes */
    PROFILE_VERSION_LIMIT = 1000 /* a version has three digits */
};

struct profile_version {
    int number;
    bool is_boot;
    bool is_default; /* see profile_default_version() */
    int regular;     /* of a boot version: the regular one that the same Android writes */

    /* The family: sections (see write_sections.c), or else flat (see profile_write.c). */
    bool has_sections;
    bool has_call_sites;
    bool is_packed;     /* compressed, with deltas, bitmaps, method id counts and annotations */
    bool headers_first; /* in a flat file: all headers precede all bodies */
    uint32_t flags;     /* the method flags that it holds */
    size_t group_bytes; /* the size of a group's number, and of their count */
    size_t max_groups;
    size_t max_key;

    size_t art_plain_bytes;     /* some ART refuses a file that inflates to more */
    const char *art_limit_note; /* to follow that limit in a message; may be NULL */
};

/* Returns NULL for an unknown version. */
const struct profile_version *profile_version_find(int number);
/* For going through all versions, oldest first. Returns NULL past the last. */
const struct profile_version *profile_version_at(size_t index);

/* Takes "016" and the like. */
bool profile_version_parse(const char *text, int *version, struct error *error);
/* False for an unknown version. */
bool profile_version_is_boot(int version);
/* The version that a text profile counts as, and that a .dm gets if nothing else decides. */
int profile_default_version(bool is_boot);
/* The regular version of the Android that wrote this boot version. */
int profile_regular_version(int boot_version);

/* The most that every ART of a version loads. */
struct art_limits {
    size_t plain_bytes;
    size_t groups;
    const char *note; /* to follow `plain_bytes` in a message; may be empty */
};

/* The version must be known. */
struct art_limits profile_art_limits(int version);

enum {
    VERSIONS_REGULAR = 1 << 0,
    VERSIONS_BOOT = 1 << 1,
    VERSIONS_ALL = VERSIONS_REGULAR | VERSIONS_BOOT,
    VERSIONS_NEWEST_FIRST = 1 << 2,
};

struct version_list {
    char text[128];
};

/* For messages and help: "012 or 016". The list of all versions ends with "and". */
struct version_list profile_version_list(unsigned which);

#endif
