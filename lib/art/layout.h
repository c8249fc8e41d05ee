/* Constants of ART's binary profiles, which the readers and writers share. */
#ifndef FLEETPROF_ART_LAYOUT_H
#define FLEETPROF_ART_LAYOUT_H

#include "art/version.h"

/* With its NUL. The version follows, as three digits and a NUL. */
#define PROFILE_MAGIC "pro"

enum {
    SIGNATURE_BYTES = 8,
    SECTION_ENTRY_BYTES = 16,
    FLAT_HEADER_BYTES = 16,    /* at most, before its key */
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

#endif
