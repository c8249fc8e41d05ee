/*
 * Owns many allocations that are freed together. A zeroed arena is empty. Each function returns
 * NULL when memory runs out. An arena belongs to one thread at a time.
 */
#ifndef FLEETPROF_BASE_ARENA_H
#define FLEETPROF_BASE_ARENA_H

#include <stdarg.h>

#include "base/buffer.h"

struct arena {
    struct arena_block *blocks;
    size_t total; /* bytes handed out */
};

void arena_fini(struct arena *arena);
/* `count` zeroed elements, aligned for any type. */
void *arena_array(struct arena *arena, size_t count, size_t size);
/* A copy with a NUL after it. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_text(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
/*
 * vec_push() for a vector that dies with the arena, and must never meet the other macros that grow
 * or free one. False if memory runs out.
 */
#define arena_push(arena, vec, ...)                                                                \
    (((vec)->count < (vec)->capacity ||                                                            \
      arena_grow((arena), &(vec)->at, &(vec)->capacity, sizeof *(vec)->at)) &&                     \
     ((vec)->at[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))
bool arena_grow(struct arena *arena, void *address_of_pointer, size_t *capacity,
                size_t element_size);
/* Points `*bytes` at a copy of itself. */
bool arena_keep(struct arena *arena, struct span *bytes, struct error *error);

#endif
