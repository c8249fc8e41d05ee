/*
 * A stored set leaves out the zero bytes of its bitmap, too:
 *
 *   places   a varint, the last word's place; then a bit for each place up to it: the word is there
 *   masks    a byte for each word that is there, with a bit for each of its bytes that is not zero
 *   bytes    those bytes
 *
 * The loops here always store, and then advance by zero or one. A branch on the data would be
 * mispredicted half of the time.
 */
#include "art/index_set.h"

#include <assert.h>

#include "art/items.h"

/* It has no bits, and sorts after every word. */
static const struct index_word end_mark = {0, UINT32_MAX};

static const struct index_word *first_word(const struct index_set *set)
{
    return set->words.count > 0 ? set->words.at : &end_mark;
}

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* Stores the word's bytes that are not zero, and may spill up to eight. Returns their mask. */
static inline unsigned put_bytes(uint64_t word, uint8_t *out, bool natively)
{
    unsigned mask = 0;

    if (natively) {
        /* The addition carries into a byte's top bit if any of its other bits is set. */
        uint64_t low_bits = 0x7f * EACH_BYTE;
        uint64_t used = (((word & low_bits) + low_bits) | word) >> 7 & EACH_BYTE;
        uint64_t bytes = cpu_gather_bits(word, used * UINT8_MAX);
        memcpy(out, &bytes, sizeof bytes);
        return (unsigned)cpu_gather_bits(used, EACH_BYTE);
    }
    for (unsigned i = 0; i < sizeof word; i++) {
        uint8_t byte = (uint8_t)(word >> 8 * i);
        *out = byte;
        out += byte != 0;
        mask |= (unsigned)(byte != 0) << i;
    }
    return mask;
}

/* The reverse of that. `bytes` are the next eight that are stored. */
static inline uint64_t spread_bytes(uint64_t bytes, unsigned mask, bool natively)
{
    uint64_t word = 0;

    if (natively) {
        return cpu_scatter_bits(bytes, cpu_scatter_bits(mask, EACH_BYTE) * UINT8_MAX);
    }
    for (unsigned i = 0; i < sizeof word; i++) {
        uint64_t is_used = mask >> i & 1;
        word |= (bytes & UINT8_MAX & -is_used) << 8 * i;
        bytes >>= 8 * is_used;
    }
    return word;
}

void index_set_fini(struct index_set *set)
{
    vec_free(&set->words);
    set->size = 0;
}

bool index_set_reserve(struct index_set *set, size_t words)
{
    set->words.count = 0;
    set->size = 0;
    return vec_reserve(&set->words, words + 1);
}

void index_set_end(struct index_set *set, struct index_word *end, size_t size)
{
    *end = end_mark;
    set->words.count = (size_t)(end - set->words.at);
    set->size = size;
}

static bool from_list(struct index_set *set, const struct index_list *list)
{
    size_t count = list->count;

    if (!index_set_reserve(set, count > 0 ? MIN(count, *vec_last(list) / WORD_BITS + 1) : 0)) {
        return false;
    }
    struct index_word *words = set->words.at;
    struct index_word word = end_mark;
    size_t made = 0;
    for (const uint32_t *index = list->at; count > 0; index++, count--) {
        uint64_t is_new = *index / WORD_BITS != word.place;
        word.bits = (word.bits & (is_new - 1)) | UINT64_C(1) << *index % WORD_BITS;
        word.place = *index / WORD_BITS;
        made += is_new;
        words[made - 1] = word;
    }
    index_set_end(set, words + made, list->count);
    return true;
}

CPU_DISPATCH(index_set_from_list, from_list,
             (struct index_set * set, const struct index_list *list), (set, list))

/* A vector that may lie anywhere in an array of indexes. */
typedef uint32_t eight_indexes __attribute__((vector_size(32), aligned(4), may_alias));

/* For each byte: where its ones are, and how many. */
static _Alignas(32) eight_indexes ones_of_byte[1 << 8];
static uint8_t count_of_byte[1 << 8];

__attribute__((constructor)) static void tabulate_bytes(void)
{
    for (unsigned byte = 0; byte < COUNT_OF(ones_of_byte); byte++) {
        for (unsigned rest = byte; rest; rest &= rest - 1) {
            ones_of_byte[byte][count_of_byte[byte]++] = (uint32_t)__builtin_ctz(rest);
        }
    }
}

/* Appends `first + scale * n` for each bit n. It always stores eight, as one vector. */
static inline uint32_t *list_byte(uint8_t byte, uint32_t first, uint32_t scale, uint32_t *out)
{
    *(eight_indexes *)out = first + scale * ones_of_byte[byte];
    return out + count_of_byte[byte];
}

/* A few words at a time, it lists the bytes that are not zero, and then the bits of those. */
static bool to_list(bool natively, const struct index_set *set, struct index_list *list)
{
    enum {
        FEW = 128
    };

    if (!vec_reserve(list, set->size + 8)) {
        return false;
    }
    uint32_t *out = list->at;
    for (size_t done = 0; done < set->words.count; done += FEW) {
        const struct index_word *word = set->words.at + done;
        const struct index_word *end = word + MIN(FEW, set->words.count - done);
        uint8_t bytes[FEW * 8];
        uint32_t firsts[FEW * 8];
        size_t count = 0;
        for (; word < end; word++) {
            uint8_t mask = (uint8_t)put_bytes(word->bits, bytes + count, natively);
            list_byte(mask, word->place * WORD_BITS, 8, firsts + count);
            count += count_of_byte[mask];
        }
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++) {
            out = list_byte(bytes[i], firsts[i], 1, out);
        }
    }
    list->count = set->size;
    return true;
}

CPU_DISPATCH_GATHERING(index_set_to_list, to_list,
                       (const struct index_set *set, struct index_list *list), set, list)

static bool unite(bool natively, struct index_set *out, const struct index_set *a,
                  const struct index_set *b, struct bit_string *in_a, struct bit_string *in_b)
{
    const struct index_word *left = first_word(a);
    const struct index_word *right = first_word(b);

    if (!index_set_reserve(out, a->words.count + b->words.count)) {
        return false;
    }
    if (!bit_string_begin(in_a, a->size + b->size) || !bit_string_begin(in_b, a->size + b->size)) {
        return false;
    }
    struct index_word *word = out->words.at;
    uint64_t *of_left = in_a->words.at;
    uint64_t *of_right = in_b->words.at;
    size_t size = 0;
    for (uint32_t place; (place = MIN(left->place, right->place)) != end_mark.place;) {
        uint64_t is_left = left->place <= right->place;
        uint64_t is_right = right->place <= left->place;
        uint64_t left_bits = left->bits & -is_left;
        uint64_t right_bits = right->bits & -is_right;
        uint64_t bits = left_bits | right_bits;
        *word++ = (struct index_word){bits, place};
        bits_write(of_left, size, word_gather(left_bits, bits, natively));
        bits_write(of_right, size, word_gather(right_bits, bits, natively));
        size += word_ones(bits);
        left += is_left;
        right += is_right;
    }
    index_set_end(out, word, size);
    bit_string_end(in_a, size);
    bit_string_end(in_b, size);
    return true;
}

CPU_DISPATCH_GATHERING(index_set_unite, unite,
                       (struct index_set * out, const struct index_set *a,
                        const struct index_set *b, struct bit_string *in_a,
                        struct bit_string *in_b),
                       out, a, b, in_a, in_b)

static bool locate(bool natively, const struct index_set *set, const struct bit_string *bitmap,
                   struct bit_string *chosen)
{
    const uint64_t *wanted = bitmap->words.at;
    size_t places = bitmap->words.count;
    size_t position = 0;

    if (!bit_string_zero(chosen, set->size)) {
        return false;
    }
    uint64_t *choices = chosen->words.at;
    for (const struct index_word *at = first_word(set); at->place < places; at++) {
        struct index_word word = *at;
        bits_write(choices, position, word_gather(wanted[word.place], word.bits, natively));
        position += word_ones(word.bits);
    }
    return true;
}

CPU_DISPATCH_GATHERING(index_set_locate, locate,
                       (const struct index_set *set, const struct bit_string *bitmap,
                        struct bit_string *chosen),
                       set, bitmap, chosen)

static bool select_part(bool natively, const struct index_set *whole,
                        const struct bit_string *chosen, struct index_set *part)
{
    const uint64_t *choices = chosen->words.at;
    size_t position = 0;
    size_t size = 0;

    assert(chosen->size == whole->size);
    if (!index_set_reserve(part, whole->words.count)) {
        return false;
    }
    struct index_word *out = part->words.at;
    for (const struct index_word *word = first_word(whole); word->bits; word++) {
        uint64_t bits = word_scatter(bits_at(choices, position), word->bits, natively);
        position += word_ones(word->bits);
        size += word_ones(bits);
        *out = (struct index_word){bits, word->place};
        out += bits != 0;
    }
    index_set_end(part, out, size);
    return true;
}

CPU_DISPATCH_GATHERING(index_set_select, select_part,
                       (const struct index_set *whole, const struct bit_string *chosen,
                        struct index_set *part),
                       whole, chosen, part)

static bool put(bool natively, const struct index_set *set, struct buffer *out)
{
    assert(set->size > 0);
    uint32_t last_place = vec_last(&set->words)->place;
    size_t place_bytes = last_place / 8 + 1;

    buffer_varint(out, last_place);
    uint8_t *places = buffer_reserve(out, place_bytes + set->words.count * (1 + sizeof(uint64_t)));
    if (!places) {
        return false;
    }
    uint8_t *masks = places + place_bytes;
    uint8_t *bytes = masks + set->words.count;
    memset(places, 0, place_bytes);
    for (const struct index_word *at = set->words.at; at->bits; at++) {
        struct index_word word = *at;
        assert(word.place <= last_place);
        unsigned mask = put_bytes(word.bits, bytes, natively);
        bytes += word_ones(mask);
        *masks++ = (uint8_t)mask;
        places[word.place / 8] |= (uint8_t)(1U << word.place % 8);
    }
    out->size = (size_t)(bytes - out->data);
    return true;
}

CPU_DISPATCH_GATHERING(index_set_put, put, (const struct index_set *set, struct buffer *out), set,
                       out)

/* The eight bytes from `offset` on, with zeros for those that are past the end. */
static inline uint64_t word_within(struct span bytes, size_t offset)
{
    uint64_t word = 0;

    if (__builtin_expect(offset + sizeof word <= bytes.size, 1)) {
        memcpy(&word, bytes.data + offset, sizeof word);
        return word;
    }
    for (size_t i = offset; i < bytes.size; i++) {
        word |= (uint64_t)bytes.data[i] << 8 * (i - offset);
    }
    return word;
}

static size_t ones_in(struct span bytes)
{
    size_t ones = 0;

    for (size_t offset = 0; offset < bytes.size; offset += sizeof(uint64_t)) {
        ones += word_ones(word_within(bytes, offset));
    }
    return ones;
}

static bool get(bool natively, struct index_set *set, struct cursor *in)
{
    uint32_t last_place = cursor_varint_up_to(in, METHOD_LIMIT / WORD_BITS - 1);
    struct span places = cursor_take(in, last_place / 8 + 1);
    struct span masks = cursor_take(in, ones_in(places));
    struct span bytes = {in->at, cursor_left(in)};

    if (!index_set_reserve(set, masks.size)) {
        return false;
    }
    if (in->overrun) {
        return true;
    }
    struct index_word *word = set->words.at;
    const uint8_t *mask = masks.data;
    size_t used = 0;
    size_t size = 0;
    bool has_zero = false;
    for (size_t offset = 0; offset < places.size; offset += sizeof(uint64_t)) {
        for (uint64_t there = word_within(places, offset); there; there &= there - 1) {
            uint64_t bits = spread_bytes(word_within(bytes, used), *mask, natively);
            used += word_ones(*mask++);
            size += word_ones(bits);
            has_zero |= bits == 0;
            *word++ = (struct index_word){bits, (uint32_t)offset * 8 + __builtin_ctzll(there)};
        }
    }
    cursor_take(in, used);
    if (masks.size == 0 || word[-1].place != last_place || has_zero) {
        cursor_fail(in);
        return true;
    }
    index_set_end(set, word, size);
    return true;
}

CPU_DISPATCH_GATHERING(index_set_get, get, (struct index_set * set, struct cursor *in), set, in)
