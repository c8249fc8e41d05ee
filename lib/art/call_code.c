/*
 * The layout, unless there are no calls:
 *
 *   callers     the methods that have calls: a zero, and a bit for each hot method of the sample.
 *               If they are few, or not all among those, they are a list instead
 *   steps       an alphabet, as a list
 *   receivers   another
 *   records     for each call, the rank of its step and of its receiver, in fixed numbers of bits
 *
 * A list is varints: its length, and then each number less the one before.
 *
 * A step leads from one call to the next. It is `pc << 1 | 1` for the first call of the next
 * caller, and else `pc delta << 1`. Receivers are numbered: the names, the markers, the dex file's
 * types.
 *
 * A sample has few distinct steps and receivers, so their ranks are short. And unlike varints, the
 * records are read and written with no branch to mispredict.
 */
#include "art/call_code.h"

#include <assert.h>

enum {
    STEP_LIMIT = 2 << 16,
    /* With fewer callers than one for this many words, a list is quicker than a bit for each. */
    WORDS_PER_LISTED_CALLER = 4,
    MARKERS = 3, /* which are the three highest receivers, and so wrap round to 0, 1 and 2 */
};

static void alphabet_fini(struct alphabet *alphabet)
{
    vec_free(&alphabet->symbols);
    bit_string_fini(&alphabet->is_used);
    vec_free(&alphabet->ranks);
}

void call_coder_fini(struct call_coder *coder)
{
    vec_free(&coder->callers);
    index_set_fini(&coder->caller_set);
    bit_string_fini(&coder->among_methods);
    bit_string_fini(&coder->among_hot);
    alphabet_fini(&coder->steps);
    alphabet_fini(&coder->receivers);
    vec_free(&coder->batches);
    bit_string_fini(&coder->is_caller);
    bit_string_fini(&coder->records);
}

static size_t receiver_limit(size_t names)
{
    return names + MARKERS + TYPE_NAMED;
}

static uint32_t symbol_of_receiver(uint32_t receiver, uint32_t names)
{
    uint32_t name = receiver - TYPE_NAMED;

    return name < names ? name : receiver + MARKERS + names;
}

static uint32_t receiver_of_symbol(uint32_t symbol, uint32_t names)
{
    return symbol < names ? TYPE_NAMED + symbol : symbol - MARKERS - names;
}

/* At least one bit, so that a damaged count cannot ask for more memory than its blob explains. */
static unsigned width_of_ranks(size_t symbols)
{
    return WORD_BITS - (unsigned)__builtin_clzll((symbols - 1) | 1);
}

static void put_list(const struct index_list *list, struct buffer *out)
{
    uint32_t last = 0;

    buffer_varint(out, list->count);
    uint8_t *room = buffer_reserve(out, list->count * VARINT_MAX_BYTES);
    if (!room) {
        return;
    }
    for (const uint32_t *number = list->at, *end = number + list->count; number < end; number++) {
        room = varint_put(room, *number - last);
        last = *number;
    }
    out->size = (size_t)(room - out->data);
}

/* Reads `count` numbers, all below `limit`, into room that is reserved. */
static void get_list(struct cursor *blob, size_t count, size_t limit, uint32_t *numbers)
{
    struct cursor in = *blob; /* a copy stays in registers */
    uint64_t number = 0;

    for (size_t i = 0; i < count; i++) {
        number += (uint32_t)cursor_varint(&in);
        numbers[i] = (uint32_t)number;
    }
    if (number >= limit) {
        cursor_fail(&in);
    }
    *blob = in;
}

/* The bits that any of the calls' steps and receivers have. No symbol is above them. */
struct call_bounds {
    uint32_t step;
    uint32_t receiver;
};

/* `before` has the call before each. */
static void split_batch(const uint64_t *restrict calls, const uint64_t *restrict before,
                        uint32_t names, struct call_batch *restrict batch,
                        struct call_batch *restrict any)
{
    for (int i = 0; i < CALL_BATCH; i++) {
        uint32_t site = fact_site(calls[i]);
        uint32_t last_site = fact_site(before[i]);
        uint32_t is_first = site >> 16 != last_site >> 16;
        uint32_t distance = (site - (last_site & (is_first - 1))) & UINT16_MAX;
        batch->methods[i] = site >> 16;
        batch->steps[i] = 2 * distance + is_first;
        batch->receivers[i] = symbol_of_receiver(fact_type(calls[i]), names);
        any->steps[i] |= batch->steps[i];
        any->receivers[i] |= batch->receivers[i];
    }
}

static struct call_bounds split_calls(const struct facts *calls, uint32_t names,
                                      struct call_batch *batches)
{
    struct call_batch any = {0};
    struct call_bounds bounds = {0};

    for (size_t first = 0; first < calls->count; first += CALL_BATCH) {
        const uint64_t *call = calls->at + first;
        uint64_t padded[1 + CALL_BATCH];
        /* The first call has none before it, and the last batch may be short. */
        if (first == 0 || calls->count - first < CALL_BATCH) {
            padded[0] = first == 0 ? ~*call : call[-1];
            for (size_t i = 0; i < CALL_BATCH; i++) {
                padded[1 + i] = call[MIN(i, calls->count - first - 1)];
            }
            call = padded + 1;
        }
        split_batch(call, call - 1, names, batches++, &any);
    }
    for (int i = 0; i < CALL_BATCH; i++) {
        bounds.step |= any.steps[i];
        bounds.receiver |= any.receivers[i];
    }
    return bounds;
}

/* Marks the symbols that are used, and lists the callers. */
static bool survey_calls(struct call_coder *coder, size_t count, struct call_bounds bounds)
{
    if (!vec_reserve(&coder->callers, count) ||
        !bit_string_zero(&coder->steps.is_used, (size_t)bounds.step + 1) ||
        !bit_string_zero(&coder->receivers.is_used, (size_t)bounds.receiver + 1)) {
        return false;
    }
    uint32_t *caller = coder->callers.at;
    uint64_t *steps = coder->steps.is_used.words.at;
    uint64_t *receivers = coder->receivers.is_used.words.at;
    for (const struct call_batch *batch = coder->batches.at; count > 0; batch++) {
        size_t here = MIN(count, CALL_BATCH);
#pragma GCC unroll 16
        for (size_t i = 0; i < here; i++) {
            uint32_t step = batch->steps[i];
            bit_set(steps, step);
            bit_set(receivers, batch->receivers[i]);
            *caller = batch->methods[i];
            caller += step & 1;
        }
        count -= here;
    }
    coder->callers.count = (size_t)(caller - coder->callers.at);
    return true;
}

/* Ranks the symbols that are used, and stores them. */
static bool alphabet_put(struct alphabet *alphabet, size_t calls, struct buffer *out)
{
    const struct bit_string *is_used = &alphabet->is_used;

    if (!vec_reserve(&alphabet->symbols, MIN(calls, is_used->size)) ||
        !vec_reserve(&alphabet->ranks, is_used->size)) {
        return false;
    }
    const uint64_t *words = is_used->words.at;
    uint32_t *symbols = alphabet->symbols.at;
    uint32_t *ranks = alphabet->ranks.at;
    uint32_t count = 0;
    for (size_t place = 0, places = is_used->words.count; place < places; place++) {
        for (uint64_t rest = words[place]; rest; rest &= rest - 1) {
            size_t symbol = place * WORD_BITS + (size_t)__builtin_ctzll(rest);
            ranks[symbol] = count;
            symbols[count++] = (uint32_t)symbol;
        }
    }
    alphabet->symbols.count = count;
    alphabet->width = width_of_ranks(count);
    put_list(&alphabet->symbols, out);
    return true;
}

static bool put_records(const struct call_coder *coder, size_t count, struct buffer *out)
{
    const uint32_t *steps = coder->steps.ranks.at;
    const uint32_t *receivers = coder->receivers.ranks.at;
    size_t step_width = coder->steps.width;
    size_t width = step_width + coder->receivers.width;
    size_t size = (count * width + 7) / 8;
    uint64_t pending = 0;
    size_t pending_bits = 0;

    /* Each round stores a whole word, which spills past the last record. */
    uint8_t *room = buffer_reserve(out, size + sizeof pending);
    if (!room) {
        return false;
    }
    for (const struct call_batch *batch = coder->batches.at; count > 0; batch++) {
        size_t here = MIN(count, CALL_BATCH);
#pragma GCC unroll 16
        for (size_t i = 0; i < here; i++) {
            uint64_t receiver = receivers[batch->receivers[i]];
            pending |= (receiver << step_width | steps[batch->steps[i]]) << pending_bits;
            pending_bits += width;
            memcpy(room, &pending, sizeof pending);
            room += pending_bits / 8;
            pending >>= pending_bits / 8 * 8;
            pending_bits %= 8;
        }
        count -= here;
    }
    out->size += size;
    return true;
}

static bool locate_callers(struct call_coder *coder, const struct method_bits *methods)
{
    struct index_list callers = coder->callers;
    /* The last is the highest, unless the calls come from a damaged sample. */
    uint32_t highest = *vec_last(&callers);

    if (!bit_string_zero(&coder->is_caller, (size_t)highest + 1)) {
        return false;
    }
    uint64_t *is_caller = coder->is_caller.words.at;
    for (size_t i = 0; i < callers.count; i++) {
        bit_set(is_caller, MIN(callers.at[i], highest));
    }
    if (!index_set_locate(&methods->indexes, &coder->is_caller, &coder->among_methods)) {
        return false;
    }
    return bit_string_gather(&coder->among_hot, &coder->among_methods, &methods->planes[HOT_PLANE]);
}

static bool put_callers(struct call_coder *coder, const struct method_bits *methods,
                        struct buffer *out)
{
    size_t count = coder->callers.count;
    bool are_few = count * WORDS_PER_LISTED_CALLER < methods->indexes.words.count;

    if (!are_few && (methods->flags & METHOD_HOT)) {
        if (!locate_callers(coder, methods)) {
            return false;
        }
        if (bit_string_ones(&coder->among_hot) == count) {
            buffer_varint(out, 0);
            bit_string_put(&coder->among_hot, out);
            return true;
        }
    }
    put_list(&coder->callers, out);
    return true;
}

static bool put_calls(struct call_coder *coder, const struct facts *calls,
                      const struct method_bits *methods, size_t names, struct buffer *out)
{
    if (calls->count == 0) {
        return true;
    }
    if (!vec_reserve(&coder->batches, calls->count / CALL_BATCH + 1)) {
        return false;
    }
    struct call_bounds bounds = split_calls(calls, (uint32_t)names, coder->batches.at);
    assert(bounds.receiver < 2 * receiver_limit(names));
    if (!survey_calls(coder, calls->count, bounds)) {
        return false;
    }
    if (!put_callers(coder, methods, out)) {
        return false;
    }
    if (!alphabet_put(&coder->steps, calls->count, out) ||
        !alphabet_put(&coder->receivers, calls->count, out)) {
        return false;
    }
    return put_records(coder, calls->count, out);
}

CPU_DISPATCH(calls_put, put_calls,
             (struct call_coder * coder, const struct facts *calls,
              const struct method_bits *methods, size_t names, struct buffer *out),
             (coder, calls, methods, names, out))

static bool get_callers(struct call_coder *coder, const struct method_bits *methods,
                        struct cursor *in)
{
    const struct bit_string *hot = &methods->planes[HOT_PLANE];
    size_t listed = cursor_varint_up_to(in, cursor_left(in));

    if (!vec_zeroed(&coder->callers, listed)) {
        return false;
    }
    if (listed > 0) {
        get_list(in, listed, HOT_METHOD_LIMIT, coder->callers.at);
        return true;
    }
    if (!(methods->flags & METHOD_HOT)) {
        cursor_fail(in);
        return true;
    }
    if (!bit_string_get(&coder->among_hot, bit_string_ones(hot), in)) {
        return false;
    }
    if (in->overrun) {
        return true;
    }
    if (!bit_string_scatter(&coder->among_methods, &coder->among_hot, hot)) {
        return false;
    }
    if (!index_set_select(&methods->indexes, &coder->among_methods, &coder->caller_set)) {
        return false;
    }
    return index_set_to_list(&coder->caller_set, &coder->callers);
}

/* Zeros fill it up to all that its width can express, so that no rank needs a check. */
static bool alphabet_get(struct alphabet *alphabet, size_t limit, struct cursor *in)
{
    size_t count = cursor_varint_up_to(in, cursor_left(in));

    alphabet->width = width_of_ranks(MAX(count, 1));
    if (!vec_zeroed(&alphabet->symbols, (size_t)1 << alphabet->width)) {
        return false;
    }
    get_list(in, count, limit, alphabet->symbols.at);
    return true;
}

/* False if the calls are out of order, or do not use up the callers. */
static bool join_calls(const struct call_coder *coder, uint64_t *calls, size_t count)
{
    const uint8_t *records = (const uint8_t *)coder->records.words.at;
    const uint32_t *steps = coder->steps.symbols.at;
    const uint32_t *receivers = coder->receivers.symbols.at;
    const uint32_t *next_caller = coder->callers.at;
    size_t step_mask = coder->steps.symbols.count - 1;
    size_t receiver_mask = coder->receivers.symbols.count - 1;
    size_t step_width = coder->steps.width;
    size_t width = step_width + coder->receivers.width;
    uint64_t site = 0;
    size_t position = 0;
    uint64_t last = 0;
    size_t falls = 0;

#pragma GCC unroll 2
    for (uint64_t *call = calls; call < calls + count; call++, position += width) {
        uint64_t record;
        memcpy(&record, records + position / 8, sizeof record);
        record >>= position % 8;
        uint64_t step = steps[record & step_mask];
        uint64_t caller = (uint64_t)*next_caller << 16;
        site = (step & 1 ? caller : site) + (step >> 1);
        next_caller += step & 1;
        *call = site << 32 | receivers[record >> step_width & receiver_mask];
        falls += *call < last;
        last = *call;
    }
    return falls == 0 && next_caller == coder->callers.at + coder->callers.count;
}

static bool get_calls(struct call_coder *coder, struct facts *calls, size_t count,
                      const struct method_bits *methods, size_t names, struct cursor *in)
{
    struct index_list *callers = &coder->callers;
    struct index_list *receivers = &coder->receivers.symbols;

    if (count == 0) {
        return true;
    }
    if (!get_callers(coder, methods, in)) {
        return false;
    }
    if (!alphabet_get(&coder->steps, STEP_LIMIT, in)) {
        return false;
    }
    if (!alphabet_get(&coder->receivers, receiver_limit(names), in)) {
        return false;
    }
    if (!bit_string_get(&coder->records, count * (coder->steps.width + coder->receivers.width),
                        in)) {
        return false;
    }
    if (in->overrun || callers->count > count) {
        cursor_fail(in);
        return true;
    }
    if (!vec_reserve(calls, count) || !vec_reserve(callers, count)) {
        return false;
    }
    /* Damaged records may each take a caller. */
    vec_zero(callers->at + callers->count, count - callers->count, sizeof *callers->at);
    for (size_t i = 0; i < receivers->count; i++) {
        receivers->at[i] = receiver_of_symbol(receivers->at[i], (uint32_t)names);
    }
    if (!join_calls(coder, calls->at, count)) {
        cursor_fail(in);
        return true;
    }
    calls->count = count;
    return true;
}

CPU_DISPATCH(calls_get, get_calls,
             (struct call_coder * coder, struct facts *calls, size_t count,
              const struct method_bits *methods, size_t names, struct cursor *in),
             (coder, calls, count, methods, names, in))
