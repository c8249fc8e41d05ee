/* Deflated content from the database, where a fault is damage and not a sender's bad file. */
#ifndef FLEETPROF_STORE_PACKED_H
#define FLEETPROF_STORE_PACKED_H

#include "archive/compress.h"

/* Comes before any memory is spent on `size`. */
static inline bool packed_check_size(struct span packed, int64_t size, struct error *error)
{
    return (uint64_t)size / DEFLATE_MAX_RATIO <= packed.size ||
           error_set(error, ERROR_CORRUPT, "a stored file's size is damaged");
}

static inline bool packed_inflate(struct span packed, uint8_t *out, size_t size,
                                  struct error *error)
{
    return inflate_exactly(packed, out, size, error) ||
           (error->code == ERROR_BAD_FILE &&
            error_set(error, ERROR_CORRUPT, "a stored file is damaged"));
}

#endif
