/* An Android tree has no libdeflate, so the functions of archive/compress.h use zlib here. */
#include "deflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include "archive/compress.h"

enum {
    GZIP_WINDOW = 16 + MAX_WBITS /* zlib's way to ask for gzip's header and trailer */
};

static bool append(struct span plain, int window, int strategy, struct buffer *out,
                   struct error *error)
{
    z_stream stream = {.next_in = plain.data, .avail_in = (uInt)plain.size};

    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, window, MAX_MEM_LEVEL - 1,
                     strategy) != Z_OK) {
        return error_no_memory(error);
    }
    stream.avail_out = (uInt)deflateBound(&stream, plain.size);
    stream.next_out = buffer_reserve(out, stream.avail_out);
    bool ok = stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END;
    out->size += ok ? stream.total_out : 0;
    deflateEnd(&stream);
    if (!ok) {
        return error_no_memory(error);
    }
    return true;
}

bool deflate_as_gzip(struct span plain, struct buffer *out, struct error *error)
{
    return append(plain, GZIP_WINDOW, Z_DEFAULT_STRATEGY, out, error);
}

bool deflate_as_zlib(struct span plain, struct buffer *out, struct error *error)
{
    return append(plain, MAX_WBITS, Z_DEFAULT_STRATEGY, out, error);
}

/* Most of a profile is runs of zeros. Looking only for runs is both quicker and smaller. */
bool compress_append(struct span plain, struct buffer *out, struct error *error)
{
    return append(plain, MAX_WBITS, Z_RLE, out, error);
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
