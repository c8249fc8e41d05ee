/* Picks the names that a mistyped one may have meant. One thread at a time. */
#ifndef FLEETPROF_BASE_NEAREST_H
#define FLEETPROF_BASE_NEAREST_H

#include "base/buffer.h"

enum {
    NEAREST_COUNT = 3,
    NEAREST_MAX_BYTES = 255 /* a longer name is cut */
};

struct nearest {
    uint64_t places[256]; /* of each byte in the wanted name */
    size_t size;
    size_t count;
    struct near_name {
        size_t edits;
        size_t size;
        char text[NEAREST_MAX_BYTES + 1];
    } at[NEAREST_COUNT]; /* the best first */
};

/* Case does not count, and only the last 64 bytes of `wanted` do. */
void nearest_init(struct nearest *nearest, const char *wanted);
/* Keeps a copy if some part of `name` is few edits away. Linear in its size. */
void nearest_offer(struct nearest *nearest, const char *name);
/* Ends the error's message with the names, if there are any. Returns false. */
bool nearest_suggest(const struct nearest *nearest, struct error *error);

#endif
