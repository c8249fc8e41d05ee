/*
 * Method flags as bitmaps: one for each flag but hot, in flag order, lowest bit first. They follow
 * each other bit by bit, and only the whole is padded to a byte. Any thread.
 */
#ifndef FLEETPROF_ART_BITMAP_H
#define FLEETPROF_ART_BITMAP_H

#include "art/method_bits.h"

struct bitmaps {
    uint32_t flags;      /* hot is ignored */
    uint32_t method_ids; /* the bits in each */
};

/* In bytes. */
uint64_t bitmaps_size(struct bitmaps shape);

/*
 * Replaces `set` with the methods in `bytes` and the `hot` ones, which are sorted and below
 * `shape.method_ids`. ERROR_TOO_LARGE for a flag past METHOD_LIMIT.
 */
bool bitmaps_read(struct bitmaps shape, const uint8_t *bytes, const struct method *hot,
                  size_t hot_count, struct method_bits *set, struct error *error);

/* Every method's index must be below `shape.method_ids`. */
void bitmaps_write(struct bitmaps shape, const struct items *items, struct buffer *out);

#endif
