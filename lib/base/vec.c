#include "base/vec.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 8
};

bool vec_grow(void *address_of_pointer, size_t *capacity, size_t total, size_t element_size)
{
    size_t wanted = MAX(MAX(total, FIRST_CAPACITY), *capacity + *capacity / 2);
    void *elements;

    /* The pointer's real type is the caller's, so it is moved as bytes. */
    memcpy(&elements, address_of_pointer, sizeof elements);
    elements = budget_reallocarray(elements, wanted, element_size);
    if (!elements) {
        return false;
    }
    memcpy(address_of_pointer, &elements, sizeof elements);
    *capacity = wanted;
    return true;
}

size_t vec_zero(void *elements, size_t count, size_t element_size)
{
    if (count > 0) {
        memset(elements, 0, count * element_size);
    }
    return count;
}

int strings_compare(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void strings_sort_unique(struct strings *strings)
{
    size_t kept = 0;

    vec_sort(strings, strings_compare);
    for (size_t i = 0; i < strings->count; i++) {
        if (kept == 0 || strcmp(strings->at[kept - 1], strings->at[i]) != 0) {
            strings->at[kept++] = strings->at[i];
        }
    }
    strings->count = kept;
}

bool strings_contain(const struct strings *strings, const char *wanted)
{
    for (size_t i = 0; i < strings->count; i++) {
        if (strcmp(strings->at[i], wanted) == 0) {
            return true;
        }
    }
    return false;
}
