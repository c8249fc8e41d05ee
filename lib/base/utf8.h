/* Checks that bytes are printable UTF-8, and escapes those that are not. Any thread. */
#ifndef FLEETPROF_BASE_UTF8_H
#define FLEETPROF_BASE_UTF8_H

#include "base/buffer.h"

enum {
    LABEL_MAX_BYTES = 255
};

/* Reads the character that `text` starts with, and returns its size; 0 if it is ill-formed. */
size_t utf8_decode(const char *text, uint32_t *character);

static inline bool utf8_is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character <= 0x9f);
}

/* The size of the well-formed, non-control character that `text` starts with; 0 if none. */
size_t utf8_printable_size(const char *text);

/* Appends `text` with each control character and ill-formed byte written as \xNN. */
void utf8_append_printable(struct buffer *out, const char *text);

/* Checks the name of a device, build or the like: 1 to 255 bytes of printable UTF-8. */
bool label_check(const char *what, const char *label, struct error *error);
/* ERROR_INVALID unless each character is printable. */
bool printable_check(const char *text, struct error *error);

#endif
