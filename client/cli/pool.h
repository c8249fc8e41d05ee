/*
 * The client runs one command on one thread and exits. So all its memory, cJSON's included, belongs
 * to one pool that is emptied at exit, and running out of it ends the program. Nobody owns a
 * pointer; release() is for what is large or made over and over.
 */
#ifndef FLEETPROF_CLIENT_POOL_H
#define FLEETPROF_CLIENT_POOL_H

#include <stddef.h>

/* Zeroed, and never NULL. */
void *allocate(size_t size) __attribute__((returns_nonnull));
void release(void *memory);
void release_all(void);

/* A growable array, empty when zeroed: struct numbers { LIST_FIELDS(int); }; */
#define LIST_FIELDS(type)                                                                          \
    type *at;                                                                                      \
    size_t count;                                                                                  \
    size_t capacity

#define list_push(list, ...)                                                                       \
    ((list)->at = grow((list)->at, &(list)->capacity, (list)->count + 1, sizeof *(list)->at),      \
     (list)->at[(list)->count] = (__VA_ARGS__), (void)(list)->count++)

/* Returns an array with room for `wanted` elements, and those of the old one. */
void *grow(void *elements, size_t *capacity, size_t wanted, size_t element_size)
    __attribute__((returns_nonnull));

#endif
