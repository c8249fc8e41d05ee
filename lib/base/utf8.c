#include "base/utf8.h"

size_t utf8_decode(const char *text, uint32_t *character)
{
    /* By size. A smaller value has a shorter spelling. */
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;

    *character = bytes[0];
    if (bytes[0] < 0x80) {
        return 1;
    }
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8) {
        return 0;
    }
    size_t size = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        value = value << 6 | (bytes[i] & 0x3f);
    }
    *character = value;
    bool surrogate = value >= 0xd800 && value <= 0xdfff;
    return value >= least[size] && value <= 0x10ffff && !surrogate ? size : 0;
}

size_t utf8_printable_size(const char *text)
{
    uint32_t character = (uint8_t)*text;
    size_t size = character < 0x80 ? 1 : utf8_decode(text, &character);

    return utf8_is_control(character) ? 0 : size;
}

void utf8_append_printable(struct buffer *out, const char *text)
{
    while (*text) {
        const char *end = text;
        for (size_t size = utf8_printable_size(end); size > 0; size = utf8_printable_size(end)) {
            end += size;
        }
        buffer_append(out, text, (size_t)(end - text));
        if (*end) {
            buffer_printf(out, "\\x%02x", (uint8_t)*end++);
        }
        text = end;
    }
}

bool printable_check(const char *text, struct error *error)
{
    for (size_t size; *text; text += size) {
        size = utf8_printable_size(text);
        if (size == 0) {
            return error_set(error, ERROR_INVALID, "has a control character or invalid UTF-8");
        }
    }
    return true;
}

bool label_check(const char *what, const char *label, struct error *error)
{
    size_t length = label ? strlen(label) : 0;

    if (length == 0) {
        return error_set(error, ERROR_INVALID, "the %s is missing or empty", what);
    }
    if (length > LABEL_MAX_BYTES) {
        return error_set(error, ERROR_INVALID, "the %s has %zu bytes; the limit is %d", what,
                         length, LABEL_MAX_BYTES);
    }
    for (size_t at = 0, size; at < length; at += size) {
        size = utf8_printable_size(label + at);
        if (size == 0) {
            return error_set(error, ERROR_INVALID,
                             "the %s has a control character or invalid UTF-8 at byte %zu", what,
                             at + 1);
        }
    }
    return true;
}
