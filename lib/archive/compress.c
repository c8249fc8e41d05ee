#include "archive/compress.h"

#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

enum {
    FASTEST_LEVEL = 1
};

enum inflation {
    INFLATED,
    NO_MEMORY,
    DAMAGED,
    TOO_LONG
};

#ifdef HAVE_LIBDEFLATE

bool compress_append(struct span plain, struct buffer *out, struct error *error)
{
    size_t bound = libdeflate_zlib_compress_bound(NULL, plain.size);
    uint8_t *room = buffer_reserve(out, bound);
    struct libdeflate_compressor *compressor =
        room ? libdeflate_alloc_compressor(FASTEST_LEVEL) : NULL;
    if (!compressor) {
        return error_no_memory(error);
    }
    out->size += libdeflate_zlib_compress(compressor, plain.data, plain.size, room, bound);
    libdeflate_free_compressor(compressor);
    return true;
}

static enum inflation inflate_stream(struct span stored, uint8_t *out, size_t *size, size_t *used)
{
    struct libdeflate_decompressor *decompressor = libdeflate_alloc_decompressor();
    if (!decompressor) {
        return NO_MEMORY;
    }
    enum libdeflate_result result = libdeflate_zlib_decompress_ex(
        decompressor, stored.data, stored.size, out, *size, used, size);
    libdeflate_free_decompressor(decompressor);
    if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
        return TOO_LONG;
    }
    return result == LIBDEFLATE_SUCCESS ? INFLATED : DAMAGED;
}

#else

bool compress_append(struct span plain, struct buffer *out, struct error *error)
{
    uLongf size = compressBound(plain.size);
    uint8_t *room = buffer_reserve(out, size);
    if (!room || compress2(room, &size, plain.data, plain.size, FASTEST_LEVEL) != Z_OK) {
        return error_no_memory(error);
    }
    out->size += size;
    return true;
}

static enum inflation inflate_stream(struct span stored, uint8_t *out, size_t *size, size_t *used)
{
    uLongf produced = *size;
    uLong consumed = stored.size;
    int result = uncompress2(out, &produced, stored.data, &consumed);
    *size = produced;
    *used = consumed;
    switch (result) {
    case Z_OK:
        return INFLATED;
    case Z_MEM_ERROR:
        return NO_MEMORY;
    case Z_BUF_ERROR:
        /* zlib says the same of a stream that fills `out` and lacks its checksum. */
        return consumed < stored.size ? TOO_LONG : DAMAGED;
    default:
        return DAMAGED;
    }
}

#endif

bool inflate_exactly(struct span stored, uint8_t *out, size_t size, struct error *error)
{
    size_t produced = size;
    size_t used = 0;

    switch (inflate_stream(stored, out, &produced, &used)) {
    case NO_MEMORY:
        return error_no_memory(error);
    case DAMAGED:
        return error_set(error, ERROR_BAD_FILE, "the compressed data is corrupt or cut short");
    case TOO_LONG:
        return error_set(error, ERROR_BAD_FILE,
                         "the compressed data inflates past its stated %zu bytes", size);
    case INFLATED:
        break;
    }
    if (produced != size) {
        return error_set(error, ERROR_BAD_FILE,
                         "the compressed data inflates to %zu bytes, not its stated %zu", produced,
                         size);
    }
    return used == stored.size ||
           error_set(error, ERROR_BAD_FILE, "%zu stray bytes follow the compressed data",
                     stored.size - used);
}
