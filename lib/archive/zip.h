/* Reads zip archives through a FILE, and writes them in memory. One thread at a time uses each. */
#ifndef FLEETPROF_ARCHIVE_ZIP_H
#define FLEETPROF_ARCHIVE_ZIP_H

#include <stdio.h>
#include <zip.h>

#include "base/buffer.h"

/* What an entry may take of the archive's directory, on average. */
enum {
    ZIP_DIRECTORY_BYTES_PER_ENTRY = 192
};

/* It must not move while open. */
struct zip_reader {
    zip_t *zip;
    size_t count; /* of entries */

    FILE *file;
    uint64_t size;
    uint64_t allowance; /* bytes that libzip may still read */
    zip_error_t fault;
};

/* Borrows the seekable `file`. The caller closes the reader even after a failure. */
bool zip_reader_open(struct zip_reader *reader, FILE *file, size_t max_entries,
                     struct error *error);
void zip_reader_close(struct zip_reader *reader);

/* The bytes that the archive has for the name, which may be anything but NUL. */
const char *zip_reader_name(const struct zip_reader *reader, size_t entry);
bool zip_reader_find(const struct zip_reader *reader, const char *name, size_t *entry);

/* The size and CRC-32 that the archive states. zip_reader_inflate() holds the entry to both. */
struct zip_claim {
    uint64_t size;
    uint32_t crc32;
};

struct zip_claim zip_reader_claim(const struct zip_reader *reader, size_t entry);

/* Fills the empty `out`, which grows only as bytes arrive. */
bool zip_reader_inflate(struct zip_reader *reader, size_t entry, struct buffer *out,
                        struct error *error);

struct zip_item {
    const char *name;
    struct span bytes;
    bool stored; /* not deflated */
};

/* Appends an archive of one or more items with distinct names. Equal items give equal bytes. */
bool zip_write(const struct zip_item *items, size_t count, struct buffer *out, struct error *error);

#endif
