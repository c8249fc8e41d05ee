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
 */
#include "art/old_sample.h"

#include "art/method_bits.h"

enum {
    /* Added to a receiver, so that the three markers wrap round to 0, 1 and 2. */
    RECEIVER_BIAS = 3,
};

struct method_code {
    size_t count;
    uint32_t last_index;
    /* In these, METHOD_VOTED is the lowest bit, and the other flags have moved up by one. */
    uint32_t constant_flags;
    uint32_t flag_shift;
    uint32_t flag_width;
    uint32_t low_bits;
    struct span low;
    struct span high; /* follows `low` */
};

static uint32_t low_mask(uint32_t bits)
{
    return (UINT32_C(1) << bits) - 1;
}

static struct method_code take_methods(struct cursor *in, size_t count)
{
    struct method_code code = {.count = count};

    code.last_index = cursor_varint_up_to(in, METHOD_LIMIT - 1);
    code.constant_flags = cursor_varint_up_to(in, low_mask(METHOD_PLANES));
    code.flag_shift = cursor_varint_up_to(in, METHOD_PLANES);
    code.flag_width = cursor_varint_up_to(in, METHOD_PLANES - code.flag_shift);
    for (size_t gap = (code.last_index + 1) / count; gap > 1; gap /= 2) {
        code.low_bits++;
    }
    code.low = cursor_take(in, (count * (code.low_bits + code.flag_width) + 7) / 8);
    code.high = cursor_take(in, ((code.last_index >> code.low_bits) + count + 63) / 64 * 8);
    return code;
}

/* `low` starts with the method's fixed bits. */
static struct method method_of(struct method_code code, uint32_t high, uint64_t low)
{
    uint32_t window = (uint32_t)(low >> code.low_bits) & low_mask(code.flag_width);
    uint32_t flags = window << code.flag_shift | code.constant_flags;

    return (struct method){high << code.low_bits | ((uint32_t)low & low_mask(code.low_bits)),
                           flags >> 1 | (flags & 1) * METHOD_VOTED};
}

/* False unless the bits stand for exactly `count` methods, in order. */
static bool unpack_methods(struct method_code code, struct method *methods)
{
    size_t width = code.low_bits + code.flag_width;
    size_t made = 0;
    bool is_sorted = true;

    for (struct cursor in = cursor_over(code.high); cursor_left(&in) > 0;) {
        size_t first_bit = (size_t)(in.at - code.high.data) * 8;
        uint64_t word = cursor_u64(&in);
        if (word_ones(word) > code.count - made) {
            return false;
        }
        for (; word; word &= word - 1, made++) {
            size_t bit = first_bit + (size_t)__builtin_ctzll(word);
            uint64_t fixed;
            memcpy(&fixed, code.low.data + made * width / 8, sizeof fixed);
            methods[made] = method_of(code, (uint32_t)(bit - made), fixed >> made * width % 8);
            is_sorted &= made == 0 || methods[made - 1].index < methods[made].index;
        }
    }
    return is_sorted && made == code.count && methods[made - 1].index == code.last_index;
}

static bool get_methods(struct cursor *in, struct items *items)
{
    size_t count = cursor_varint_up_to(in, METHOD_LIMIT);

    if (count == 0) {
        return true;
    }
    struct method_code code = take_methods(in, count);
    if (in->overrun) {
        return true;
    }
    if (!vec_reserve(&items->methods, count)) {
        return false;
    }
    if (!unpack_methods(code, items->methods.at)) {
        cursor_fail(in);
        return true;
    }
    items->methods.count = count;
    return true;
}

static uint64_t next_fact(struct cursor *in, uint64_t fact)
{
    uint64_t step = cursor_varint(in);

    if (!(step & 1)) {
        return fact + (step >> 1);
    }
    uint32_t delta = (uint32_t)(step >> 2);
    uint32_t method = fact_method(fact) + (step & 2 ? delta : 0);
    uint32_t pc = step & 2 ? (uint32_t)cursor_varint(in) : fact_pc(fact) + delta;
    return call_fact(method, pc, (uint32_t)cursor_varint(in) - RECEIVER_BIAS);
}

static bool get_facts(struct cursor *blob, enum fact_list list, struct items *items)
{
    struct cursor in = *blob; /* a copy stays in registers */
    struct facts *facts = &items->facts[list];
    size_t count = cursor_varint_up_to(&in, cursor_left(&in));
    uint64_t type_limit = TYPE_NAMED + items->names.count;
    uint64_t fact = 0;
    bool is_sound = true;

    if (!vec_reserve(facts, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t next = next_fact(&in, fact);
        is_sound &= next >= fact;
        is_sound &= (uint32_t)(fact_type(next) + RECEIVER_BIAS) < type_limit + RECEIVER_BIAS;
        facts->at[i] = fact = next;
    }
    facts->count = count;
    if (!is_sound || (list != FACTS_CALLS && fact >= type_limit)) {
        cursor_fail(&in);
    }
    *blob = in;
    return true;
}

bool old_sample_get(struct cursor *in, struct items *items)
{
    bool ok = get_methods(in, items);

    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        ok = get_facts(in, list, items);
    }
    return ok;
}

void old_sample_count(struct cursor *in, struct item_counts *counts)
{
    counts->methods = cursor_varint_up_to(in, METHOD_LIMIT);
    if (counts->methods > 0) {
        take_methods(in, counts->methods);
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        counts->facts[list] = cursor_varint_up_to(in, cursor_left(in));
        /* The calls are the longest list, and nothing follows them. */
        for (size_t i = 0; list != FACTS_CALLS && i < counts->facts[list]; i++) {
            next_fact(in, 0);
        }
    }
}
