/* Decompresses zstd frames that arrive in pieces. Zero it and set `limit`. One thread at a time. */
#ifndef FLEETPROF_FORMAT_UNZSTD_H
#define FLEETPROF_FORMAT_UNZSTD_H

#include "base/buffer.h"

struct unzstd {
    size_t limit; /* on all output together */
    size_t total;
    bool within_frame;
    struct ZSTD_DCtx_s *context;
};

static inline bool is_zstd(struct span file)
{
    return span_starts_with(file, "\x28\xb5\x2f\xfd", 4);
}

void unzstd_fini(struct unzstd *stream);

/* Appends all that the piece completes. `out` grows only as bytes arrive. */
bool unzstd_feed(struct unzstd *stream, struct span piece, struct buffer *out, struct error *error);
/* Fails if the last frame is unfinished. */
bool unzstd_check_end(const struct unzstd *stream, struct error *error);

#endif
