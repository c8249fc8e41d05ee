/* A profile may be in a zip, and either may be in gzip or zstd. Nothing nests deeper. */
#include "art/unwrap.h"

#define ZLIB_CONST
#include <zlib.h>

#include "archive/unzstd.h"
#include "art/layout.h"
#include "art/near_miss.h"
#include "base/cursor.h"
#include "base/vec.h"
#include "mono/mono.h"
#include "simpleperf/recording.h"

enum {
    GZIP_WINDOW = 16 + MAX_WBITS, /* zlib's way to ask for gzip's header and trailer */
    CHUNK = 1 << 18,
    MAX_ZIP_ENTRIES = 200000,
};

static bool is_gzip(struct span file)
{
    return span_starts_with(file, "\x1f\x8b", 2);
}

static bool is_zip(struct span file)
{
    return span_starts_with(file, "PK\3\4", 4) || span_starts_with(file, "PK\5\6", 4);
}

/* Also true of a file cut short within the magic, which the profile's reader explains. */
static bool is_profile(struct span file)
{
    return file.size == 0 ||
           memcmp(file.data, PROFILE_MAGIC, MIN(file.size, sizeof PROFILE_MAGIC)) == 0;
}

static enum content_type type_by_magic(struct span file)
{
    if (span_has_prefix(file, MONO_MAGIC)) {
        return CONTENT_MONO_PROFILE;
    }
    return is_recording(file) ? CONTENT_RECORDING : CONTENT_TEXT_PROFILE;
}

static bool too_large(size_t limit, struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE, "the content is larger than the limit of %zu bytes",
                     limit);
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
            return too_large(limit, error);
        }
    }
    return true;
}

static bool open_gzip(struct content *content, size_t limit, struct error *error)
{
    struct cursor rest = cursor_over(content->bytes);
    z_stream stream = {0};
    bool ok = inflateInit2(&stream, GZIP_WINDOW) == Z_OK || error_no_memory(error);

    while (ok && cursor_left(&rest) > 0) {
        ok = is_gzip((struct span){rest.at, cursor_left(&rest)})
                 ? inflate_member(&stream, &rest, limit, &content->storage, error)
                 : error_set(error, ERROR_BAD_FILE, "%zu stray bytes follow the data",
                             cursor_left(&rest));
    }
    inflateEnd(&stream);
    content->bytes = buffer_span(&content->storage);
    return ok || error_wrap(error, "gzip");
}

static bool open_zstd(struct content *content, size_t limit, struct error *error)
{
    struct unzstd stream = {.limit = limit};
    bool ok = unzstd_feed(&stream, content->bytes, &content->storage, error) &&
              unzstd_check_end(&stream, error);

    unzstd_fini(&stream);
    content->bytes = buffer_span(&content->storage);
    return ok;
}

/* Leaves `out` empty for a .dm file without a profile, as ART does. */
static bool extract(struct zip_reader *zip, size_t limit, struct buffer *out, struct error *error)
{
    size_t entry;
    if (!zip_reader_find(zip, "primary.prof", &entry) &&
        !zip_reader_find(zip, "assets/dexopt/baseline.prof", &entry)) {
        return near_miss_check_zip(zip, error);
    }
    bool ok = (zip_reader_claim(zip, entry).size <= limit || too_large(limit, error)) &&
              zip_reader_inflate(zip, entry, out, error) &&
              (is_profile(buffer_span(out)) ||
               error_set(error, ERROR_BAD_FILE, "the entry is not an ART profile"));
    return ok || error_wrap(error, "%s", zip_reader_name(zip, entry));
}

static bool open_zip(struct content *content, size_t limit, struct error *error)
{
    FILE *file = fmemopen((void *)content->bytes.data, content->bytes.size, "rb");
    if (!file) {
        return error_no_memory(error);
    }
    struct zip_reader zip;
    struct buffer entry = {0};
    bool ok =
        zip_reader_open(&zip, file, MAX_ZIP_ENTRIES, error) && extract(&zip, limit, &entry, error);
    zip_reader_close(&zip);
    fclose(file);
    buffer_fini(&content->storage);
    content->storage = entry;
    content->bytes = buffer_span(&entry);
    return ok;
}

bool unwrap_profile(struct span file, size_t max_inflated, struct content *content,
                    struct error *error)
{
    *content = (struct content){.type = CONTENT_ART_PROFILE, .bytes = file};
    if (is_gzip(file) && !open_gzip(content, max_inflated, error)) {
        return false;
    }
    if (is_zstd(file) && !open_zstd(content, max_inflated, error)) {
        return false;
    }
    if (is_zip(content->bytes)) {
        return open_zip(content, max_inflated, error);
    }
    if (is_profile(content->bytes)) {
        return true;
    }
    content->type = type_by_magic(content->bytes);
    return content->type != CONTENT_TEXT_PROFILE || near_miss_check_text(content->bytes, error);
}
