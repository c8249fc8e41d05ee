/* Takes a file out of gzip or zstd, which it recognises by their first bytes. Any thread. */
#ifndef FLEETPROF_ARCHIVE_UNWRAP_H
#define FLEETPROF_ARCHIVE_UNWRAP_H

#include "base/buffer.h"

struct unwrapped {
    struct span bytes;     /* the file itself if it was not compressed, or else all of `storage` */
    struct buffer storage; /* the caller frees it, even after a failure */
};

/*
 * Removes one layer of compression, if there is one. Damaged data is ERROR_BAD_FILE, and more than
 * `max_inflated` bytes of output is ERROR_TOO_LARGE.
 */
bool unwrap_compressed(struct span file, size_t max_inflated, struct unwrapped *out,
                       struct error *error);

#endif
