#include "base/shell.h"

#include <ctype.h>
#include <stdio.h>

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

static struct shell_words take_words(struct buffer *buffer)
{
    struct shell_words words;
    const char *text = buffer_string(buffer);

    (void)snprintf(words.text, sizeof words.text, "%s", text ? text : "");
    buffer_fini(buffer);
    return words;
}

struct shell_words shell_option(const char *option, const char *value)
{
    struct buffer text = {0};

    if (value && *value) {
        shell_append_option(&text, option, value);
    }
    return take_words(&text);
}

struct shell_words shell_operand(const char *word)
{
    struct buffer text = {0};

    buffer_text(&text, *word == '-' ? " -- " : " ");
    shell_append(&text, span_of_text(word));
    return take_words(&text);
}
