/*
 * Each method and fact gets a number when it is first seen, and its votes go by that number. At the
 * end the keys are sorted, and those with votes are collected into the sum.
 *
 * The methods of added samples are most of the work, so they take a shorter way. All of a method's
 * counts share two words, seven bits to each, and a vote costs two additions. These packed counts
 * are moved into the votes before one can overflow.
 */
#include "kinds/art/count/counter.h"

enum {
    PACKED_METHODS = 1 << 16,
    PACKED_COUNT_BITS = 7,
    PACKED_MAX_SAMPLES = (1 << PACKED_COUNT_BITS) - 1,
    FLAGS_PER_WORD = 8,
    /* The method's own count is in the first word, after those of its flags. */
    VOTES_SHIFT = FLAGS_PER_WORD * PACKED_COUNT_BITS
};

/* The first word's spare bit: the method is in `listed`. */
#define IS_LISTED (UINT64_C(1) << 63)

struct packed_words {
    uint64_t counts[PACKED_METHODS][2];
    uint64_t ones[1 << FLAGS_PER_WORD];  /* for a byte of flags, a one in each flag's count */
    uint16_t listed[PACKED_METHODS + 1]; /* the methods that have a count */
};

static bool make_words(struct packed_counts *packed)
{
    struct packed_words *words = calloc(1, sizeof *words);

    for (unsigned flags = 1; words && flags < COUNT_OF(words->ones); flags++) {
        words->ones[flags] = words->ones[flags & (flags - 1)] |
                             UINT64_C(1) << PACKED_COUNT_BITS * (unsigned)__builtin_ctz(flags);
    }
    packed->words = words;
    return words != NULL;
}

static bool packed_counts_add(struct packed_counts *packed, const struct method *methods,
                              size_t count)
{
    if (!packed->words && !make_words(packed)) {
        return false;
    }
    struct packed_words *words = packed->words;
    size_t listed = packed->methods;
    uint32_t all_flags = 0;

    for (const struct method *method = methods; method < methods + count; method++) {
        uint32_t flags = method->flags;
        uint64_t *counts = words->counts[(uint16_t)method->index];
        uint64_t low = counts[0];
        uint64_t high = counts[1];
        uint64_t vote = (uint64_t) !(flags & METHOD_VOTED) << VOTES_SHIFT;
        /* It always stores, and keeps the entry only for a new method. That saves a branch. */
        words->listed[listed] = (uint16_t)method->index;
        listed += low == 0;
        counts[0] = (low + words->ones[(uint8_t)flags] + vote) | IS_LISTED;
        counts[1] = high + words->ones[(uint8_t)(flags >> FLAGS_PER_WORD)];
        all_flags |= flags;
    }
    packed->methods = listed;
    packed->flags |= (uint16_t)all_flags;
    packed->samples++;
    return true;
}

static void packed_counts_read(const struct packed_counts *packed, uint32_t method,
                               struct method_votes *votes)
{
    const uint64_t *counts = packed->words->counts[method];

    votes->any += counts[0] >> VOTES_SHIFT & PACKED_MAX_SAMPLES;
    for (uint32_t rest = packed->flags; rest; rest &= rest - 1) {
        unsigned bit = (unsigned)__builtin_ctz(rest);
        votes->flag[bit] +=
            counts[bit / FLAGS_PER_WORD] >> bit % FLAGS_PER_WORD * PACKED_COUNT_BITS &
            PACKED_MAX_SAMPLES;
    }
}

static void packed_counts_clear(struct packed_counts *packed)
{
    struct packed_words *words = packed->words;

    for (size_t i = 0; i < packed->methods; i++) {
        memset(words->counts[words->listed[i]], 0, sizeof *words->counts);
    }
    *packed = (struct packed_counts){.words = words};
}

void counter_fini(struct counter *counter)
{
    tally_fini(&counter->term);
    free(counter->packed.words);
    counter->packed = (struct packed_counts){0};
    vec_free(&counter->order);
    numbering_fini(&counter->methods);
    vec_free(&counter->method_votes);
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        numbering_fini(&counter->facts[list]);
        vec_free(&counter->fact_votes[list]);
    }
}

static void start_sum(struct counter *counter, struct tally *sum)
{
    items_clear(&sum->items);
    packed_counts_clear(&counter->packed);
    numbering_clear(&counter->methods);
    counter->method_votes.count = 0;
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        numbering_clear(&counter->facts[list]);
        counter->fact_votes[list].count = 0;
    }
}

/* Adding UINT32_MAX subtracts one. */
static uint32_t weight_of(enum term_type type)
{
    return type == TERM_SUBTRACT_SAMPLE ? UINT32_MAX : 1;
}

static void add_sample_method(struct method_votes *votes, uint32_t flags, uint32_t weight)
{
    votes->any += flags & METHOD_VOTED ? 0 : weight;
    for (unsigned bit = 0; bit < METHOD_FLAG_COUNT; bit++) {
        votes->flag[bit] += flags & flag_mask(bit) ? weight : 0;
    }
}

static void add_tally_method(struct method_votes *restrict votes,
                             const struct method_votes *restrict more)
{
    votes->any += more->any;
    for (unsigned bit = 0; bit < METHOD_FLAG_COUNT; bit++) {
        votes->flag[bit] += more->flag[bit];
    }
}

/* Makes room for `count` more methods, with votes of zero. */
static bool reserve_methods(struct counter *counter, size_t count)
{
    size_t had = counter->method_votes.count;
    size_t total = counter->methods.keys.count + count;

    if (!numbering_reserve(&counter->methods, count) ||
        !vec_reserve(&counter->method_votes, total)) {
        return false;
    }
    if (total > had) {
        memset(counter->method_votes.at + had, 0, (total - had) * sizeof(struct method_votes));
        counter->method_votes.count = total;
    }
    return true;
}

static bool unpack_counts(struct counter *counter)
{
    struct packed_counts *packed = &counter->packed;

    if (!reserve_methods(counter, packed->methods)) {
        return false;
    }
    for (size_t i = 0; i < packed->methods; i++) {
        uint32_t method = packed->words->listed[i];
        size_t number = numbering_get(&counter->methods, method);
        packed_counts_read(packed, method, &counter->method_votes.at[number]);
    }
    packed_counts_clear(packed);
    return true;
}

static bool add_methods(struct counter *counter, const struct tally *term, enum term_type type)
{
    const struct method *methods = term->items.methods.at;
    size_t count = term->items.methods.count;
    uint32_t weight = weight_of(type);

    if (count == 0) {
        return true;
    }
    if (type == TERM_ADD_SAMPLE && methods[count - 1].index < PACKED_METHODS) {
        if (counter->packed.samples == PACKED_MAX_SAMPLES && !unpack_counts(counter)) {
            return false;
        }
        return packed_counts_add(&counter->packed, methods, count);
    }
    if (!reserve_methods(counter, count)) {
        return false;
    }
    struct method_votes *all_votes = counter->method_votes.at;
    for (size_t i = 0; i < count; i++) {
        struct method_votes *votes = &all_votes[numbering_get(&counter->methods, methods[i].index)];
        if (type == TERM_ADD_TALLY) {
            add_tally_method(votes, &term->method_votes.at[i]);
        } else {
            add_sample_method(votes, methods[i].flags, weight);
        }
    }
    return true;
}

static bool add_facts(struct counter *counter, const struct tally *term, enum fact_list list,
                      enum term_type type)
{
    const struct facts *facts = &term->items.facts[list];
    struct numbering *numbering = &counter->facts[list];
    struct votes *all = &counter->fact_votes[list];
    size_t total = numbering->keys.count + facts->count;
    uint32_t weight = weight_of(type);

    if (facts->count == 0) {
        return true;
    }
    if (!numbering_reserve(numbering, facts->count) || !vec_reserve(all, total)) {
        return false;
    }
    if (total > all->count) {
        all->count += vec_zero(all->at + all->count, total - all->count, sizeof *all->at);
    }
    uint32_t *votes = all->at;
    const uint32_t *more = type == TERM_ADD_TALLY ? term->fact_votes[list].at : NULL;
    for (size_t i = 0; i < facts->count; i++) {
        votes[numbering_get(numbering, facts->at[i])] += more ? more[i] : weight;
    }
    return true;
}

static bool add_term(struct counter *counter, const struct tally *term, enum term_type type,
                     struct error *error)
{
    bool ok = add_methods(counter, term, type);

    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        ok = add_facts(counter, term, list, type);
    }
    return ok ? true : error_no_memory(error);
}

static bool sort_keys(const struct numbering *numbering, struct facts *order)
{
    if (!vec_reserve(order, numbering->keys.count + 1)) {
        return false;
    }
    order->count = numbering->keys.count;
    for (size_t i = 0; i < order->count; i++) {
        order->at[i] = numbering->keys.at[i];
    }
    return facts_sort(order);
}

/* These two OR every count into `*bits`. Its top bit is then set if a count fell below zero. */

static bool collect_methods(struct counter *counter, struct tally *sum, uint32_t *bits)
{
    if (!sort_keys(&counter->methods, &counter->order) ||
        !vec_reserve(&sum->items.methods, counter->order.count) ||
        !vec_reserve(&sum->method_votes, counter->order.count)) {
        return false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < counter->order.count; i++) {
        struct method method = {(uint32_t)counter->order.at[i], 0};
        struct method_votes votes =
            counter->method_votes.at[numbering_get(&counter->methods, method.index)];
        uint32_t all = votes.any;
        for (unsigned bit = 0; bit < METHOD_FLAG_COUNT; bit++) {
            method.flags |= votes.flag[bit] ? flag_mask(bit) : 0;
            all |= votes.flag[bit];
        }
        *bits |= all;
        sum->items.methods.at[kept] = method;
        sum->method_votes.at[kept] = votes;
        kept += votes.any != 0;
    }
    sum->items.methods.count = sum->method_votes.count = kept;
    return true;
}

static bool collect_facts(struct counter *counter, enum fact_list list, struct tally *sum,
                          uint32_t *bits)
{
    struct facts *facts = &sum->items.facts[list];
    struct votes *votes = &sum->fact_votes[list];

    if (!sort_keys(&counter->facts[list], facts) || !vec_reserve(votes, facts->count)) {
        return false;
    }
    size_t kept = 0;
    for (size_t i = 0; i < facts->count; i++) {
        size_t number = numbering_get(&counter->facts[list], facts->at[i]);
        facts->at[kept] = facts->at[i];
        votes->at[kept] = counter->fact_votes[list].at[number];
        *bits |= votes->at[kept];
        kept += votes->at[kept] != 0;
    }
    facts->count = votes->count = kept;
    return true;
}

static bool collect(struct counter *counter, struct tally *sum, struct error *error)
{
    uint32_t bits = 0;
    bool ok = unpack_counts(counter) && collect_methods(counter, sum, &bits);
    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        ok = collect_facts(counter, list, sum, &bits);
    }
    if (!ok) {
        return error_no_memory(error);
    }
    if (bits > INT32_MAX) {
        return error_set(error, ERROR_CORRUPT,
                         "a tally fell below zero; run `fleetprof-tool verify --rebuild DATA_DIR`");
    }
    /* All is in order, so this only drops the names that lost their last vote. */
    return sum->items.names.count > 0 ? items_normalize(&sum->items, error) : true;
}

bool counter_sum(struct counter *counter, const struct term *terms, size_t count, struct tally *sum,
                 struct error *error)
{
    struct strings *names = &sum->items.names;

    start_sum(counter, sum);
    /* Each term numbers its names differently, so they all get the sum's numbers. */
    for (size_t i = 0; i < count; i++) {
        if (!sample_names(terms[i].blob, names, error)) {
            return false;
        }
    }
    strings_sort_unique(names);
    for (size_t i = 0; i < count; i++) {
        struct tally *term = &counter->term;
        bool decoded = terms[i].type == TERM_ADD_TALLY
                           ? tally_decode(terms[i].blob, term, error)
                           : sample_decode(terms[i].blob, &term->items, error);
        if (!decoded || !items_use_names(&term->items, names, error)) {
            return false;
        }
        if (!add_term(counter, term, terms[i].type, error)) {
            return false;
        }
    }
    return collect(counter, sum, error);
}

bool counter_normalize(struct counter *counter, struct tally *unsorted, struct tally *sum,
                       struct error *error)
{
    start_sum(counter, sum);
    if (!items_normalize_names(&unsorted->items, error)) {
        return false;
    }
    if (!items_append_names(&sum->items, &unsorted->items, error)) {
        return false;
    }
    if (!add_term(counter, unsorted, TERM_ADD_TALLY, error)) {
        return false;
    }
    return collect(counter, sum, error);
}
