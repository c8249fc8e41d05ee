#include "dex/dex_names.h"

#include <assert.h>

static const char primitives[] = "VZBSCIJFD";

static char *put_surrogate(char *out, uint32_t unit)
{
    *out++ = (char)(0xe0 | unit >> 12);
    *out++ = (char)(0x80 | (unit >> 6 & 0x3f));
    *out++ = (char)(0x80 | (unit & 0x3f));
    return out;
}

bool dex_spell_into(struct span text, char *out, size_t room)
{
    const char *end = out + room;
    for (size_t i = 0; i < text.size; i++) {
        const uint8_t *in = text.data + i;
        bool is_pair = in[0] >= 0xf0 && text.size - i >= 4;
        if (end - out < (is_pair ? 6 : 1)) {
            return false;
        }
        if (is_pair) {
            uint32_t point =
                (in[0] & 7U) << 18 | (in[1] & 0x3fU) << 12 | (in[2] & 0x3fU) << 6 | (in[3] & 0x3fU);
            out = put_surrogate(out, 0xd800 | ((point - 0x10000) >> 10 & 0x3ff));
            out = put_surrogate(out, 0xdc00 | (point & 0x3ff));
            i += 3;
        } else {
            *out++ = (char)in[0];
        }
    }
    *out = '\0';
    return true;
}

bool dex_spell(struct span text, struct dex_spelling *spelling)
{
    return dex_spell_into(text, spelling->text, DEX_MAX_NAME_BYTES);
}

char *dex_spell_copy(struct arena *arena, struct span text)
{
    size_t wide = 0;
    for (size_t i = 0; i < text.size; i++) {
        wide += text.data[i] >= 0xf0;
    }
    if (wide == 0) {
        return arena_copy(arena, text.data, text.size);
    }
    size_t room = text.size + 2 * wide; /* four bytes become six */
    char *copy = arena_array(arena, room + 1, 1);
    if (!copy) {
        return NULL;
    }
    bool fits = dex_spell_into(text, copy, room);
    assert(fits);
    return copy;
}

size_t dex_descriptor_size(const char *text)
{
    const char *last = text + strspn(text, "[");
    if (*last == 'L') {
        last = strchr(last, ';');
    } else if (*last == '\0' || !strchr(primitives, *last)) {
        return 0;
    }
    return last ? (size_t)(last - text) + 1 : 0;
}

/* 0xc0 starts a NUL, and no modified UTF-8 has a byte from 0xf0 on. */
static bool is_plain(const uint8_t *text, size_t size)
{
    static const bool reserved[256] = {
        ['('] = true, [')'] = true, [';'] = true, ['['] = true, [0x7f] = true, [0xc0] = true,
    };
    bool faulty = size == 0;
    for (size_t i = 0; i < size; i++) {
        faulty |= reserved[text[i]] | ((uint8_t)(text[i] - ' ') >= 0xf0 - ' ');
    }
    return !faulty;
}

bool dex_is_descriptor(struct span name)
{
    while (name.size > 0 && name.data[0] == '[') {
        name.data++;
        name.size--;
    }
    if (name.size == 1) {
        return name.data[0] != '\0' && strchr(primitives, name.data[0]);
    }
    bool is_framed = name.size > 2 && name.data[0] == 'L' && name.data[name.size - 1] == ';';
    return is_framed && is_plain(name.data + 1, name.size - 2);
}

bool dex_is_method_name(struct span name)
{
    return is_plain(name.data, name.size);
}

bool dex_is_signature(const char *text)
{
    if (*text++ != '(') {
        return false;
    }
    while (*text != ')') {
        struct span type = {(const uint8_t *)text, dex_descriptor_size(text)};
        if (!dex_is_descriptor(type)) {
            return false;
        }
        text += type.size;
    }
    return dex_is_descriptor(span_of_text(text + 1));
}
