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
#include "art/sample.h"

#include "base/cpu.h"

enum {
    STORED_FLAG_BITS = METHOD_FLAG_COUNT + 1,
    FACT_MAX_BYTES = 3 + 3 + 5,
    /* Added to a receiver, so that the three markers wrap round to 0, 1 and 2: one byte each. */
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
    uint32_t rotation = 1 - code.flag_shift;
    uint32_t width = code.low_bits + code.flag_width;
    uint64_t pending = 0;
    uint32_t pending_bits = 0;

    for (const struct method *method = methods; method < methods + code.count; method++) {
        uint64_t flags = rotate_left(method->flags, rotation) & flag_mask;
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

/* The readers below mark damage on the cursor. They return false only if memory runs out. */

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
static bool unpack_methods(struct method_code code, const uint8_t *in, struct method *methods)
{
    const uint8_t *high = in + code.low_bytes;
    uint32_t index_mask = low_mask(code.low_bits);
    uint32_t flag_mask = low_mask(code.flag_width);
    uint32_t rotation = code.flag_shift - 1;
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
                rotate_left((uint32_t)(low >> code.low_bits) & flag_mask, rotation) | constant};
        }
    }
    return method == methods + code.count && method[-1].index == code.last_index;
}

/* False if there are no methods. */
static bool get_method_code(struct cursor *in, struct method_code *code)
{
    *code = (struct method_code){.count = get_at_most(in, METHOD_LIMIT)};
    if (code->count == 0) {
        return false;
    }
    code->last_index = get_at_most(in, METHOD_LIMIT - 1);
    code->constant_flags = get_at_most(in, low_mask(STORED_FLAG_BITS));
    code->flag_shift = get_at_most(in, STORED_FLAG_BITS);
    code->flag_width = get_at_most(in, STORED_FLAG_BITS - code->flag_shift);
    derive_sizes(code);
    return true;
}

static bool get_methods(struct cursor *in, struct items *items)
{
    struct method_code code;

    if (!get_method_code(in, &code)) {
        return true;
    }
    struct span bits = cursor_take(in, code.low_bytes + code.high_bytes);
    if (in->overrun) {
        return true;
    }
    if (!vec_reserve(&items->methods, code.count)) {
        return false;
    }
    if (!unpack_methods(code, bits.data, items->methods.at)) {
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
    if (in->overrun) {
        return error_set(
            error, ERROR_CORRUPT,
            "a stored sample or tally is damaged; run `fleetprof-tool verify DATA_DIR`");
    }
    return true;
}

/* Stops after this many of the lists of facts. */
static bool get_sample(struct cursor *blob, int lists, struct items *items, struct error *error)
{
    items_clear(items);
    bool ok = get_names(blob, &items->names) && get_methods(blob, items);
    for (int list = 0; ok && list < lists; list++) {
        ok = get_facts(blob, items->names.count, &items->facts[list]);
    }
    return check_read(ok, blob, error);
}

static bool get_whole_sample(struct cursor *blob, struct items *items, struct error *error)
{
    return get_sample(blob, FACT_LIST_COUNT, items, error);
}

CPU_DISPATCH(sample_read, get_whole_sample,
             (struct cursor * blob, struct items *items, struct error *error), (blob, items, error))

static bool get_votes(struct span blob, struct items *items, struct error *error)
{
    struct cursor in = cursor_over(blob);
    return get_sample(&in, FACTS_CLASSES + 1, items, error);
}

CPU_DISPATCH(sample_decode_votes, get_votes,
             (struct span blob, struct items *items, struct error *error), (blob, items, error))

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

/* A fact is one to three varints. */
static void skip_facts(struct cursor *in, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t step = cursor_varint(in);
        if ((step & 3) == 3) {
            cursor_varint(in);
        }
        if (step & 1) {
            cursor_varint(in);
        }
    }
}

struct sample_size sample_measure(struct span blob)
{
    struct cursor in = cursor_over(blob);
    struct sample_size size = {0};
    struct method_code code;

    for (size_t left = get_at_most(&in, cursor_left(&in)); left > 0; left--) {
        size.items += (int64_t)strlen(cursor_string(&in));
    }
    if (get_method_code(&in, &code)) {
        cursor_take(&in, code.low_bytes + code.high_bytes);
    }
    size.votes = (int64_t)code.count;
    size.items += (int64_t)code.count;
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        size_t count = get_at_most(&in, cursor_left(&in));
        size.votes += list == FACTS_CLASSES ? (int64_t)count : 0;
        size.items += (int64_t)count;
        /* The last list is the longest, and nothing follows it. */
        skip_facts(&in, list + 1 < FACT_LIST_COUNT ? count : 0);
    }
    return size;
}

void uniter_fini(struct uniter *uniter)
{
    items_fini(&uniter->old);
    items_fini(&uniter->more);
    items_fini(&uniter->united);
    items_fini(&uniter->added);
}

bool items_use_names(struct items *items, const struct strings *names, struct error *error)
{
    if (items->names.count == 0 || items->names.count == names->count) {
        return true;
    }
    uint32_t *types = calloc(items->names.count, sizeof *types);
    if (!types) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < items->names.count; i++) {
        const char **found = vec_find(names, &items->names.at[i], strings_compare);
        types[i] = TYPE_NAMED + (uint32_t)(found - names->at);
    }
    items_renumber_names(items, types);
    free(types);
    return true;
}

/* Gives all four sets of items the same numbers for their names. */
static bool unite_names(struct uniter *uniter, struct error *error)
{
    struct items *united = &uniter->united;

    if (!items_append_names(united, &uniter->old, error)) {
        return false;
    }
    if (!items_append_names(united, &uniter->more, error)) {
        return false;
    }
    strings_sort_unique(&united->names);
    if (!items_use_names(&uniter->old, &united->names, error)) {
        return false;
    }
    if (!items_use_names(&uniter->more, &united->names, error)) {
        return false;
    }
    return items_append_names(&uniter->added, united, error);
}

/*
 * In the two loops that follow, each step always stores, and then advances by zero or one. A branch
 * on which side comes next would be mispredicted half of the time.
 */

static bool unite_methods(struct uniter *uniter)
{
    const struct method sentinel = {UINT32_MAX, 0};
    size_t most = uniter->old.methods.count + uniter->more.methods.count + 1;

    if (!vec_push(&uniter->old.methods, sentinel) || !vec_push(&uniter->more.methods, sentinel)) {
        return false;
    }
    if (!vec_reserve(&uniter->united.methods, most) || !vec_reserve(&uniter->added.methods, most)) {
        return false;
    }
    const struct method *old = uniter->old.methods.at;
    const struct method *more = uniter->more.methods.at;
    struct method *united = uniter->united.methods.at;
    struct method *added = uniter->added.methods.at;

    for (uint32_t index; (index = MIN(old->index, more->index)) != sentinel.index;) {
        uint32_t in_old = old->index == index;
        uint32_t in_more = more->index == index;
        uint32_t old_flags = old->flags & -in_old;
        uint32_t new_flags = more->flags & -in_more & ~old_flags;
        *united++ = (struct method){index, old_flags | new_flags};
        *added = (struct method){index, new_flags | in_old * METHOD_VOTED};
        added += new_flags != 0;
        old += in_old;
        more += in_more;
    }
    uniter->united.methods.count = (size_t)(united - uniter->united.methods.at);
    uniter->added.methods.count = (size_t)(added - uniter->added.methods.at);
    return true;
}

static bool unite_facts(struct uniter *uniter, enum fact_list list)
{
    struct facts *old = &uniter->old.facts[list];
    struct facts *more = &uniter->more.facts[list];
    struct facts *united = &uniter->united.facts[list];
    struct facts *added = &uniter->added.facts[list];
    size_t most = old->count + more->count + 1;

    if (!vec_reserve(united, most) || !vec_reserve(added, most)) {
        return false;
    }
    /* Every 64-bit value is a possible fact, so these go by count and not by sentinel. */
    size_t i = 0;
    size_t j = 0;
    size_t all = 0;
    size_t fresh = 0;
    for (size_t old_count = old->count, more_count = more->count;
         i < old_count && j < more_count;) {
        uint64_t a = old->at[i];
        uint64_t b = more->at[j];
        united->at[all++] = MIN(a, b);
        added->at[fresh] = b;
        fresh += b < a;
        i += a <= b;
        j += b <= a;
    }
    while (i < old->count) {
        united->at[all++] = old->at[i++];
    }
    while (j < more->count) {
        united->at[all++] = added->at[fresh++] = more->at[j++];
    }
    united->count = all;
    added->count = fresh;
    return true;
}

bool sample_unite(struct uniter *uniter, struct span old, struct span more, struct buffer *united,
                  struct buffer *added, struct error *error)
{
    if (span_equal(old, more)) {
        return true;
    }
    items_clear(&uniter->united);
    items_clear(&uniter->added);
    if (!sample_decode(old, &uniter->old, error)) {
        return false;
    }
    if (!sample_decode(more, &uniter->more, error)) {
        return false;
    }
    if (!unite_names(uniter, error)) {
        return false;
    }
    bool ok = unite_methods(uniter);
    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        ok = unite_facts(uniter, list);
    }
    if (!ok) {
        return error_no_memory(error);
    }
    if (items_are_empty(&uniter->added)) {
        return true;
    }
    if (!sample_encode(&uniter->united, united, error)) {
        return false;
    }
    return sample_encode(&uniter->added, added, error);
}
