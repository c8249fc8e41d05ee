#include "pool.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Precedes each allocation, and links it into the pool. */
struct block {
    alignas(max_align_t) struct block *previous;
    struct block *next;
};

static struct block *newest;

void *allocate(size_t size)
{
    struct block *block = size < SIZE_MAX / 2 ? calloc(1, sizeof *block + size) : NULL;
    if (!block) {
        fputs("fleetprof: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    block->next = newest;
    if (newest) {
        newest->previous = block;
    }
    newest = block;
    return block + 1;
}

void release(void *memory)
{
    if (!memory) {
        return;
    }
    struct block *block = (struct block *)memory - 1;
    *(block->previous ? &block->previous->next : &newest) = block->next;
    if (block->next) {
        block->next->previous = block->previous;
    }
    free(block);
}

void release_all(void)
{
    while (newest) {
        struct block *next = newest->next;
        free(newest);
        newest = next;
    }
}

void *grow(void *elements, size_t *capacity, size_t wanted, size_t element_size)
{
    if (elements && wanted <= *capacity) {
        return elements;
    }
    size_t room = wanted > 2 * *capacity ? wanted : 2 * *capacity;
    void *larger = allocate(room < SIZE_MAX / element_size ? room * element_size : SIZE_MAX);
    if (elements) {
        memcpy(larger, elements, *capacity * element_size);
        release(elements);
    }
    *capacity = room;
    return larger;
}
