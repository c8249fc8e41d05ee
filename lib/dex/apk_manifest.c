/*
 * Compiled XML is one chunk that holds further chunks: a pool of strings, and then one for each
 * tag. A chunk starts with its type, the size of its header and its whole size. The package is an
 * attribute of the first tag.
 */
#include "dex/apk_manifest.h"

#include "base/cursor.h"

enum {
    CHUNK_STRINGS = 0x0001,
    CHUNK_XML = 0x0003,
    CHUNK_START_TAG = 0x0102,
    CHUNK_PREFIX_BYTES = 8,
    STRINGS_ARE_UTF8 = 1 << 8,
    VALUE_IS_STRING = 3,
};

#define NO_STRING UINT32_MAX

struct xml_chunk {
    uint16_t type;
    struct span whole;
    struct cursor header; /* after the type and the sizes */
    struct cursor body;
};

struct xml_strings {
    struct span offsets;
    struct span text;
    bool is_utf8;
};

/* False at the end, or if the chunk does not fit. */
static bool take_chunk(struct cursor *in, struct xml_chunk *chunk)
{
    struct cursor prefix = *in;
    chunk->type = cursor_u16(&prefix);
    uint16_t header_size = cursor_u16(&prefix);
    uint32_t size = cursor_u32(&prefix);

    if (header_size < CHUNK_PREFIX_BYTES || size < header_size || size > cursor_left(in)) {
        return false;
    }
    chunk->whole = cursor_take(in, size);
    chunk->header = cursor_from((struct span){chunk->whole.data, header_size}, CHUNK_PREFIX_BYTES);
    chunk->body = cursor_from(chunk->whole, header_size);
    return true;
}

static struct xml_strings read_pool(struct xml_chunk *chunk)
{
    uint32_t count = cursor_u32(&chunk->header);
    cursor_u32(&chunk->header); /* the count of styles */
    uint32_t flags = cursor_u32(&chunk->header);
    struct cursor text = cursor_from(chunk->whole, cursor_u32(&chunk->header));

    return (struct xml_strings){
        .offsets = cursor_take(&chunk->body, (uint64_t)count * sizeof(uint32_t)),
        .text = cursor_take_rest(&text),
        .is_utf8 = flags & STRINGS_ARE_UTF8,
    };
}

/* A length is one unit, or two if the first has its top bit set. */
static uint64_t take_length(struct cursor *in, size_t unit_bytes)
{
    unsigned bits = 8 * (unsigned)unit_bytes;
    uint64_t top_bit = UINT64_C(1) << (bits - 1);
    uint64_t first = cursor_integer(in, unit_bytes);

    if (!(first & top_bit)) {
        return first;
    }
    return (first - top_bit) << bits | cursor_integer(in, unit_bytes);
}

static bool is_name_character(uint64_t unit)
{
    bool is_letter = (unit >= 'a' && unit <= 'z') || (unit >= 'A' && unit <= 'Z');
    bool is_digit = unit >= '0' && unit <= '9';

    return is_letter || is_digit || unit == '_' || unit == '.';
}

/* False unless the pool has the string, and it could be a package's name. */
static bool read_name(const struct xml_strings *pool, uint32_t index, struct package_name *name)
{
    struct cursor offset = cursor_from(pool->offsets, (uint64_t)index * sizeof(uint32_t));
    struct cursor in = cursor_from(pool->text, cursor_u32(&offset));
    size_t unit_bytes = pool->is_utf8 ? 1 : 2;

    if (pool->is_utf8) {
        take_length(&in, unit_bytes); /* its length in UTF-16 comes first */
    }
    uint64_t length = take_length(&in, unit_bytes);
    if (offset.overrun || length == 0 || length >= sizeof name->text) {
        return false;
    }
    for (size_t i = 0; i < length; i++) {
        uint64_t unit = cursor_integer(&in, unit_bytes);
        if (!is_name_character(unit)) {
            return false;
        }
        name->text[i] = (char)unit;
    }
    name->text[length] = '\0';
    return true;
}

static bool string_is(const struct xml_strings *pool, uint32_t index, const char *wanted)
{
    struct package_name name;
    return read_name(pool, index, &name) && strcmp(name.text, wanted) == 0;
}

/* The string that the tag's "package" attribute holds, or NO_STRING. */
static uint32_t find_package(const struct xml_strings *pool, struct xml_chunk *chunk)
{
    struct span tag = cursor_take_rest(&chunk->body);
    struct cursor in = cursor_over(tag);
    cursor_u32(&in); /* the tag's namespace */
    uint32_t tag_name = cursor_u32(&in);
    uint16_t first = cursor_u16(&in);
    uint16_t stride = cursor_u16(&in);
    uint16_t count = cursor_u16(&in);

    if (in.overrun || !string_is(pool, tag_name, "manifest")) {
        return NO_STRING;
    }
    for (uint64_t i = 0; i < count; i++) {
        in = cursor_from(tag, first + i * stride);
        uint32_t namespace = cursor_u32(&in);
        uint32_t name = cursor_u32(&in);
        uint32_t as_written = cursor_u32(&in);
        cursor_take(&in, 3); /* the typed value's size, and padding */
        uint8_t type = cursor_u8(&in);
        uint32_t value = cursor_u32(&in);
        if (!in.overrun && namespace == NO_STRING && string_is(pool, name, "package")) {
            return type == VALUE_IS_STRING ? value : as_written;
        }
    }
    return NO_STRING;
}

bool apk_manifest_package(struct span manifest, struct package_name *package, struct error *error)
{
    struct cursor in = cursor_over(manifest);
    struct xml_strings pool = {0};
    struct xml_chunk document;

    if (!take_chunk(&in, &document) || document.type != CHUNK_XML) {
        return error_set(error, ERROR_BAD_FILE, "it is not compiled XML, or is cut short");
    }
    for (struct xml_chunk chunk; take_chunk(&document.body, &chunk);) {
        if (chunk.type == CHUNK_STRINGS) {
            pool = read_pool(&chunk);
        } else if (chunk.type == CHUNK_START_TAG) {
            if (read_name(&pool, find_package(&pool, &chunk), package)) {
                return true;
            }
            break;
        }
    }
    return error_set(error, ERROR_BAD_FILE, "it names no valid package");
}
