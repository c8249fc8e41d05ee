#include "format/unzstd.h"

#include <zstd.h>
#include <zstd_errors.h>

#include "base/vec.h"

enum {
    CHUNK = 1 << 17
};

void unzstd_fini(struct unzstd *stream)
{
    ZSTD_freeDCtx(stream->context);
    stream->context = NULL;
}

bool unzstd_feed(struct unzstd *stream, struct span piece, struct buffer *out, struct error *error)
{
    ZSTD_inBuffer input = {piece.data, piece.size, 0};

    if (!stream->context && !(stream->context = ZSTD_createDCtx())) {
        return error_no_memory(error);
    }
    for (bool more = piece.size > 0; more;) {
        size_t room = MIN(stream->limit - stream->total, CHUNK) + 1;
        ZSTD_outBuffer output = {buffer_reserve(out, room), room, 0};
        size_t result = output.dst ? ZSTD_decompressStream(stream->context, &output, &input) : 0;
        if (!output.dst || ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
            return error_no_memory(error);
        }
        if (ZSTD_isError(result)) {
            return error_set(error, ERROR_BAD_FILE, "zstd: the data is corrupt (%s)",
                             ZSTD_getErrorName(result));
        }
        if (output.pos > stream->limit - stream->total) {
            return error_set(error, ERROR_TOO_LARGE,
                             "zstd: the content is larger than the limit of %zu bytes",
                             stream->limit);
        }
        out->size += output.pos;
        stream->total += output.pos;
        stream->within_frame = result != 0;
        more = input.pos < input.size || (stream->within_frame && output.pos == room);
    }
    return true;
}

bool unzstd_check_end(const struct unzstd *stream, struct error *error)
{
    return !stream->within_frame || error_set(error, ERROR_BAD_FILE, "zstd: the data is cut short");
}
