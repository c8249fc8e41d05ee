/*
 * A span borrows bytes; a buffer owns them and grows. A zeroed buffer is empty.
 *
 * When memory runs out a buffer remembers it, so a run of appends needs one buffer_check() at its
 * end. Integers are little-endian. A buffer belongs to one thread at a time.
 */
#ifndef FLEETPROF_BASE_BUFFER_H
#define FLEETPROF_BASE_BUFFER_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/error.h"

struct span {
    const uint8_t *data;
    size_t size;
};

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

enum {
    VARINT_MAX_BYTES = 10
};

void buffer_fini(struct buffer *buffer);
/* For buffer_reserve(). */
bool buffer_grow(struct buffer *buffer, size_t more);
void buffer_append(struct buffer *buffer, const void *data, size_t size);
/* Appends the text without its NUL. */
void buffer_text(struct buffer *buffer, const char *text);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);
/* The content with a NUL after it that does not count in its size; NULL if an append failed. */
const char *buffer_string(struct buffer *buffer);

static inline struct span span_of_text(const char *text)
{
    return (struct span){(const uint8_t *)text, strlen(text)};
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_starts_with(struct span span, const void *prefix, size_t size)
{
    return span.size >= size && memcmp(span.data, prefix, size) == 0;
}

static inline bool span_has_prefix(struct span span, const char *text)
{
    return span_starts_with(span, text, strlen(text));
}

static inline bool span_ends_with(struct span span, struct span end)
{
    return span.size >= end.size &&
           memcmp(span.data + span.size - end.size, end.data, end.size) == 0;
}

static inline bool span_has_suffix(struct span span, const char *text)
{
    return span_ends_with(span, span_of_text(text));
}

static inline bool span_contains(struct span span, const char *text)
{
    return span.data && memmem(span.data, span.size, text, strlen(text));
}

/* The part before the first `mark`, or the whole span if there is none. */
static inline struct span span_before(struct span span, char mark)
{
    const uint8_t *found = memchr(span.data, mark, span.size);
    return (struct span){span.data, found ? (size_t)(found - span.data) : span.size};
}

static inline struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer->data, buffer->size};
}

static inline bool buffer_check(const struct buffer *buffer, struct error *error)
{
    if (buffer->failed) {
        return error_no_memory(error);
    }
    return true;
}

/* Room for `more` bytes at the end, or NULL. The caller adds what it wrote to `size`. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t more)
{
    if (more >= buffer->capacity - buffer->size && !buffer_grow(buffer, more)) {
        return NULL;
    }
    return buffer->data + buffer->size;
}

/* Appends the low `size` bytes of `value`. */
static inline void buffer_integer(struct buffer *buffer, uint64_t value, size_t size)
{
    uint8_t *room = buffer_reserve(buffer, sizeof value);
    if (room) {
        memcpy(room, &value, sizeof value);
        buffer->size += size;
    }
}

static inline void buffer_u8(struct buffer *buffer, uint8_t value)
{
    buffer_integer(buffer, value, sizeof value);
}

static inline void buffer_u16(struct buffer *buffer, uint16_t value)
{
    buffer_integer(buffer, value, sizeof value);
}

static inline void buffer_u32(struct buffer *buffer, uint32_t value)
{
    buffer_integer(buffer, value, sizeof value);
}

/* Writes unsigned LEB128 into reserved room and returns its end. */
static inline uint8_t *varint_put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        *out++ = (uint8_t)(value | 0x80);
    }
    *out = (uint8_t)value;
    return out + 1;
}

static inline void buffer_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *room = buffer_reserve(buffer, VARINT_MAX_BYTES);
    if (room) {
        buffer->size += (size_t)(varint_put(room, value) - room);
    }
}

#endif
