/*
 * What sets the profile versions apart, for the readers and writers. There are two families: 001
 * to 012 are "flat" (see write_flat.c), and 015 and 016 have sections (see write_sections.c).
 */
#ifndef FLEETPROF_ART_LAYOUT_H
#define FLEETPROF_ART_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With its NUL. The version follows, as three digits and a NUL. */
#define PROFILE_MAGIC "pro"

enum {
    SIGNATURE_BYTES = 8,
    SECTION_ENTRY_BYTES = 16,
    TYPE_INDEX_LIMIT = 0xffff, /* which itself means "no type" */
    /* In place of a call site's count. */
    CODE_MISSING_TYPES = 6,
    CODE_MEGAMORPHIC = 7,
};

enum section_type {
    SECTION_GROUPS = 0,
    SECTION_DESCRIPTORS = 1,
    SECTION_CLASSES = 2,
    SECTION_METHODS = 3,
    SECTION_NO_PRELOAD = 5,
};

struct layout {
    int version;
    uint32_t flags;     /* the method flags that it holds */
    size_t group_bytes; /* of a group's number, and of their count */
    size_t max_groups;
    size_t max_key;
    size_t art_plain_bytes; /* ART refuses more */
    bool call_sites;
    bool packed;        /* compressed, with deltas, bitmaps, method id counts and annotations */
    bool headers_first; /* rather than each before its body */
    bool sections;
};

/* NULL for an unknown version. */
const struct layout *layout_of(int version);

#endif
