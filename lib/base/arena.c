#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/vec.h"

/* Blocks grow with the arena, so that small arenas stay small and large ones allocate seldom. */
enum {
    SMALLEST_BLOCK = 1 << 10,
    LARGEST_BLOCK = 1 << 18
};

struct arena_block {
    struct arena_block *next;
    size_t used;
    size_t size;
    alignas(max_align_t) uint8_t data[];
};

void arena_fini(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *block = arena->blocks;
        arena->blocks = block->next;
        budget_free(block);
    }
    arena->total = 0;
}

static struct arena_block *add_block(struct arena *arena, size_t needed)
{
    size_t usual = MIN(MAX(arena->total, SMALLEST_BLOCK), LARGEST_BLOCK);
    bool alone = needed > usual / 4;
    size_t size = alone ? needed : usual;
    struct arena_block *block = budget_malloc(sizeof *block + size);
    if (!block) {
        return NULL;
    }
    /* A block for one large allocation goes second, leaving the current block in use. */
    struct arena_block **place = alone && arena->blocks ? &arena->blocks->next : &arena->blocks;
    *block = (struct arena_block){.next = *place, .size = size};
    *place = block;
    return block;
}

static void *allocate(struct arena *arena, size_t size)
{
    if (size > SIZE_MAX / 2) {
        return NULL;
    }
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    struct arena_block *block = arena->blocks;
    if (!block || size > block->size - block->used) {
        block = add_block(arena, size);
    }
    if (!block) {
        return NULL;
    }
    block->used += size;
    arena->total += size;
    return block->data + block->used - size;
}

void *arena_array(struct arena *arena, size_t count, size_t size)
{
    size_t total;

    if (__builtin_mul_overflow(count, size, &total)) {
        return NULL;
    }
    void *memory = allocate(arena, total);
    return memory ? memset(memory, 0, total) : NULL;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    uint8_t *copy = allocate(arena, size + 1);
    if (!copy) {
        return NULL;
    }
    copy[size] = '\0';
    return size ? memcpy(copy, data, size) : copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_vprintf(struct arena *arena, const char *format, va_list arguments)
{
    va_list again;

    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);

    size_t size = length > 0 ? (size_t)length + 1 : 1;
    char *text = allocate(arena, size);
    if (text) {
        vsnprintf(text, size, format, arguments);
    }
    return text;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

bool arena_grow(struct arena *arena, void *address_of_pointer, size_t *capacity,
                size_t element_size)
{
    size_t wanted = MAX(2 * *capacity, 4);
    void *larger = arena_array(arena, wanted, element_size);
    void *elements;

    if (!larger) {
        return false;
    }
    /* The pointer's real type is the caller's, so it is moved as bytes. */
    memcpy(&elements, address_of_pointer, sizeof elements);
    if (*capacity > 0) {
        memcpy(larger, elements, *capacity * element_size);
    }
    memcpy(address_of_pointer, &larger, sizeof larger);
    *capacity = wanted;
    return true;
}

bool arena_keep(struct arena *arena, struct span *bytes, struct error *error)
{
    bytes->data = arena_copy(arena, bytes->data, bytes->size);
    if (!bytes->data) {
        return error_no_memory(error);
    }
    return true;
}
