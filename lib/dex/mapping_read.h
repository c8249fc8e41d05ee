/* Reads the mapping.txt of R8 or ProGuard into the reduced form of mapping.h. Any thread. */
#ifndef FLEETPROF_DEX_MAPPING_READ_H
#define FLEETPROF_DEX_MAPPING_READ_H

#include <stdio.h>

#include "base/buffer.h"

enum {
    MAPPING_MAX_REDUCED_BYTES = 512 << 20,
    MAPPING_MAX_CLASSES = 1 << 22,
};

/*
 * Reads `file` to its end in one pass, and fills the empty `reduced`, which the caller frees even
 * after a failure. Of the text, only a few lines are in memory at a time. An error names its line.
 */
bool mapping_read(FILE *file, struct buffer *reduced, struct error *error);

#endif
