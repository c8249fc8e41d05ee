/* The most that one request and one uploaded file may hold, of whatever kind. */
#ifndef FLEETPROF_API_LIMITS_H
#define FLEETPROF_API_LIMITS_H

#include <stddef.h>

enum {
    MAX_LABELS = 32
};

struct profile_limits {
    size_t inflated_bytes; /* of all sections together; also of a gzip or zip wrapper's content */
    size_t groups;
    /* Methods, classes and receivers of all groups, plus the bytes of each group's names. */
    size_t items;
    /*
     * If not 0, an ART profile's lists are inflated piece by piece where they have more bytes than
     * this. That is slower, and for a reader with little memory.
     */
    size_t held_bytes;
};

/* These admit every profile that ART loads. */
#define PROFILE_LIMITS_DEFAULT                                                                     \
    {                                                                                              \
        .inflated_bytes = 128 << 20, .groups = 65535, .items = 40 << 20                            \
    }

#endif
