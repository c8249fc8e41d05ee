/*
 * Each method and fact gets a number when it is first seen, and its votes go by that number. At the
 * end the keys are sorted, and those with votes are collected into the sum.
 *
 * The methods of added samples are most of the work, so they gather in packed counts first.
 */
#include "kinds/art/count/counter.h"

void counter_fini(struct counter *counter)
{
    sample_fini(&counter->sample);
    tally_fini(&counter->tally);
    packed_counts_fini(&counter->packed);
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

    if (!packed_counts_list(packed) || !reserve_methods(counter, packed->methods.count)) {
        return false;
    }
    for (size_t i = 0; i < packed->methods.count; i++) {
        uint32_t method = packed->methods.at[i];
        size_t number = numbering_get(&counter->methods, method);
        packed_counts_read(packed, method, &counter->method_votes.at[number]);
    }
    packed_counts_clear(packed);
    return true;
}

static bool add_sample_methods(struct counter *counter, struct sample *sample, uint32_t weight)
{
    struct items *items = &sample->items;

    if (sample->methods.indexes.size == 0) {
        return true;
    }
    if (weight == 1 && packed_counts_fit(&sample->methods)) {
        if (counter->packed.samples == PACKED_MAX_SAMPLES && !unpack_counts(counter)) {
            return false;
        }
        return packed_counts_add(&counter->packed, &sample->methods);
    }
    if (!method_bits_to_items(&sample->methods, items) ||
        !reserve_methods(counter, items->methods.count)) {
        return false;
    }
    for (size_t i = 0; i < items->methods.count; i++) {
        size_t number = numbering_get(&counter->methods, items->methods.at[i].index);
        add_sample_method(&counter->method_votes.at[number], items->methods.at[i].flags, weight);
    }
    return true;
}

static bool add_tally_methods(struct counter *counter, const struct tally *tally)
{
    const struct items *items = &tally->items;

    if (!reserve_methods(counter, items->methods.count)) {
        return false;
    }
    for (size_t i = 0; i < items->methods.count; i++) {
        size_t number = numbering_get(&counter->methods, items->methods.at[i].index);
        add_tally_method(&counter->method_votes.at[number], &tally->method_votes.at[i]);
    }
    return true;
}

/* Each fact gets its votes in `more`, or else the weight. */
static bool add_facts(struct counter *counter, enum fact_list list, const struct facts *facts,
                      const uint32_t *more, uint32_t weight)
{
    struct votes *all = &counter->fact_votes[list];
    size_t total = counter->facts[list].keys.count + facts->count;

    if (facts->count == 0) {
        return true;
    }
    if (!numbering_reserve(&counter->facts[list], facts->count) || !vec_reserve(all, total)) {
        return false;
    }
    if (total > all->count) {
        all->count += vec_zero(all->at + all->count, total - all->count, sizeof *all->at);
    }
    struct numbering numbering = counter->facts[list]; /* a copy stays in registers */
    const uint64_t *keys = facts->at;
    uint32_t *votes = all->at;
    for (size_t i = 0, count = facts->count; i < count; i++) {
        votes[numbering_get(&numbering, keys[i])] += more ? more[i] : weight;
    }
    counter->facts[list] = numbering;
    return true;
}

static bool add_sample(struct counter *counter, struct sample *sample, enum term_type type)
{
    /* Adding UINT32_MAX subtracts one. */
    uint32_t weight = type == TERM_SUBTRACT_SAMPLE ? UINT32_MAX : 1;
    bool ok = add_sample_methods(counter, sample, weight);

    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        ok = add_facts(counter, list, &sample->items.facts[list], NULL, weight);
    }
    return ok;
}

static bool add_tally(struct counter *counter, const struct tally *tally)
{
    bool ok = add_tally_methods(counter, tally);

    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        ok = add_facts(counter, list, &tally->items.facts[list], tally->fact_votes[list].at, 0);
    }
    return ok;
}

static bool add_term(struct counter *counter, struct term term, const struct strings *names,
                     struct error *error)
{
    bool is_tally = term.type == TERM_ADD_TALLY;
    struct items *items = is_tally ? &counter->tally.items : &counter->sample.items;
    struct cursor blob = cursor_over(term.blob);

    bool ok = is_tally ? tally_decode(term.blob, &counter->tally, error)
                       : sample_get(&blob, &counter->sample, error);
    if (!ok || !items_use_names(items, names, error)) {
        return false;
    }
    ok = is_tally ? add_tally(counter, &counter->tally)
                  : add_sample(counter, &counter->sample, term.type);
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
        const struct method_votes *votes =
            &counter->method_votes.at[numbering_get(&counter->methods, method.index)];
        uint32_t all = votes->any;
        for (unsigned bit = 0; bit < METHOD_FLAG_COUNT; bit++) {
            method.flags |= flag_mask(bit) & -(uint32_t)(votes->flag[bit] != 0);
            all |= votes->flag[bit];
        }
        *bits |= all;
        sum->items.methods.at[kept] = method;
        sum->method_votes.at[kept] = *votes;
        kept += votes->any != 0;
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

static bool sum_terms(struct counter *counter, const struct term *terms, size_t count,
                      struct tally *sum, struct error *error)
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
        if (!add_term(counter, terms[i], names, error)) {
            return false;
        }
    }
    return collect(counter, sum, error);
}

CPU_DISPATCH(counter_sum, sum_terms,
             (struct counter * counter, const struct term *terms, size_t count, struct tally *sum,
              struct error *error),
             (counter, terms, count, sum, error))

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
    if (!add_tally(counter, unsorted)) {
        return error_no_memory(error);
    }
    return collect(counter, sum, error);
}
