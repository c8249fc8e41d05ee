#include "api/escape.h"

#include <ctype.h>

#include "base/utf8.h"

/* Writes `mark` before each character that `needs_mark`, and unprintable bytes as \xNN. */
static void append_marked(struct buffer *out, const char *text, int (*needs_mark)(int), char mark)
{
    while (*text) {
        size_t size = utf8_printable_size(text);
        if (size == 0) {
            buffer_printf(out, "\\x%02x", (uint8_t)*text++);
            continue;
        }
        if (size == 1 && needs_mark(*text)) {
            buffer_u8(out, (uint8_t)mark);
        }
        buffer_append(out, text, size);
        text += size;
    }
}

static int is_quote(int character)
{
    return character == '"';
}

void csv_append(struct buffer *out, const char *text)
{
    char first = text[strspn(text, " ")];

    /* Always quoted, since some spreadsheets also split at the semicolons of a descriptor. */
    buffer_text(out, first && strchr("=+-@", first) ? "\"'" : "\"");
    append_marked(out, text, is_quote, '"');
    buffer_u8(out, '"');
}

/* These few are markup only near the start of a line, where these texts never are, or nowhere. */
static int is_markup(int character)
{
    return ispunct(character) && !strchr(".-,=/", character);
}

void markdown_append(struct buffer *out, const char *text)
{
    /* GitHub makes a link of "www." and what follows. */
    append_marked(out, text, strcasestr(text, "www.") ? ispunct : is_markup, '\\');
}
