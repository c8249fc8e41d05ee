/* The agent's own uses of zlib. deflate.c also provides archive/compress.h. Any thread. */
#ifndef FLEETPROF_AGENT_DEFLATE_H
#define FLEETPROF_AGENT_DEFLATE_H

#include "base/buffer.h"

/* Appends a gzip file. */
bool deflate_as_gzip(struct span plain, struct buffer *out, struct error *error);
/* Appends a zlib stream. Unlike compress_append(), it suits text too. */
bool deflate_as_zlib(struct span plain, struct buffer *out, struct error *error);

#endif
