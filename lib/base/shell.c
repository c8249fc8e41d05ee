#include "base/shell.h"

#include <ctype.h>

void shell_append(struct buffer *out, struct span word)
{
    bool plain = word.size > 0;

    for (size_t i = 0; plain && i < word.size; i++) {
        uint8_t byte = word.data[i];
        plain = isalnum(byte) || (byte != '\0' && strchr("_-+=.,:/@%", byte));
    }
    buffer_text(out, plain ? "" : "'");
    for (size_t i = 0; i < word.size; i++) {
        if (word.data[i] == '\'') {
            buffer_text(out, "'\\''");
        } else {
            buffer_u8(out, word.data[i]);
        }
    }
    buffer_text(out, plain ? "" : "'");
}

void shell_append_option(struct buffer *out, const char *option, const char *value)
{
    buffer_printf(out, " %s%c", option, *value == '-' ? '=' : ' ');
    shell_append(out, span_of_text(value));
}
