/*
 * Bitmaps are most of a boot profile, and about one bit in fifty is set, at places that no branch
 * predictor can guess. So they are read a block at a time, in loops with hardly a branch on the
 * data: align each flag's words, find those in which any flag has a bit, and gather from just
 * those.
 */
#include "art/bitmap.h"

#include <assert.h>

enum {
    BLOCK_WORDS = 64,
    BLOCK_BITS = BLOCK_WORDS * WORD_BITS,
    /* Flags gathered together. Hot, startup, post-startup and a word size are the usual ones. */
    BATCH = 4,
};

/* The bits of 4,096 methods. Hot comes first, and the other flags follow as in the file. */
struct bitmap_block {
    uint64_t words[METHOD_FLAG_COUNT][BLOCK_WORDS];
    uint64_t any[BLOCK_WORDS];
    uint64_t first_method;
    uint8_t live[BLOCK_WORDS]; /* the words that have methods */
    size_t live_count;
};

/* Where the bits of those flags go. Spare ones fill the last batch. */
struct plane_outputs {
    uint64_t *words[METHOD_FLAG_COUNT];
    size_t count;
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

/* Reads one byte more than a block has. It also adds the words to `any`. */
static void align_words(const uint8_t *restrict bytes, unsigned shift, uint64_t *restrict words,
                        uint64_t *restrict any)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        words[i] = word_at(bytes + 8 * i) >> shift | word_at(bytes + 8 * i + 1) << (8 - shift);
        any[i] |= words[i];
    }
}

/* As align_words(), for a bitmap's last block, which has only `bits`. */
static void align_last_words(const uint8_t *bytes, unsigned shift, size_t bits, uint64_t *words,
                             uint64_t *any)
{
    uint8_t padded[BLOCK_BITS / 8 + 1] = {0};
    size_t whole = (shift + bits) / 8;
    size_t rest = (shift + bits) % 8;

    memcpy(padded, bytes, whole);
    if (rest > 0) {
        padded[whole] = bytes[whole] & ((1U << rest) - 1);
    }
    align_words(padded, shift, words, any);
}

/* The hot methods as one more bitmap, in whole blocks. */
struct hot_bitmap {
    size_t blocks;
    uint64_t words[HOT_METHOD_LIMIT / WORD_BITS];
};

static void mark_hot(const struct method *methods, size_t count, struct hot_bitmap *hot)
{
    hot->blocks = count > 0 ? methods[count - 1].index / BLOCK_BITS + 1 : 0;
    vec_zero(hot->words, hot->blocks * BLOCK_WORDS, sizeof *hot->words);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        bit_set(hot->words, methods[i].index);
    }
}

static void load_block(struct bitmap_block *block, struct bitmaps shape, const uint8_t *bytes,
                       const struct hot_bitmap *hot)
{
    static const uint64_t zeros[BLOCK_WORDS];
    size_t number = block->first_method / BLOCK_BITS;
    const uint64_t *hot_words = number < hot->blocks ? hot->words + number * BLOCK_WORDS : zeros;
    size_t left = shape.method_ids - block->first_method;
    uint64_t bit = block->first_method;
    size_t count = 0;

#pragma GCC unroll 64
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        block->any[i] = block->words[0][i] = hot_words[i];
    }
    for (unsigned i = 1; i <= word_ones(stored_flags(shape)); i++, bit += shape.method_ids) {
        if (left >= BLOCK_BITS + 8) {
            align_words(bytes + bit / 8, bit % 8, block->words[i], block->any);
        } else {
            align_last_words(bytes + bit / 8, bit % 8, MIN(left, BLOCK_BITS), block->words[i],
                             block->any);
        }
    }
#pragma GCC unroll 64
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        block->live[count] = (uint8_t)i;
        count += block->any[i] != 0;
    }
    block->live_count = count;
}

/* Continues a batch of planes from `position`. The word there is begun, and none after it is. */
static void gather_batch(bool natively, const struct bitmap_block *block, size_t first,
                         uint64_t *const *planes, size_t position)
{
    const uint64_t(*words)[BLOCK_WORDS] = &block->words[first];
    size_t at = position / WORD_BITS;
    size_t fill = position % WORD_BITS;
    uint64_t pending[BATCH];

#pragma GCC unroll 4
    for (int i = 0; i < BATCH; i++) {
        pending[i] = planes[i][at];
    }
    for (const uint8_t *live = block->live; live < block->live + block->live_count; live++) {
        uint64_t methods = block->any[*live];
#pragma GCC unroll 4
        for (int i = 0; i < BATCH; i++) {
            pending[i] |= word_gather(words[i][*live], methods, natively) << fill;
        }
        fill += word_ones(methods);
        if (__builtin_expect(fill < WORD_BITS, 1)) {
            continue;
        }
        /* The planes' words are full, and the bits that did not fit begin the next ones. */
        fill -= WORD_BITS;
        size_t fitted = word_ones(methods) - fill;
#pragma GCC unroll 4
        for (int i = 0; i < BATCH; i++) {
            planes[i][at] = pending[i];
            pending[i] = word_gather(words[i][*live], methods, natively) >> 1 >> (fitted - 1);
        }
        at++;
    }
#pragma GCC unroll 4
    for (int i = 0; i < BATCH; i++) {
        planes[i][at] = pending[i];
    }
}

static void take_block(bool natively, const struct bitmap_block *block,
                       const struct plane_outputs *planes, struct index_set *set)
{
    struct index_word *out = set->words.at + set->words.count;
    uint32_t first_place = (uint32_t)(block->first_method / WORD_BITS);
    size_t size = set->size;

    for (size_t first = 0; first < planes->count; first += BATCH) {
        gather_batch(natively, block, first, &planes->words[first], size);
    }
    for (size_t i = 0, count = block->live_count; i < count; i++) {
        uint64_t methods = block->any[block->live[i]];
        *out++ = (struct index_word){methods, first_place + block->live[i]};
        size += word_ones(methods);
    }
    index_set_end(set, out, size);
}

/* Makes the set empty, with room for all methods. */
static bool start_set(struct bitmaps shape, struct method_bits *set, struct plane_outputs *planes)
{
    size_t most = MIN(shape.method_ids, METHOD_LIMIT);
    uint32_t flags = shape.flags | METHOD_HOT;
    uint32_t spare = ~flags;

    set->flags = flags;
    for (planes->count = 0; flags || planes->count % BATCH != 0; planes->count++) {
        /* The planes of flags that the set lacks are free to be written. */
        uint32_t *from = flags ? &flags : &spare;
        struct bit_string *plane = &set->planes[__builtin_ctz(*from)];
        *from &= *from - 1;
        if (!bit_string_begin(plane, most)) {
            return false;
        }
        planes->words[planes->count] = plane->words.at;
    }
    return index_set_reserve(&set->indexes, most / WORD_BITS + 1);
}

static bool read_bitmaps(bool natively, struct bitmaps shape, const uint8_t *bytes,
                         const struct method *hot_methods, size_t hot_count,
                         struct method_bits *set, struct error *error)
{
    struct plane_outputs planes;
    struct hot_bitmap hot;
    struct bitmap_block block;

    if (!start_set(shape, set, &planes)) {
        return error_no_memory(error);
    }
    for (size_t spare = word_ones(set->flags); spare < planes.count; spare++) {
        memset(block.words[spare], 0, sizeof *block.words);
    }
    mark_hot(hot_methods, hot_count, &hot);
    for (block.first_method = 0; block.first_method < shape.method_ids;
         block.first_method += BLOCK_BITS) {
        load_block(&block, shape, bytes, &hot);
        if (block.live_count == 0) {
            continue;
        }
        if (block.first_method >= METHOD_LIMIT) {
            return error_set(error, ERROR_TOO_LARGE,
                             "a method past the limit of %d in one dex file has a flag",
                             METHOD_LIMIT);
        }
        take_block(natively, &block, &planes, &set->indexes);
    }
    for (uint32_t flags = set->flags; flags; flags &= flags - 1) {
        bit_string_end(&set->planes[__builtin_ctz(flags)], set->indexes.size);
    }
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
