#include "archive/unzstd.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "base/cursor.h"
#include "base/vec.h"

enum {
    CHUNK = 1 << 17,
    /* A frame's header alone makes libzstd allocate its window. */
    MAX_WINDOW_LOG = 27,
};

bool is_zstd(struct span file)
{
    struct cursor in = cursor_over(file);
    uint32_t magic = cursor_u32(&in);

    return magic == ZSTD_MAGICNUMBER ||
           (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

void unzstd_fini(struct unzstd *stream)
{
    ZSTD_freeDCtx(stream->context);
    stream->context = NULL;
}

static bool start(struct unzstd *stream, struct error *error)
{
    stream->context = ZSTD_createDCtx();
    if (!stream->context) {
        return error_no_memory(error);
    }
    ZSTD_DCtx_setParameter(stream->context, ZSTD_d_windowLogMax, MAX_WINDOW_LOG);
    return true;
}

static bool explain(size_t result, struct error *error)
{
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_memory_allocation:
        return error_no_memory(error);
    case ZSTD_error_frameParameter_windowTooLarge:
        return error_set(error, ERROR_TOO_LARGE,
                         "zstd: the window is larger than the limit of %d MiB; compress the file "
                         "with --long=%d at most",
                         1 << (MAX_WINDOW_LOG - 20), MAX_WINDOW_LOG);
    case ZSTD_error_dictionary_wrong:
        return error_set(error, ERROR_BAD_FILE,
                         "zstd: the data needs a dictionary; compress the file without -D");
    default:
        return error_set(error, ERROR_BAD_FILE, "zstd: the data is corrupt (%s)",
                         ZSTD_getErrorName(result));
    }
}

bool unzstd_feed(struct unzstd *stream, struct span piece, struct buffer *out, struct error *error)
{
    ZSTD_inBuffer input = {piece.data, piece.size, 0};

    if (!stream->context && !start(stream, error)) {
        return false;
    }
    for (bool more = piece.size > 0; more;) {
        /* One byte more than is allowed shows whether the content passes the limit. */
        size_t room = MIN(stream->limit - stream->total, CHUNK) + 1;
        ZSTD_outBuffer output = {buffer_reserve(out, room), room, 0};
        if (!output.dst) {
            return error_no_memory(error);
        }
        size_t result = ZSTD_decompressStream(stream->context, &output, &input);
        if (ZSTD_isError(result)) {
            return explain(result, error);
        }
        if (output.pos > stream->limit - stream->total) {
            return error_set(error, ERROR_TOO_LARGE,
                             "zstd: the content is larger than the limit of %zu bytes",
                             stream->limit);
        }
        out->size += output.pos;
        stream->total += output.pos;
        stream->within_frame = result != 0;
        /* If it filled the room, libzstd may be holding more output back. */
        more = input.pos < input.size || (stream->within_frame && output.pos == room);
    }
    return true;
}

bool unzstd_check_end(const struct unzstd *stream, struct error *error)
{
    if (stream->within_frame) {
        return error_set(error, ERROR_BAD_FILE, "zstd: the data is cut short");
    }
    return true;
}
