#include "art/bit_string.h"

#include <assert.h>

static size_t words_for(size_t size)
{
    return size / WORD_BITS + 2;
}

void bit_string_fini(struct bit_string *string)
{
    vec_free(&string->words);
    string->size = 0;
}

bool bit_string_zero(struct bit_string *string, size_t size)
{
    if (!vec_zeroed(&string->words, words_for(size))) {
        return false;
    }
    string->size = size;
    return true;
}

bool bit_string_begin(struct bit_string *string, size_t most)
{
    if (!vec_reserve(&string->words, words_for(most))) {
        return false;
    }
    string->words.at[0] = 0;
    return true;
}

void bit_string_end(struct bit_string *string, size_t size)
{
    assert(words_for(size) <= string->words.capacity);
    string->words.count = words_for(size);
    *vec_last(&string->words) = 0;
    string->size = size;
}

static void clear_past_end(struct bit_string *string)
{
    string->words.at[string->size / WORD_BITS] &= (UINT64_C(1) << string->size % WORD_BITS) - 1;
}

bool bit_string_fill(struct bit_string *string, size_t size)
{
    if (!bit_string_zero(string, size)) {
        return false;
    }
    memset(string->words.at, UINT8_MAX, (size + 7) / 8);
    clear_past_end(string);
    return true;
}

static size_t count_ones(const struct bit_string *string)
{
    size_t ones = 0;

    for (size_t i = 0; i < string->words.count; i++) {
        ones += word_ones(string->words.at[i]);
    }
    return ones;
}

CPU_DISPATCH_AS(size_t, bit_string_ones, count_ones, (const struct bit_string *string), (string))

static bool gather(bool natively, struct bit_string *out, const struct bit_string *from,
                   const struct bit_string *mask)
{
    assert(from->size == mask->size);
    if (!bit_string_zero(out, count_ones(mask))) {
        return false;
    }
    size_t position = 0;
    for (size_t i = 0, count = mask->words.count; i < count; i++) {
        uint64_t wanted = mask->words.at[i];
        bits_write(out->words.at, position, word_gather(from->words.at[i], wanted, natively));
        position += word_ones(wanted);
    }
    return true;
}

CPU_DISPATCH_GATHERING(bit_string_gather, gather,
                       (struct bit_string * out, const struct bit_string *from,
                        const struct bit_string *mask),
                       out, from, mask)

static bool scatter(bool natively, struct bit_string *out, const struct bit_string *from,
                    const struct bit_string *mask)
{
    size_t position = 0;

    if (!bit_string_zero(out, mask->size)) {
        return false;
    }
    for (size_t i = 0, count = mask->words.count; i < count; i++) {
        uint64_t wanted = mask->words.at[i];
        out->words.at[i] = word_scatter(bits_at(from->words.at, position), wanted, natively);
        position += word_ones(wanted);
    }
    assert(position == from->size);
    return true;
}

CPU_DISPATCH_GATHERING(bit_string_scatter, scatter,
                       (struct bit_string * out, const struct bit_string *from,
                        const struct bit_string *mask),
                       out, from, mask)

void bit_string_put(const struct bit_string *string, struct buffer *out)
{
    buffer_append(out, string->words.at, (string->size + 7) / 8);
}

bool bit_string_get(struct bit_string *string, size_t size, struct cursor *in)
{
    struct span bytes = cursor_take(in, (size + 7) / 8);

    if (!bit_string_zero(string, bytes.size > 0 ? size : 0)) {
        return false;
    }
    if (bytes.size > 0) {
        memcpy(string->words.at, bytes.data, bytes.size);
        clear_past_end(string);
    }
    return true;
}
