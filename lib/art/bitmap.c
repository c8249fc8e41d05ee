/*
 * Bitmaps are most of a boot profile, and about one bit in fifty is set, at places that no branch
 * predictor can guess. So they are read in loops with hardly a branch on the data. The first finds
 * the words in which any flag has a bit. Then each flag's bits are gathered from just those words.
 */
#include "art/bitmap.h"

#include <assert.h>

enum {
    BLOCK_WORDS = 64,
    BLOCK_BITS = BLOCK_WORDS * WORD_BITS,
};

static uint32_t stored_flags(struct bitmaps shape)
{
    return shape.flags & ~(uint32_t)METHOD_HOT;
}

uint64_t bitmaps_size(struct bitmaps shape)
{
    return ((uint64_t)__builtin_popcount(stored_flags(shape)) * shape.method_ids + 7) / 8;
}

static uint64_t word_at(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* The word that starts `shift` bits into the first of nine bytes. */
static uint64_t shifted_word_at(const uint8_t *bytes, unsigned shift)
{
    return word_at(bytes) >> shift | word_at(bytes + 1) << (8 - shift);
}

/* Reads one byte more than a block has. */
static void add_words(const uint8_t *restrict bytes, unsigned shift, uint64_t *restrict words)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        words[i] |= shifted_word_at(bytes + 8 * i, shift);
    }
}

/* As add_words(), for a bitmap's last block, which has only `bits`. */
static void add_last_words(const uint8_t *bytes, unsigned shift, size_t bits, uint64_t *words)
{
    uint8_t padded[BLOCK_BITS / 8 + 1] = {0};
    size_t whole = (shift + bits) / 8;
    size_t rest = (shift + bits) % 8;

    memcpy(padded, bytes, whole);
    if (rest > 0) {
        padded[whole] = bytes[whole] & ((1U << rest) - 1);
    }
    add_words(padded, shift, words);
}

/* Adds the methods from `first` on that any of the bitmaps has. */
static void add_block(struct bitmaps shape, const uint8_t *bytes, size_t first, uint64_t *words)
{
    size_t left = shape.method_ids - first;
    uint64_t bit = first;

    for (uint32_t flags = stored_flags(shape); flags; flags &= flags - 1) {
        if (left >= BLOCK_BITS + 8) {
            add_words(bytes + bit / 8, bit % 8, words);
        } else {
            add_last_words(bytes + bit / 8, bit % 8, MIN(left, BLOCK_BITS), words);
        }
        bit += shape.method_ids;
    }
}

/* The hot methods as one more bitmap, in whole blocks, and then a spare word. */
struct hot_bitmap {
    size_t count;
    uint64_t words[HOT_METHOD_LIMIT / WORD_BITS + 1];
};

/* The methods are in order, so a word is built up in a register and never read back. */
static void mark_hot(const struct method *methods, size_t count, struct hot_bitmap *hot)
{
    uint64_t word = 0;
    uint32_t place = 0;

    hot->count = count > 0 ? (methods[count - 1].index / BLOCK_BITS + 1) * BLOCK_WORDS : 0;
    vec_zero(hot->words, hot->count + 1, sizeof *hot->words);
    for (size_t i = 0; i < count; i++) {
        uint32_t index = methods[i].index;
        word = (word & -(uint64_t)(index / WORD_BITS == place)) | UINT64_C(1) << index % WORD_BITS;
        place = index / WORD_BITS;
        hot->words[place] = word;
    }
}

static bool find_methods(struct bitmaps shape, const uint8_t *bytes, const struct hot_bitmap *hot,
                         struct index_set *set, struct error *error)
{
    size_t size = 0;

    /* One more block's words are written before they turn out to be past the limit. */
    if (!index_set_reserve(set, MIN(shape.method_ids, METHOD_LIMIT) / WORD_BITS + BLOCK_WORDS)) {
        return error_no_memory(error);
    }
    struct index_word *out = set->words.at;
    for (size_t first = 0; first < shape.method_ids; first += BLOCK_BITS) {
        uint32_t place = (uint32_t)(first / WORD_BITS);
        const struct index_word *before = out;
        uint64_t words[BLOCK_WORDS];
        if (place < hot->count) {
            memcpy(words, hot->words + place, sizeof words);
        } else {
            memset(words, 0, sizeof words);
        }
        add_block(shape, bytes, first, words);
#pragma GCC unroll 4
        for (uint32_t i = 0; i < BLOCK_WORDS; i++) {
            *out = (struct index_word){words[i], place + i};
            out += words[i] != 0;
        }
        if (first >= METHOD_LIMIT && out > before) {
            return error_set(error, ERROR_TOO_LARGE,
                             "a method past the limit of %d in one dex file has a flag",
                             METHOD_LIMIT);
        }
    }
    for (const struct index_word *word = set->words.at; word < out; word++) {
        size += word_ones(word->bits);
    }
    index_set_end(set, out, size);
    return true;
}

/* Takes the set's bits of the bitmap that starts at `first_bit`. They are zero past the bytes. */
static bool gather_plane(bool natively, const struct index_set *set, struct span bytes,
                         uint64_t first_bit, struct bit_string *plane)
{
    const struct index_word *word = set->words.at;
    unsigned shift = first_bit % 8;
    struct cursor bitmap = cursor_from(bytes, first_bit / 8);
    size_t whole_words = (cursor_left(&bitmap) - 1) / 8;

    if (!bit_string_zero(plane, set->size)) {
        return false;
    }
    uint64_t *out = plane->words.at;
    size_t position = 0;
    for (; word->bits && word->place < whole_words; word++) {
        uint64_t bits = shifted_word_at(bitmap.at + (size_t)word->place * 8, shift);
        uint64_t members = word->bits;
        bits_write(out, position, word_gather(bits, members, natively));
        position += word_ones(members);
    }
    if (word->bits && word->place == whole_words) {
        cursor_take(&bitmap, whole_words * 8);
        uint64_t bits = cursor_integer(&bitmap, cursor_left(&bitmap)) >> shift;
        bits_write(out, position, word_gather(bits, word->bits, natively));
    }
    return true;
}

static bool read_bitmaps(bool natively, struct bitmaps shape, const uint8_t *bytes,
                         const struct method *hot_methods, size_t hot_count,
                         struct method_bits *set, struct error *error)
{
    struct span stored = {bytes, bitmaps_size(shape)};
    struct hot_bitmap hot;
    uint64_t first_bit = 0;

    assert(stored.size > 0);
    method_bits_clear(set);
    mark_hot(hot_methods, hot_count, &hot);
    if (!find_methods(shape, bytes, &hot, &set->indexes, error)) {
        return false;
    }
    struct span hot_bytes = {(const uint8_t *)hot.words, (hot.count + 1) * sizeof *hot.words};
    if (!gather_plane(natively, &set->indexes, hot_bytes, 0, &set->planes[HOT_PLANE])) {
        return error_no_memory(error);
    }
    for (uint32_t flags = stored_flags(shape); flags; flags &= flags - 1) {
        if (!gather_plane(natively, &set->indexes, stored, first_bit,
                          &set->planes[__builtin_ctz(flags)])) {
            return error_no_memory(error);
        }
        first_bit += shape.method_ids;
    }
    set->flags = shape.flags | METHOD_HOT;
    return true;
}

CPU_DISPATCH_GATHERING(bitmaps_read, read_bitmaps,
                       (struct bitmaps shape, const uint8_t *bytes, const struct method *hot,
                        size_t hot_count, struct method_bits *set, struct error *error),
                       shape, bytes, hot, hot_count, set, error)

void bitmaps_write(struct bitmaps shape, const struct items *items, struct buffer *out)
{
    size_t size = bitmaps_size(shape);
    uint8_t *bytes = buffer_reserve(out, size);
    const struct method *methods = items->methods.at;
    size_t count = items->methods.count;
    uint64_t start = 0;

    assert(!stored_flags(shape) || count == 0 || methods[count - 1].index < shape.method_ids);
    if (!bytes) {
        return;
    }
    memset(bytes, 0, size);
    out->size += size;
    for (uint32_t flags = stored_flags(shape); flags; flags &= flags - 1) {
        int position = __builtin_ctz(flags);
        for (size_t i = 0; i < count; i++) {
            uint64_t bit = start + methods[i].index;
            bytes[bit / 8] |= (methods[i].flags >> position & 1) << bit % 8;
        }
        start += shape.method_ids;
    }
}
