/*
 * Strings of bits, lowest first, and two ways to rearrange them by a mask. Gathering keeps the bits
 * where the mask has a one, and closes the gaps. Scattering puts them back.
 *
 * A zeroed string owns nothing, and needs bit_string_zero() before it is read. A function that
 * returns a bool is false if memory runs out. One thread at a time.
 */
#ifndef FLEETPROF_ART_BIT_STRING_H
#define FLEETPROF_ART_BIT_STRING_H

#include "base/cpu.h"
#include "base/cursor.h"
#include "base/vec.h"

enum {
    WORD_BITS = 64
};

/* Zeros follow the last bit, for a whole word at least, so that no loop has a special last step. */
struct bit_string {
    VEC(uint64_t) words;
    size_t size;
};

void bit_string_fini(struct bit_string *string);
/* These two replace the string with `size` zeros, or ones. */
bool bit_string_zero(struct bit_string *string, size_t size);
bool bit_string_fill(struct bit_string *string, size_t size);
/*
 * To write a string's words by hand: make room for the most that it can have, and then give its
 * size. The first word starts as zero. The one at the position `size` must have no bit from there
 * on.
 */
bool bit_string_begin(struct bit_string *string, size_t most);
void bit_string_end(struct bit_string *string, size_t size);
size_t bit_string_ones(const struct bit_string *string);

/* `from` is as long as the mask. */
bool bit_string_gather(struct bit_string *out, const struct bit_string *from,
                       const struct bit_string *mask);
/* `from` has a bit for each one in the mask. */
bool bit_string_scatter(struct bit_string *out, const struct bit_string *from,
                        const struct bit_string *mask);

/* The bits in whole bytes, without their number. If there are too few, the string is empty. */
void bit_string_put(const struct bit_string *string, struct buffer *out);
bool bit_string_get(struct bit_string *string, size_t size, struct cursor *in);

/* The rest is for inner loops. `natively` is what cpu_gathers_bits() has said. */

static inline unsigned word_ones(uint64_t word)
{
    return (unsigned)__builtin_popcountll(word);
}

static inline uint64_t word_gather(uint64_t word, uint64_t mask, bool natively)
{
    uint64_t gathered = 0;

    if (natively) {
        return cpu_gather_bits(word, mask);
    }
    for (unsigned to = 0; mask; mask &= mask - 1, to++) {
        gathered |= (word >> __builtin_ctzll(mask) & 1) << to;
    }
    return gathered;
}

static inline uint64_t word_scatter(uint64_t word, uint64_t mask, bool natively)
{
    uint64_t scattered = 0;

    if (natively) {
        return cpu_scatter_bits(word, mask);
    }
    for (; mask; mask &= mask - 1, word >>= 1) {
        scattered |= (word & 1) << __builtin_ctzll(mask);
    }
    return scattered;
}

static inline void bit_set(uint64_t *words, size_t position)
{
    words[position / WORD_BITS] |= UINT64_C(1) << position % WORD_BITS;
}

/* The 64 bits from `position` on, which is at most the string's size. */
static inline uint64_t bits_at(const uint64_t *words, size_t position)
{
    const uint64_t *first = words + position / WORD_BITS;

    /* In two steps, since a shift by 64 is undefined. */
    return first[0] >> position % WORD_BITS | first[1] << 1 << ~position % WORD_BITS;
}

/* Appends up to 64 bits at `position`, where the last call has ended. It begins the next word. */
static inline void bits_write(uint64_t *words, size_t position, uint64_t bits)
{
    uint64_t *first = words + position / WORD_BITS;

    first[0] |= bits << position % WORD_BITS;
    first[1] = bits >> 1 >> ~position % WORD_BITS;
}

#endif
