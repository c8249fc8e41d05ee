#include "dex/descriptor.h"

#include "base/cursor.h"

enum {
    MAX_DIMENSIONS = 255
};

/* The rest of the character that `lead` starts; zero if it is ill-formed. */
static uint32_t take_wide_character(struct cursor *text, uint8_t lead)
{
    if (lead < 0xc0 || lead >= 0xf8) {
        return 0;
    }
    int more = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    uint32_t code = lead & (0x3fU >> more);
    for (int i = 0; i < more; i++) {
        uint8_t byte = cursor_u8(text);
        if ((byte & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (byte & 0x3f);
    }
    return code;
}

static bool within(uint32_t code, uint32_t first, uint32_t last)
{
    return code - first <= last - first;
}

/* The ranges are those of SimpleNameChar in the dex format, from version 040. */
static bool take_wide_name_character(struct cursor *text, uint8_t lead)
{
    uint32_t code = take_wide_character(text, lead);
    if (within(code, 0xd800, 0xdbff)) {
        return within(take_wide_character(text, cursor_u8(text)), 0xdc00, 0xdfff);
    }
    bool is_separator = within(code, 0x200b, 0x200f) || within(code, 0x2028, 0x202e);
    bool is_reserved = within(code, 0xdc00, 0xdfff) || within(code, 0xfff0, 0xffff);
    return within(code, 0xa0, 0x10ffff) && !is_separator && !is_reserved;
}

static bool is_ascii_name_character(uint8_t byte)
{
    bool is_alphanumeric = within(byte | 0x20, 'a', 'z') || within(byte, '0', '9');
    bool is_dash = byte == '_' || byte == '-';

    return is_alphanumeric || is_dash || byte == '$' || byte == ' ';
}

/* What follows the "L": names joined by slashes, then a semicolon. */
static bool is_class_name(struct cursor text)
{
    bool in_name = false;
    for (;;) {
        uint8_t byte = cursor_u8(&text);
        if (is_ascii_name_character(byte) || take_wide_name_character(&text, byte)) {
            in_name = true;
        } else if (byte == '/' && in_name) {
            in_name = false;
        } else {
            return byte == ';' && in_name && cursor_left(&text) == 0;
        }
    }
}

bool descriptor_is_valid(const char *text, size_t size)
{
    struct cursor rest = cursor_over((struct span){(const uint8_t *)text, size});
    size_t dimensions = 0;
    uint8_t kind = cursor_u8(&rest);

    for (; kind == '['; kind = cursor_u8(&rest)) {
        dimensions++;
    }
    if (kind == '\0' || dimensions > MAX_DIMENSIONS) {
        return false;
    }
    if (kind == 'L') {
        return is_class_name(rest);
    }
    const char *primitives = dimensions == 0 ? "VBCDFIJSZ" : "BCDFIJSZ"; /* no array of void */
    return cursor_left(&rest) == 0 && strchr(primitives, kind);
}

static void append_replacing(struct buffer *out, const char *text, size_t size, char from, char to)
{
    uint8_t *room = buffer_reserve(out, size);
    if (room) {
        for (size_t i = 0; i < size; i++) {
            room[i] = (uint8_t)(text[i] == from ? to : text[i]);
        }
        out->size += size;
    }
}

static bool is_class_descriptor(const char *text, size_t size)
{
    return size > 2 && text[0] == 'L' && text[size - 1] == ';';
}

void append_dotted_name(struct buffer *out, const char *descriptor)
{
    size_t size = strlen(descriptor);
    size_t frame = is_class_descriptor(descriptor, size);
    append_replacing(out, descriptor + frame, size - 2 * frame, '/', '.');
}

void append_class_descriptor(struct buffer *out, const char *name)
{
    size_t size = strlen(name);
    bool framed = name[0] == '[' || is_class_descriptor(name, size);
    buffer_text(out, framed ? "" : "L");
    append_replacing(out, name, size, '.', '/');
    buffer_text(out, framed ? "" : ";");
}
