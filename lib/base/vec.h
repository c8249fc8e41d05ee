/*
 * Growable arrays of any type. A zeroed vector is empty; its owner calls vec_free().
 * The macros evaluate their arguments more than once, and are false when memory runs out.
 */
#ifndef FLEETPROF_BASE_VEC_H
#define FLEETPROF_BASE_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */

#include "base/budget.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* The fields of a vector, for giving it a name: struct numbers { VEC_FIELDS(int); }; */
#define VEC_FIELDS(type)                                                                           \
    type *at;                                                                                      \
    size_t count;                                                                                  \
    size_t capacity

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        VEC_FIELDS(type);                                                                          \
    }

/* Makes room for `total` elements in all. */
#define vec_reserve(vec, total)                                                                    \
    ((total) <= (vec)->capacity ||                                                                 \
     vec_grow(&(vec)->at, &(vec)->capacity, (total), sizeof *(vec)->at))

/* Makes the vector `total` zeroed elements. */
#define vec_zeroed(vec, total)                                                                     \
    (vec_reserve((vec), (total)) &&                                                                \
     ((vec)->count = vec_zero((vec)->at, (total), sizeof *(vec)->at), true))

#define vec_push(vec, ...)                                                                         \
    (vec_reserve((vec), (vec)->count + 1) &&                                                       \
     ((vec)->at[(vec)->count] = (__VA_ARGS__), (vec)->count++, true))

#define vec_last(vec) (&(vec)->at[(vec)->count - 1])

#define vec_sort(vec, compare)                                                                     \
    ((vec)->count > 1 ? qsort((vec)->at, (vec)->count, sizeof *(vec)->at, (compare)) : (void)0)

/* The element of a sorted vector that equals *key, or NULL. */
#define vec_find(vec, key, compare)                                                                \
    ((vec)->count ? bsearch((key), (vec)->at, (vec)->count, sizeof *(vec)->at, (compare)) : NULL)

#define vec_free(vec)                                                                              \
    (budget_free((vec)->at), (vec)->at = NULL, (void)((vec)->count = (vec)->capacity = 0))

bool vec_grow(void *address_of_pointer, size_t *capacity, size_t total, size_t element_size);
size_t vec_zero(void *elements, size_t count, size_t element_size);

/* Borrowed strings. */
struct strings {
    VEC_FIELDS(const char *);
};

/* Orders two `const char *` elements by their bytes. */
int strings_compare(const void *left, const void *right);
void strings_sort_unique(struct strings *strings);
/* Works on unsorted strings, in linear time. */
bool strings_contain(const struct strings *strings, const char *wanted);

#endif
