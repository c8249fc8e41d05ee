#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vec.h"

void buffer_fini(struct buffer *buffer)
{
    budget_free(buffer->data);
    *buffer = (struct buffer){0};
}

bool buffer_grow(struct buffer *buffer, size_t more)
{
    /* One spare byte, so that even an empty reservation yields a pointer. */
    if (more >= SIZE_MAX - buffer->size ||
        !vec_grow(&buffer->data, &buffer->capacity, buffer->size + more + 1, 1)) {
        buffer->failed = true;
        return false;
    }
    return true;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = buffer_reserve(buffer, size);
    if (room && size > 0) {
        memcpy(room, data, size);
        buffer->size += size;
    }
}

void buffer_text(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    char text[256]; /* most texts fit, and need not be formatted twice */
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char *room = (char *)buffer_reserve(buffer, size);
    if (!room) {
        return;
    }
    if (size < sizeof text) {
        memcpy(room, text, size + 1);
    } else {
        va_start(arguments, format);
        vsnprintf(room, size + 1, format, arguments);
        va_end(arguments);
    }
    buffer->size += size;
}

const char *buffer_string(struct buffer *buffer)
{
    uint8_t *end = buffer_reserve(buffer, 0);
    if (!end || buffer->failed) {
        return NULL;
    }
    *end = '\0';
    return (const char *)buffer->data;
}
