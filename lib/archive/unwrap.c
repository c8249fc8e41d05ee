#include "archive/unwrap.h"

#define ZLIB_CONST
#include <zlib.h>

#include "archive/unzstd.h"
#include "base/cursor.h"
#include "base/vec.h"

enum {
    GZIP_WINDOW = 16 + MAX_WBITS, /* zlib's way to ask for gzip's header and trailer */
    CHUNK = 1 << 18,
};

static bool is_gzip(struct span file)
{
    return span_starts_with(file, "\x1f\x8b", 2);
}

/* Inflates the member at the start of `*rest`. `out` grows only as bytes arrive. */
static bool inflate_member(z_stream *stream, struct cursor *rest, size_t limit, struct buffer *out,
                           struct error *error)
{
    for (int result = inflateReset(stream); result != Z_STREAM_END;) {
        stream->next_in = rest->at;
        stream->avail_in = (uInt)MIN(cursor_left(rest), CHUNK);
        stream->avail_out = (uInt)MIN(limit - out->size, CHUNK) + 1;
        stream->next_out = buffer_reserve(out, stream->avail_out);
        result = stream->next_out ? inflate(stream, Z_NO_FLUSH) : Z_MEM_ERROR;
        if (result == Z_MEM_ERROR) {
            return error_no_memory(error);
        }
        if (result != Z_OK && result != Z_STREAM_END) {
            return error_set(error, ERROR_BAD_FILE, "the data is %s",
                             result == Z_BUF_ERROR ? "cut short" : "corrupt");
        }
        rest->at = stream->next_in;
        out->size = (size_t)(stream->next_out - out->data);
        if (out->size > limit) {
            return error_set(error, ERROR_TOO_LARGE,
                             "the content is larger than the limit of %zu bytes", limit);
        }
    }
    return true;
}

/* A gzip file may be several members, whose contents are joined. */
static bool inflate_members(z_stream *stream, struct span file, size_t limit, struct buffer *out,
                            struct error *error)
{
    struct cursor rest = cursor_over(file);

    while (cursor_left(&rest) > 0) {
        if (!is_gzip((struct span){rest.at, cursor_left(&rest)})) {
            return error_set(error, ERROR_BAD_FILE, "%zu stray bytes follow the data",
                             cursor_left(&rest));
        }
        if (!inflate_member(stream, &rest, limit, out, error)) {
            return false;
        }
    }
    return true;
}

static bool open_gzip(struct span file, size_t limit, struct buffer *out, struct error *error)
{
    z_stream stream = {0};

    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK) {
        return error_set(error, ERROR_NO_MEMORY, "gzip: out of memory");
    }
    bool ok = inflate_members(&stream, file, limit, out, error);
    inflateEnd(&stream);
    if (!ok) {
        return error_wrap(error, "gzip");
    }
    return true;
}

static bool open_zstd(struct span file, size_t limit, struct buffer *out, struct error *error)
{
    struct unzstd stream = {.limit = limit};

    bool ok = unzstd_feed(&stream, file, out, error);
    if (ok) {
        ok = unzstd_check_end(&stream, error);
    }
    unzstd_fini(&stream);
    return ok;
}

bool unwrap_compressed(struct span file, size_t max_inflated, struct unwrapped *out,
                       struct error *error)
{
    bool ok;

    *out = (struct unwrapped){.bytes = file};
    if (is_gzip(file)) {
        ok = open_gzip(file, max_inflated, &out->storage, error);
    } else if (is_zstd(file)) {
        ok = open_zstd(file, max_inflated, &out->storage, error);
    } else {
        return true;
    }
    out->bytes = buffer_span(&out->storage);
    return ok;
}
