/* Decompresses zstd frames that arrive in pieces. Zero it and set `limit`. One thread at a time. */
#ifndef FLEETPROF_ARCHIVE_UNZSTD_H
#define FLEETPROF_ARCHIVE_UNZSTD_H

#include "base/buffer.h"

struct unzstd {
    size_t limit; /* on all output together */
    size_t total;
    bool within_frame;
    struct ZSTD_DCtx_s *context;
};

/* Whether it starts with a frame of data, or with a skippable one, as pzstd's files do. */
bool is_zstd(struct span file);

void unzstd_fini(struct unzstd *stream);

/*
 * Appends all that the piece completes. `out` grows only as bytes arrive. A frame whose window is
 * over 128 MiB is ERROR_TOO_LARGE, as is output past the limit.
 */
bool unzstd_feed(struct unzstd *stream, struct span piece, struct buffer *out, struct error *error);
/* Fails if the last frame is unfinished. */
bool unzstd_check_end(const struct unzstd *stream, struct error *error);

#endif
