/*
 * Reads little-endian values from borrowed bytes. A read past the end yields zero, moves to the
 * end and sets `overrun`, so a run of reads needs one check.
 */
#ifndef FLEETPROF_BASE_CURSOR_H
#define FLEETPROF_BASE_CURSOR_H

#include "base/buffer.h"

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool overrun;
};

static inline struct cursor cursor_over(struct span bytes)
{
    return (struct cursor){bytes.data, bytes.size ? bytes.data + bytes.size : bytes.data, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->overrun = true;
}

static inline struct span cursor_take(struct cursor *cursor, uint64_t size)
{
    struct span taken = {cursor->at, 0};
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
    } else if (size > 0) {
        taken.size = size;
        cursor->at += size;
    }
    return taken;
}

static inline struct span cursor_take_rest(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_left(cursor));
}

/* Starts at `offset`, and is overrun if that is past the end. */
static inline struct cursor cursor_from(struct span bytes, uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes);
    cursor_take(&cursor, offset);
    return cursor;
}

static inline uint64_t cursor_integer(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    if (size > cursor_left(cursor)) {
        cursor_fail(cursor);
        return 0;
    }
    memcpy(&value, cursor->at, size);
    cursor->at += size;
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_integer(cursor, sizeof(uint8_t));
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_integer(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_integer(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_integer(cursor, sizeof(uint64_t));
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    if (__builtin_expect(cursor->at < cursor->end && *cursor->at < 0x80, 1)) {
        return *cursor->at++;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

/* One that is larger is an overrun too. So is any that needs more than 32 bits. */
static inline uint32_t cursor_varint_up_to(struct cursor *cursor, size_t most)
{
    uint64_t value = cursor_varint(cursor);
    if (value > most || value > UINT32_MAX) {
        cursor_fail(cursor);
        return 0;
    }
    return (uint32_t)value;
}

/* A NUL-terminated string, in place; "" on overrun. */
static inline const char *cursor_string(struct cursor *cursor)
{
    const uint8_t *start = cursor->at;
    const uint8_t *nul = start < cursor->end ? memchr(start, '\0', cursor_left(cursor)) : NULL;
    if (!nul) {
        cursor_fail(cursor);
        return "";
    }
    cursor->at = nul + 1;
    return (const char *)start;
}

#endif
