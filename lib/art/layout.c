#include "art/layout.h"

#include "art/items.h"

enum {
    ALL_FLAGS = (1 << METHOD_FLAG_COUNT) - 1,
    REGULAR_BYTES = 1500000,
    BOOT_BYTES = 100000000,
};

static const struct layout layouts[] = {
    /* version, flags, group bytes, groups, key, ART's limit, calls, packed, first, sections */
    {1, METHOD_HOT, 2, 65535, 4096, SIZE_MAX, false, false, false, false},
    {5, METHOD_HOT, 1, 255, 4096, SIZE_MAX, true, false, false, false},
    {9, METHOD_LETTERS, 1, 255, 4096, SIZE_MAX, true, true, false, false},
    {10, METHOD_LETTERS, 1, 255, 4096, REGULAR_BYTES, true, true, true, false},
    {12, ALL_FLAGS, 2, 65535, 4096, BOOT_BYTES, true, true, true, false},
    {15, METHOD_LETTERS, 2, 65534, 1024, REGULAR_BYTES, true, true, true, true},
    {16, ALL_FLAGS, 2, 65534, 1024, BOOT_BYTES, true, true, true, true},
};

const struct layout *layout_of(int version)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        if (layouts[i].version == version) {
            return &layouts[i];
        }
    }
    return NULL;
}
