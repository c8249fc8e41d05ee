/* Whole-buffer compression in zlib's format, through libdeflate. Any thread. */
#ifndef FLEETPROF_ARCHIVE_COMPRESS_H
#define FLEETPROF_ARCHIVE_COMPRESS_H

#include "base/buffer.h"

/* Deflate expands no more than this, which exposes a false size before memory is spent on it. */
enum {
    DEFLATE_MAX_RATIO = 1032
};

/* Appends one stream to `out`, favouring speed. */
bool compress_append(struct span plain, struct buffer *out, struct error *error);

/* Fills `out`. ERROR_BAD_FILE unless `stored` is one sound stream of exactly `size` bytes. */
bool inflate_exactly(struct span stored, uint8_t *out, size_t size, struct error *error);

#endif
