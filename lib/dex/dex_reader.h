/* What the parts of dex_open() share. */
#ifndef FLEETPROF_DEX_DEX_READER_H
#define FLEETPROF_DEX_DEX_READER_H

#include <inttypes.h>

#include "base/cursor.h"
#include "dex/dex_tables.h"

#define damaged(reader, ...) error_set((reader)->error, ERROR_BAD_FILE, __VA_ARGS__)
#define too_large(reader, ...) error_set((reader)->error, ERROR_TOO_LARGE, __VA_ARGS__)

struct dex_reader {
    struct span entry;
    const struct dex_header *header;
    struct dex_tables *tables;
    uint64_t bytes_read;
    uint64_t expansion;
    struct error *error;
};

static inline bool holds(const struct dex_reader *reader, uint64_t offset, uint64_t size)
{
    return offset <= reader->entry.size && size <= reader->entry.size - offset;
}

static inline struct cursor cursor_at(const struct dex_reader *reader, uint32_t offset)
{
    struct cursor cursor = cursor_over(reader->entry);
    cursor_take(&cursor, offset);
    return cursor;
}

static inline bool count_read(struct dex_reader *reader, uint32_t offset, const uint8_t *end)
{
    reader->bytes_read += (size_t)(end - reader->entry.data) - offset;
    return reader->bytes_read <= reader->entry.size ||
           damaged(reader, "names or class data overlap, as at byte %" PRIu32, offset);
}

/* Needs the tables of types and methods. */
bool dex_read_classes(struct dex_reader *reader, const struct dex_class_def *defs);

#endif
