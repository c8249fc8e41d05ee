/* archive/compress.h through zlib, since an Android tree has no libdeflate. */
#include "archive/compress.h"

#include <zlib.h>

/* The phone is charging and bytes are what counts. The highest level is far slower on bitmaps. */
#define LEVEL Z_DEFAULT_COMPRESSION

bool compress_append(struct span plain, struct buffer *out, struct error *error)
{
    uLongf size = compressBound(plain.size);
    uint8_t *room = buffer_reserve(out, size);

    if (!room || compress2(room, &size, plain.data, plain.size, LEVEL) != Z_OK) {
        return error_no_memory(error);
    }
    out->size += size;
    return true;
}

bool inflate_exactly(struct span stored, uint8_t *out, size_t size, struct error *error)
{
    uLongf produced = size;
    uLong used = stored.size;
    int status = uncompress2(out, &produced, stored.data, &used);

    if (status == Z_MEM_ERROR) {
        return error_no_memory(error);
    }
    if (status != Z_OK || produced != size || used != stored.size) {
        return error_set(error, ERROR_BAD_FILE,
                         "the compressed data is corrupt, or not of its stated size");
    }
    return true;
}
