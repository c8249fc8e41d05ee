/* Zips entries in memory. The same entries give the same bytes. Any thread. */
#ifndef FLEETPROF_ARCHIVE_ZIP_WRITE_H
#define FLEETPROF_ARCHIVE_ZIP_WRITE_H

#include "base/buffer.h"

struct zip_item {
    const char *name;
    struct span bytes;
    bool stored; /* not deflated */
};

/* Appends an archive of one or more entries with distinct names. */
bool zip_write(const struct zip_item *items, size_t count, struct buffer *out, struct error *error);

#endif
