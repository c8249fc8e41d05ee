/*
 * Bitmaps are most of a boot profile, and about one bit in fifty is set, at places that no branch
 * predictor can guess. So they are read a block at a time, in loops with hardly a branch on the
 * data: align each flag's words, find those with any bit set, then list the bits with their flags.
 */
#include "art/bitmap.h"

#include <assert.h>

#include "base/cpu.h"

enum {
    WORD_BITS = 64,
    BLOCK_WORDS = 64,
    BLOCK_BITS = BLOCK_WORDS * WORD_BITS,
    /* Flags looked up together. Hot, startup, post-startup and a word size are the usual ones. */
    BATCH = 4,
};

/* The bits of 4,096 methods. A plane is one flag's share of them. */
struct bitmap_block {
    uint32_t first_method;
    size_t planes;
    uint32_t flags[METHOD_FLAG_COUNT];
    uint64_t words[METHOD_FLAG_COUNT][BLOCK_WORDS];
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

/* Reads one byte more than a block has. Returns whether any bit is set. */
static bool align_words(const uint8_t *restrict bytes, unsigned shift, uint64_t *restrict words)
{
    uint64_t any = 0;
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        words[i] = word_at(bytes + 8 * i) >> shift | word_at(bytes + 8 * i + 1) << (8 - shift);
        any |= words[i];
    }
    return any != 0;
}

/* As align_words(), for a plane's last block, which has only `bits`. */
static bool align_last_words(const uint8_t *bytes, unsigned shift, size_t bits, uint64_t *words)
{
    uint8_t padded[BLOCK_BITS / 8 + 1] = {0};
    size_t whole = (shift + bits) / 8;
    size_t rest = (shift + bits) % 8;

    memcpy(padded, bytes, whole);
    if (rest > 0) {
        padded[whole] = bytes[whole] & ((1U << rest) - 1);
    }
    return align_words(padded, shift, words);
}

/* Starts the block with those flags that any of its methods has. */
static void load_block(struct bitmap_block *block, struct bitmaps shape, const uint8_t *bytes)
{
    size_t left = shape.method_ids - block->first_method;
    uint64_t bit = block->first_method;

    block->planes = 0;
    for (uint32_t flags = stored_flags(shape); flags; flags &= flags - 1) {
        uint64_t *words = block->words[block->planes];
        bool has_bits;
        if (left >= BLOCK_BITS + 8) {
            has_bits = align_words(bytes + bit / 8, bit % 8, words);
        } else {
            has_bits = align_last_words(bytes + bit / 8, bit % 8, MIN(left, BLOCK_BITS), words);
        }
        if (has_bits) {
            block->flags[block->planes++] = flags & -flags;
        }
        bit += shape.method_ids;
    }
}

/* The words where any plane has a bit, and their places. A zero word follows the last. */
struct live_words {
    uint64_t words[BLOCK_WORDS + 1];
    uint32_t places[BLOCK_WORDS + 1];
};

static void find_live_words(const struct bitmap_block *block, struct live_words *live)
{
    uint64_t any[BLOCK_WORDS] = {0};
    size_t count = 0;

    for (size_t plane = 0; plane < block->planes; plane += BATCH) {
        const uint64_t(*words)[BLOCK_WORDS] = &block->words[plane];
        for (size_t i = 0; i < BLOCK_WORDS; i++) {
            any[i] |= words[0][i] | words[1][i] | words[2][i] | words[3][i];
        }
    }
#pragma GCC unroll 4
    for (uint32_t i = 0; i < BLOCK_WORDS; i++) {
        live->words[count] = any[i];
        live->places[count] = i;
        count += any[i] != 0;
    }
    live->words[count] = 0;
}

/* The flags for each combination of a batch's bits. */
static void make_palette(const uint32_t *flags, uint32_t palette[1 << BATCH])
{
    palette[0] = 0;
#pragma GCC unroll 16
    for (unsigned bits = 1; bits < 1 << BATCH; bits++) {
        palette[bits] = palette[bits & (bits - 1)] | flags[__builtin_ctz(bits)];
    }
}

static inline size_t batch_bits(const uint64_t (*words)[BLOCK_WORDS], size_t place, unsigned bit)
{
    return (words[0][place] >> bit & 1) + 2 * (words[1][place] >> bit & 1) +
           4 * ((words[2][place] >> bit & 1) + 2 * (words[3][place] >> bit & 1));
}

static struct method *list_methods(struct bitmap_block *block, struct method *restrict out)
{
    struct method *first = out;
    struct live_words live;
    uint32_t palette[1 << BATCH];

    for (; block->planes % BATCH != 0; block->planes++) {
        memset(block->words[block->planes], 0, sizeof *block->words);
        block->flags[block->planes] = 0;
    }
    const struct bitmap_block *full = block;
    find_live_words(full, &live);
    make_palette(full->flags, palette);
    /* Each round lists one method. Masks, not a branch, move on when a word is used up. */
    for (uint64_t at = 0, word = live.words[0]; word != 0;) {
        uint32_t place = live.places[at];
        unsigned bit = (unsigned)__builtin_ctzll(word);
        uint64_t next = live.words[at + 1];
        *out++ = (struct method){full->first_method + place * WORD_BITS + bit,
                                 palette[batch_bits(full->words, place, bit)]};
        word &= word - 1;
        uint64_t used_up = -(uint64_t)(word == 0);
        word |= next & used_up;
        at -= used_up;
    }
    for (size_t plane = BATCH; plane < full->planes; plane += BATCH) {
        make_palette(&full->flags[plane], palette);
        for (struct method *method = first; method < out; method++) {
            size_t place = method->index / WORD_BITS % BLOCK_WORDS;
            method->flags |=
                palette[batch_bits(&full->words[plane], place, method->index % WORD_BITS)];
        }
    }
    return out;
}

/* The methods are in order, so a word is built up in a register and never read back. */
static void mark_hot(const struct items *items, size_t first, uint64_t *restrict words)
{
    uint64_t word = 0;
    uint32_t place = 0;

    for (size_t i = first; i < items->methods.count; i++) {
        uint32_t index = items->methods.at[i].index;
        word = (word & -(uint64_t)(index / WORD_BITS == place)) | UINT64_C(1) << index % WORD_BITS;
        place = index / WORD_BITS;
        words[place] = word;
    }
}

static bool read_blocks(struct bitmaps shape, const uint8_t *bytes, struct items *items,
                        size_t first_hot, struct error *error)
{
    uint64_t hot[HOT_METHOD_LIMIT / WORD_BITS];
    size_t hot_blocks = 0;
    struct bitmap_block block;

    if (bitmaps_size(shape) == 0) {
        return true;
    }
    if (items->methods.count > first_hot) {
        hot_blocks = (MIN(shape.method_ids, HOT_METHOD_LIMIT) + BLOCK_BITS - 1) / BLOCK_BITS;
        memset(hot, 0, hot_blocks * sizeof *block.words);
    }
    /* The hot methods become one more plane, so that all methods come out in order. */
    mark_hot(items, first_hot, hot);
    items->methods.count = first_hot;

    for (uint64_t number = 0; number * BLOCK_BITS < shape.method_ids; number++) {
        block.first_method = (uint32_t)(number * BLOCK_BITS);
        load_block(&block, shape, bytes);
        if (number < hot_blocks) {
            memcpy(block.words[block.planes], hot + number * BLOCK_WORDS, sizeof *block.words);
            block.flags[block.planes++] = METHOD_HOT;
        }
        if (block.planes == 0) {
            continue;
        }
        if (block.first_method >= METHOD_LIMIT) {
            return error_set(error, ERROR_TOO_LARGE,
                             "a method past the limit of %d in one dex file has a flag",
                             METHOD_LIMIT);
        }
        size_t most = MIN(shape.method_ids - block.first_method, BLOCK_BITS);
        if (!vec_reserve(&items->methods, items->methods.count + most)) {
            return error_no_memory(error);
        }
        struct method *end = list_methods(&block, items->methods.at + items->methods.count);
        items->methods.count = (size_t)(end - items->methods.at);
    }
    return true;
}

CPU_DISPATCH(bitmaps_read, read_blocks,
             (struct bitmaps shape, const uint8_t *bytes, struct items *items, size_t first_hot,
              struct error *error),
             (shape, bytes, items, first_hot, error))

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
