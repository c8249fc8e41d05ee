/*
 * The layout, in varints unless said otherwise:
 *
 *   names     count; each NUL-terminated
 *   methods   count; if there are any: the last index, and the flags' constant, shift and width;
 *             then the indexes in Elias-Fano code:
 *               per method, as a fixed number of bits: the low bits of its index, and the window
 *               of flag bits in which the methods differ
 *               in whole 64-bit words: for method i, bit (high bits of its index + i)
 *   facts     for each list, a count, then each fact against the one before:
 *               same call site   type delta << 1
 *               same method      pc delta << 2 | 1, receiver
 *               otherwise        method delta << 2 | 3, pc, receiver
 *
 * Methods are most of a fleet's data. Elias-Fano takes about ten bits for one, and unlike varints
 * it has no branch to mispredict.
 */
#include "kinds/art/count/sample.h"

#include "base/cpu.h"

enum {
    STORED_FLAG_BITS = METHOD_FLAG_COUNT + 1,
    FACT_MAX_BYTES = 3 + 3 + 5,
    /* Added to a receiver, this wraps the markers round to one byte. */
    RECEIVER_BIAS = 3,
};

struct method_code {
    size_t count;
    uint32_t last_index;
    uint32_t constant_flags;
    uint32_t flag_shift;
    uint32_t flag_width;
    /* Derived from the above. */
    uint32_t low_bits;
    size_t low_bytes;
    size_t high_bytes;
};

static uint32_t low_mask(uint32_t bits)
{
    return (UINT32_C(1) << bits) - 1;
}

static uint32_t bit_length(uint32_t value)
{
    return value ? 32 - (uint32_t)__builtin_clz(value) : 0;
}

static uint32_t rotate_left(uint32_t value, uint32_t bits)
{
    return value << (bits & 31) | value >> (-bits & 31);
}

/* Puts METHOD_VOTED beside the letters, the flags that most often differ. */
static uint32_t stored_flags(uint32_t flags)
{
    return rotate_left(flags, 1);
}

static void derive_sizes(struct method_code *code)
{
    code->low_bits = bit_length((uint32_t)((code->last_index + 1) / code->count) >> 1);
    code->low_bytes = (code->count * (code->low_bits + code->flag_width) + 7) / 8;
    code->high_bytes = ((code->last_index >> code->low_bits) + code->count + 63) / 64 * 8;
}

static struct method_code choose_code(const struct method *methods, size_t count)
{
    uint32_t in_any = 0;
    uint32_t in_all = UINT32_MAX;

    for (size_t i = 0; i < count; i++) {
        in_any |= methods[i].flags;
        in_all &= methods[i].flags;
    }
    uint32_t differing = stored_flags(in_any ^ in_all);
    struct method_code code = {
        .count = count,
        .last_index = methods[count - 1].index,
        .constant_flags = stored_flags(in_all),
        .flag_shift = differing ? (uint32_t)__builtin_ctz(differing) : 0,
    };
    code.flag_width = bit_length(differing >> code.flag_shift);
    derive_sizes(&code);
    return code;
}

/* Each step stores a whole word, so the low bits spill up to seven bytes past their end. */
static void put_low_bits(struct method_code code, const struct method *methods, uint8_t *out)
{
    uint32_t index_mask = low_mask(code.low_bits);
    uint32_t flag_mask = low_mask(code.flag_width);
    uint32_t turn = 1 - code.flag_shift;
    uint32_t width = code.low_bits + code.flag_width;
    uint64_t pending = 0;
    uint32_t pending_bits = 0;

    for (const struct method *method = methods; method < methods + code.count; method++) {
        uint64_t flags = rotate_left(method->flags, turn) & flag_mask;
        pending |= (flags << code.low_bits | (method->index & index_mask)) << pending_bits;
        pending_bits += width;
        memcpy(out, &pending, sizeof pending);
        out += pending_bits / 8;
        pending >>= pending_bits & ~7U;
        pending_bits %= 8;
    }
}

static void put_high_bits(struct method_code code, const struct method *methods, uint8_t *out)
{
    memset(out, 0, code.high_bytes);
    for (size_t i = 0; i < code.count; i++) {
        size_t bit = (methods[i].index >> code.low_bits) + i;
        out[bit / 8] |= (uint8_t)(1U << bit % 8);
    }
}

static void put_methods(const struct method *methods, size_t count, struct buffer *out)
{
    buffer_varint(out, count);
    if (count == 0) {
        return;
    }
    struct method_code code = choose_code(methods, count);
    buffer_varint(out, code.last_index);
    buffer_varint(out, code.constant_flags);
    buffer_varint(out, code.flag_shift);
    buffer_varint(out, code.flag_width);

    uint8_t *room = buffer_reserve(out, code.low_bytes + code.high_bytes);
    if (room) {
        put_low_bits(code, methods, room);
        put_high_bits(code, methods, room + code.low_bytes);
        out->size += code.low_bytes + code.high_bytes;
    }
}

static void put_facts(const struct facts *facts, struct buffer *out)
{
    buffer_varint(out, facts->count);
    uint8_t *room = buffer_reserve(out, facts->count * FACT_MAX_BYTES);
    if (!room) {
        return;
    }
    uint64_t last = 0;
    for (const uint64_t *at = facts->at, *end = at ? at + facts->count : at; at < end; at++) {
        uint64_t fact = *at;
        if (fact_site(fact) == fact_site(last)) {
            room = varint_put(room, (fact - last) << 1);
        } else {
            if (fact_method(fact) == fact_method(last)) {
                room = varint_put(room, (fact_pc(fact) - fact_pc(last)) << 2 | 1);
            } else {
                room = varint_put(room, (fact_method(fact) - fact_method(last)) << 2 | 3);
                room = varint_put(room, fact_pc(fact));
            }
            room = varint_put(room, (uint32_t)(fact_type(fact) + RECEIVER_BIAS));
        }
        last = fact;
    }
    out->size = (size_t)(room - out->data);
}

static bool put_sample(const struct items *items, struct buffer *out, struct error *error)
{
    buffer_varint(out, items->names.count);
    for (size_t i = 0; i < items->names.count; i++) {
        buffer_append(out, items->names.at[i], strlen(items->names.at[i]) + 1);
    }
    put_methods(items->methods.at, items->methods.count, out);
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        put_facts(&items->facts[list], out);
    }
    return buffer_check(out, error);
}

CPU_DISPATCH(sample_encode, put_sample,
             (const struct items *items, struct buffer *out, struct error *error),
             (items, out, error))

/* The readers below mark damage on the cursor, and are false only when memory runs out. */

static uint32_t get_at_most(struct cursor *in, size_t most)
{
    uint64_t value = cursor_varint(in);
    if (value > most) {
        cursor_fail(in);
        return 0;
    }
    return (uint32_t)value;
}

static bool get_names(struct cursor *in, struct strings *names)
{
    size_t count = get_at_most(in, cursor_left(in));
    if (!vec_reserve(names, names->count + count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        names->at[names->count++] = cursor_string(in);
    }
    return true;
}

/* False if the high bits do not stand for exactly `count` methods. */
static bool get_method_bits(struct method_code code, const uint8_t *in, struct method *methods)
{
    const uint8_t *high = in + code.low_bytes;
    uint32_t index_mask = low_mask(code.low_bits);
    uint32_t flag_mask = low_mask(code.flag_width);
    uint32_t turn = code.flag_shift - 1;
    uint32_t constant = rotate_left(code.constant_flags, 31);
    size_t width = code.low_bits + code.flag_width;
    struct method *method = methods;
    size_t bit = 0;

    for (size_t at = 0; at < code.high_bytes; at += sizeof(uint64_t)) {
        uint32_t base = (uint32_t)(at * 8 - (size_t)(method - methods));
        uint64_t word;
        memcpy(&word, high + at, sizeof word);
        if (__builtin_popcountll(word) > methods + code.count - method) {
            return false;
        }
        for (; word; word &= word - 1, base--, bit += width) {
            uint64_t low;
            memcpy(&low, in + bit / 8, sizeof low);
            low >>= bit % 8;
            *method++ = (struct method){
                (base + (uint32_t)__builtin_ctzll(word)) << code.low_bits |
                    ((uint32_t)low & index_mask),
                rotate_left((uint32_t)(low >> code.low_bits) & flag_mask, turn) | constant};
        }
    }
    return method == methods + code.count && method[-1].index == code.last_index;
}

static bool get_methods(struct cursor *in, struct items *items)
{
    struct method_code code = {.count = get_at_most(in, METHOD_LIMIT)};
    if (code.count == 0) {
        return true;
    }
    code.last_index = get_at_most(in, METHOD_LIMIT - 1);
    code.constant_flags = get_at_most(in, low_mask(STORED_FLAG_BITS));
    code.flag_shift = get_at_most(in, STORED_FLAG_BITS);
    code.flag_width = get_at_most(in, STORED_FLAG_BITS - code.flag_shift);
    derive_sizes(&code);

    struct span bits = cursor_take(in, code.low_bytes + code.high_bytes);
    if (in->overrun) {
        return true;
    }
    if (!vec_reserve(&items->methods, code.count)) {
        return false;
    }
    if (!get_method_bits(code, bits.data, items->methods.at)) {
        cursor_fail(in);
        return true;
    }
    items->methods.count = code.count;
    return true;
}

static bool get_facts(struct cursor *blob, size_t name_count, struct facts *facts)
{
    struct cursor in = *blob; /* a copy stays in registers */
    size_t count = get_at_most(&in, cursor_left(&in));
    if (!vec_reserve(facts, count)) {
        return false;
    }
    uint64_t fact = 0;
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t step = cursor_varint(&in);
        if (step & 1) {
            uint32_t delta = (uint32_t)(step >> 2);
            uint32_t method = fact_method(fact) + (step & 2 ? delta : 0);
            uint32_t pc = step & 2 ? (uint32_t)cursor_varint(&in) : fact_pc(fact) + delta;
            fact = call_fact(method, pc, (uint32_t)cursor_varint(&in) - RECEIVER_BIAS);
        } else {
            fact += step >> 1;
        }
        facts->at[i] = fact;
        highest = MAX(highest, fact_type(fact) + RECEIVER_BIAS);
    }
    facts->count = count;
    if (highest >= TYPE_NAMED + name_count + RECEIVER_BIAS) {
        cursor_fail(&in);
    }
    *blob = in;
    return true;
}

static bool check_read(bool had_memory, const struct cursor *in, struct error *error)
{
    if (!had_memory) {
        return error_no_memory(error);
    }
    return !in->overrun || error_set(error, ERROR_CORRUPT,
                                     "a stored sample or tally is damaged; run "
                                     "`fleetprof-tool verify`");
}

static bool get_sample(struct cursor *blob, struct items *items, struct error *error)
{
    items_clear(items);
    bool ok = get_names(blob, &items->names) && get_methods(blob, items);
    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        ok = get_facts(blob, items->names.count, &items->facts[list]);
    }
    return check_read(ok, blob, error);
}

CPU_DISPATCH(sample_read, get_sample,
             (struct cursor * blob, struct items *items, struct error *error), (blob, items, error))

bool sample_decode(struct span blob, struct items *items, struct error *error)
{
    struct cursor in = cursor_over(blob);
    return sample_read(&in, items, error);
}

bool sample_names(struct span blob, struct strings *names, struct error *error)
{
    struct cursor in = cursor_over(blob);
    return check_read(get_names(&in, names), &in, error);
}
