/* Gives the frames of a simpleperf recording their source names. Any thread. */
#ifndef FLEETPROF_DEX_MAPPING_FRAME_H
#define FLEETPROF_DEX_MAPPING_FRAME_H

#include "dex/mapping.h"

/*
 * Appends the source name of a frame such as "a.b.c"; the caller checks `out` for memory.
 *
 * A frame has no parameters, so it stands for all methods that share its raw name. If their source
 * names differ, they are joined by "|", as in "com.example.Cart.add|com.example.Cart.clear".
 */
void mapping_append_frame(const struct mapping *mapping, const char *frame, struct buffer *out);

#endif
