#include "kinds/art/count/numbering.h"

enum {
    SMALLEST_TABLE_BITS = 6,
    CELLS_PER_KEY = 2
};

void numbering_fini(struct numbering *numbering)
{
    vec_free(&numbering->keys);
    vec_free(&numbering->hashed);
    free(numbering->direct);
    numbering->direct = NULL;
}

void numbering_clear(struct numbering *numbering)
{
    for (size_t i = 0; i < numbering->keys.count; i++) {
        if (numbering->keys.at[i] < NUMBERING_DIRECT_KEYS) {
            numbering->direct[numbering->keys.at[i]] = 0;
        }
    }
    numbering->keys.count = 0;
    numbering->hashed.count = 0;
}

static bool rehash(struct numbering *numbering, size_t cells)
{
    unsigned bits = SMALLEST_TABLE_BITS;
    while ((size_t)1 << bits < cells) {
        bits++;
    }
    if (!vec_zeroed(&numbering->hashed, (size_t)1 << bits)) {
        return false;
    }
    numbering->hash_shift = 64 - bits;
    for (size_t i = 0; i < numbering->keys.count; i++) {
        *numbering_cell(numbering, numbering->keys.at[i]) = (uint32_t)i + 1;
    }
    return true;
}

bool numbering_reserve(struct numbering *numbering, size_t more)
{
    size_t total = numbering->keys.count + more;

    if (!numbering->direct) {
        numbering->direct = calloc(NUMBERING_DIRECT_KEYS, sizeof *numbering->direct);
        arc4random_buf(&numbering->multiplier, sizeof numbering->multiplier);
        numbering->multiplier |= 1;
    }
    if (!numbering->direct || !vec_reserve(&numbering->keys, total)) {
        return false;
    }
    return total * CELLS_PER_KEY <= numbering->hashed.count ||
           rehash(numbering, 2 * total * CELLS_PER_KEY);
}
