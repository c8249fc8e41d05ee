#include "archive/inflater.h"

#include <assert.h>
#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/vec.h"

enum {
    SKIP_BYTES = 64 << 10,
    /* Each costs a pass over the stream, so a crafted order could otherwise take hours. */
    MAX_RESTARTS = 64
};

struct inflater {
    z_stream stream;
    struct span stored;
    size_t size;
    struct buffer window; /* the last bytes that were inflated */
    size_t start;         /* the window's offset */
    int restarts;
};

static void point_at_start(struct inflater *inflater)
{
    inflater->stream.next_in = inflater->stored.data;
    inflater->stream.avail_in = (uInt)inflater->stored.size;
    inflater->window.size = 0;
    inflater->start = 0;
}

bool inflater_open(struct span stored, size_t size, struct inflater **inflater, struct error *error)
{
    assert(stored.size <= UINT_MAX && size <= UINT_MAX);
    struct inflater *made = calloc(1, sizeof *made);

    if (!made) {
        return error_no_memory(error);
    }
    /* Even an empty view has an address. */
    if (!buffer_reserve(&made->window, SKIP_BYTES) || inflateInit(&made->stream) != Z_OK) {
        inflater_close(made);
        return error_no_memory(error);
    }
    made->stored = stored;
    made->size = size;
    point_at_start(made);
    *inflater = made;
    return true;
}

void inflater_close(struct inflater *inflater)
{
    if (inflater) {
        inflateEnd(&inflater->stream);
        buffer_fini(&inflater->window);
        free(inflater);
    }
}

static bool fail_to_inflate(int status, struct error *error)
{
    if (status == Z_MEM_ERROR) {
        return error_no_memory(error);
    }
    return error_set(error, ERROR_BAD_FILE,
                     "the compressed data is corrupt, or not of its stated size");
}

/* Inflates exactly `more` bytes onto the window's end. */
static bool extend_window(struct inflater *inflater, size_t more, struct error *error)
{
    z_stream *stream = &inflater->stream;

    stream->next_out = buffer_reserve(&inflater->window, more);
    stream->avail_out = (uInt)more;
    if (!stream->next_out) {
        return error_no_memory(error);
    }
    if (more == 0) {
        return true;
    }
    int status = inflate(stream, Z_NO_FLUSH);
    if (stream->avail_out > 0 || (status != Z_OK && status != Z_STREAM_END)) {
        return fail_to_inflate(status, error);
    }
    inflater->window.size += more;
    return true;
}

/* Makes the window start at `offset`, and keeps what it has from there on. */
static bool move_window(struct inflater *inflater, size_t offset, struct error *error)
{
    struct buffer *window = &inflater->window;

    if (offset < inflater->start) {
        if (++inflater->restarts > MAX_RESTARTS) {
            return error_set(error, ERROR_TOO_LARGE,
                             "the content is too far out of order to be read piece by piece");
        }
        inflateReset(&inflater->stream);
        point_at_start(inflater);
    }
    while (inflater->start + window->size < offset) {
        inflater->start += window->size;
        window->size = 0;
        if (!extend_window(inflater, MIN(offset - inflater->start, SKIP_BYTES), error)) {
            return false;
        }
    }
    size_t passed = offset - inflater->start;
    if (passed > 0) {
        window->size -= passed;
        memmove(window->data, window->data + passed, window->size);
        inflater->start = offset;
    }
    return true;
}

bool inflater_view(struct inflater *inflater, size_t offset, size_t size, struct span *bytes,
                   struct error *error)
{
    struct buffer *window = &inflater->window;
    bool is_held = offset >= inflater->start && offset + size <= inflater->start + window->size;

    assert(offset <= inflater->size && size <= inflater->size - offset);
    if (!is_held) {
        if (!move_window(inflater, offset, error)) {
            return false;
        }
        if (!extend_window(inflater, size - MIN(size, window->size), error)) {
            return false;
        }
    }
    *bytes = (struct span){window->data + (offset - inflater->start), size};
    return true;
}

size_t inflater_offset_of(const struct inflater *inflater, const uint8_t *at)
{
    return inflater->start + (size_t)(at - inflater->window.data);
}

bool inflater_check(struct inflater *inflater, struct error *error)
{
    z_stream *stream = &inflater->stream;

    if (!move_window(inflater, inflater->size, error)) {
        return false;
    }
    /* The room for one more byte shows a stream that goes on. */
    stream->next_out = buffer_reserve(&inflater->window, 1);
    stream->avail_out = 1;
    if (!stream->next_out) {
        return error_no_memory(error);
    }
    int status = inflate(stream, Z_FINISH);
    if (status != Z_STREAM_END || stream->avail_out == 0 || stream->avail_in > 0) {
        return fail_to_inflate(status, error);
    }
    return true;
}
