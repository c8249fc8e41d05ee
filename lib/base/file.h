/* Reads and writes whole files. These block, so they stay off the loop's thread while it serves. */
#ifndef FLEETPROF_BASE_FILE_H
#define FLEETPROF_BASE_FILE_H

#include "base/buffer.h"

/* Appends the content to `out`. ERROR_TOO_LARGE above `limit` bytes. */
bool file_read(const char *path, size_t limit, struct buffer *out, struct error *error);

/* Creates or truncates the file. */
bool file_write(const char *path, struct span content, struct error *error);

#endif
