#include "text/class_list.h"

#include "base/lines.h"
#include "base/vec.h"

static bool has_byte(struct span line, char byte)
{
    return memchr(line.data, byte, line.size) != NULL;
}

/* Whole lines, and far more of them than any licence at the top takes. */
static struct span beginning_of(struct span text)
{
    enum {
        ENOUGH_BYTES = 256 << 10
    };
    size_t size = MIN(text.size, ENOUGH_BYTES);

    while (size < text.size && text.data[size] != '\n' && text.data[size] != '\r') {
        size++;
    }
    return (struct span){text.data, size};
}

/* Most lines decide, so a stray one is reported as such and does not change the file's form. */
bool text_is_class_list(struct span text)
{
    struct lines lines;
    struct error not_text;
    size_t dotted = 0;
    size_t descriptors = 0;

    if (!lines_init(&lines, beginning_of(text), &not_text)) {
        return false;
    }
    for (struct span line; lines_next(&lines, &line);) {
        struct span name = line_without_comment(line);
        /* Both forms write an array of a primitive type alike. */
        if (span_has_prefix(name, "[") && !span_has_suffix(name, ";")) {
            continue;
        }
        bool is_descriptor = has_byte(name, '/') || has_byte(name, '>') || has_byte(name, '{') ||
                             (span_has_suffix(name, ";") && !has_byte(name, '.'));
        descriptors += is_descriptor;
        dotted += !is_descriptor && !has_byte(name, '*');
    }
    return dotted > descriptors;
}
