/* Most of this file restores normal form, which lies on the path of every upload. */
#include "art/items.h"

#include <string.h>

#include "dex/dex_set.h"

void items_fini(struct items *items)
{
    vec_free(&items->methods);
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        vec_free(&items->facts[list]);
    }
    vec_free(&items->names);
}

void items_clear(struct items *items)
{
    items->methods.count = 0;
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        items->facts[list].count = 0;
    }
    items->names.count = 0;
}

bool items_are_empty(const struct items *items)
{
    return items_count(items) == 0;
}

size_t items_count(const struct items *items)
{
    size_t count = items->methods.count;

    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        count += items->facts[list].count;
    }
    return count;
}

bool items_add_name(struct items *items, const char *name, uint32_t *type, struct error *error)
{
    *type = TYPE_NAMED + (uint32_t)items->names.count;
    if (!vec_push(&items->names, name)) {
        return error_no_memory(error);
    }
    return true;
}

bool items_append(struct items *items, const struct items *more, struct error *error)
{
    uint32_t first_name = (uint32_t)items->names.count;

    if (!vec_reserve(&items->methods, items->methods.count + more->methods.count) ||
        !vec_reserve(&items->names, items->names.count + more->names.count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < more->methods.count; i++) {
        items->methods.at[items->methods.count++] = more->methods.at[i];
    }
    for (size_t i = 0; i < more->names.count; i++) {
        items->names.at[items->names.count++] = more->names.at[i];
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        struct facts *facts = &items->facts[list];
        if (!vec_reserve(facts, facts->count + more->facts[list].count)) {
            return error_no_memory(error);
        }
        for (size_t i = 0; i < more->facts[list].count; i++) {
            uint64_t fact = more->facts[list].at[i];
            facts->at[facts->count++] = fact + (type_is_named(fact_type(fact)) ? first_name : 0);
        }
    }
    return true;
}

static size_t run_end(const uint64_t *values, size_t at, size_t count)
{
    while (at + 1 < count && values[at] <= values[at + 1]) {
        at++;
    }
    return MIN(at + 1, count);
}

struct sorted_run {
    const uint64_t *first;
    const uint64_t *end;
};

static inline uint64_t take_lowest(struct sorted_run *a, struct sorted_run *b)
{
    uint64_t from_a = *a->first;
    uint64_t from_b = *b->first;
    a->first += from_a <= from_b;
    b->first += from_a > from_b;
    return MIN(from_a, from_b);
}

static inline uint64_t take_highest(struct sorted_run *a, struct sorted_run *b)
{
    uint64_t from_a = a->end[-1];
    uint64_t from_b = b->end[-1];
    a->end -= from_a > from_b;
    b->end -= from_a <= from_b;
    return MAX(from_a, from_b);
}

/* Each step depends on the last, so merging from both ends lets the processor overlap two steps. */
static void merge_pair(struct sorted_run a, struct sorted_run b, uint64_t *to, uint64_t *to_end)
{
    while (a.end - a.first > 1 && b.end - b.first > 1) {
        *to++ = take_lowest(&a, &b);
        *--to_end = take_highest(&a, &b);
    }
    while (a.first < a.end && b.first < b.end) {
        *to++ = take_lowest(&a, &b);
    }
    memcpy(to, a.first < a.end ? a.first : b.first, (size_t)(to_end - to) * sizeof *to);
}

/* Merges neighbouring sorted runs in pairs, and returns how many runs that leaves. */
static size_t merge_runs(const uint64_t *from, uint64_t *to, size_t count)
{
    size_t runs = 0;
    for (size_t left = 0; left < count; runs++) {
        size_t middle = run_end(from, left, count);
        size_t end = run_end(from, middle, count);
        merge_pair((struct sorted_run){from + left, from + middle},
                   (struct sorted_run){from + middle, from + end}, to + left, to + end);
        left = end;
    }
    return runs;
}

bool facts_sort(struct facts *facts)
{
    if (facts->count < 2 || run_end(facts->at, 0, facts->count) == facts->count) {
        return true;
    }
    struct facts other = {.count = facts->count};
    if (!vec_reserve(&other, facts->count)) {
        return false;
    }
    size_t runs;
    do {
        runs = merge_runs(facts->at, other.at, facts->count);
        struct facts merged = other;
        other = *facts;
        *facts = merged;
    } while (runs > 1);
    vec_free(&other);
    return true;
}

static bool facts_rise(const struct facts *facts)
{
    size_t rises = 0;

#pragma GCC unroll 8
    for (size_t i = 1; i < facts->count; i++) {
        rises += facts->at[i - 1] < facts->at[i];
    }
    return rises + 1 >= facts->count;
}

bool facts_normalize(struct facts *facts, struct error *error)
{
    if (facts_rise(facts)) {
        return true;
    }
    if (!facts_sort(facts)) {
        return error_no_memory(error);
    }
    /* Drops the repeats without a branch. */
    uint64_t *kept = facts->at;
    uint64_t last = *kept;
    for (const uint64_t *fact = facts->at, *end = fact + facts->count; fact < end; fact++) {
        kept += *fact != last;
        *kept = last = *fact;
    }
    facts->count = (size_t)(kept + 1 - facts->at);
    return true;
}

/* Unites the repeats without a branch, since they come at random. Returns how many are left. */
static size_t unpack_methods(const uint64_t *packed, size_t count, struct method *methods)
{
    struct method last = {(uint32_t)(packed[0] >> 32), 0};
    size_t at = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t index = (uint32_t)(packed[i] >> 32);
        uint32_t is_new = index != last.index;
        last = (struct method){index, (last.flags & (is_new - 1)) | (uint32_t)packed[i]};
        at += is_new;
        methods[at] = last;
    }
    return at + 1;
}

bool items_normalize_methods(struct items *items, struct error *error)
{
    struct method *methods = items->methods.at;
    size_t count = items->methods.count;
    size_t sorted = 1;

    while (sorted < count && methods[sorted - 1].index < methods[sorted].index) {
        sorted++;
    }
    if (sorted >= count) {
        return true;
    }
    /* As 64-bit numbers, the methods can use the sort of facts. */
    struct facts packed = {.count = count};
    if (!vec_reserve(&packed, count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        packed.at[i] = (uint64_t)methods[i].index << 32 | methods[i].flags;
    }
    if (!facts_sort(&packed)) {
        vec_free(&packed);
        return error_no_memory(error);
    }
    items->methods.count = unpack_methods(packed.at, count, methods);
    vec_free(&packed);
    return true;
}

struct numbered_name {
    const char *text; /* first, for strings_compare() */
    uint32_t number;
};

/* Keeps the used names, sorted, and points each entry of `renumbered` at its name's new place. */
static void sort_names(struct items *items, struct numbered_name *used, uint32_t *renumbered)
{
    size_t count = 0;

    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        for (size_t i = 0; i < items->facts[list].count; i++) {
            uint32_t type = fact_type(items->facts[list].at[i]);
            if (type_is_named(type) && !renumbered[type - TYPE_NAMED]) {
                uint32_t number = type - TYPE_NAMED;
                renumbered[number] = TYPE_NAMED;
                used[count++] = (struct numbered_name){items->names.at[number], number};
            }
        }
    }
    qsort(used, count, sizeof *used, strings_compare);
    items->names.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(used[i - 1].text, used[i].text) != 0) {
            items->names.at[items->names.count++] = used[i].text;
        }
        renumbered[used[i].number] = TYPE_NAMED + (uint32_t)items->names.count - 1;
    }
}

void items_renumber_names(struct items *items, const uint32_t *types)
{
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        struct facts facts = items->facts[list];
#pragma GCC unroll 8
        for (size_t i = 0; i < facts.count; i++) {
            uint32_t type = fact_type(facts.at[i]);
            if (__builtin_expect(type_is_named(type), 0)) {
                facts.at[i] = fact_with_type(facts.at[i], types[type - TYPE_NAMED]);
            }
        }
    }
}

bool items_normalize_names(struct items *items, struct error *error)
{
    if (items->names.count == 0) {
        return true;
    }
    struct numbered_name *used = calloc(items->names.count, sizeof *used);
    uint32_t *renumbered = calloc(items->names.count, sizeof *renumbered);
    if (!used || !renumbered) {
        free(used);
        free(renumbered);
        return error_no_memory(error);
    }
    sort_names(items, used, renumbered);
    items_renumber_names(items, renumbered);
    free(used);
    free(renumbered);
    return true;
}

bool items_normalize(struct items *items, struct error *error)
{
    if (!items_normalize_methods(items, error)) {
        return false;
    }
    /* The names come before the facts, whose order depends on their numbers. */
    if (!items_normalize_names(items, error)) {
        return false;
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        if (!facts_normalize(&items->facts[list], error)) {
            return false;
        }
    }
    return true;
}

bool items_accumulate(struct items *items, const struct items *more, size_t *distinct,
                      struct error *error)
{
    if (!items_append(items, more, error)) {
        return false;
    }
    if (items_count(items) > 2 * *distinct) {
        if (!items_normalize(items, error)) {
            return false;
        }
        *distinct = items_count(items);
    }
    return true;
}

size_t items_call_site(const struct items *items, size_t at, struct call_site *site)
{
    const struct facts *calls = &items->facts[FACTS_CALLS];
    uint64_t first = calls->at[at];

    *site = (struct call_site){.method = fact_method(first), .pc = fact_pc(first)};
    for (; at < calls->count && fact_site(calls->at[at]) == fact_site(first); at++) {
        uint32_t receiver = fact_type(calls->at[at]);
        if (receiver == RECEIVER_MISSING_TYPES) {
            site->state = CALL_MISSING_TYPES;
        } else if (receiver < RECEIVER_NONE && site->count < MAX_RECEIVERS) {
            site->types[site->count++] = receiver;
        } else if (receiver != RECEIVER_NONE) {
            site->state = CALL_MEGAMORPHIC;
        }
    }
    if (site->state != CALL_TYPES) {
        site->count = 0;
    }
    return at;
}

struct receiver_spelling {
    const char *descriptor; /* first, for strings_compare() */
    uint32_t name;
};

struct counted_fact {
    uint64_t fact;
    uint32_t votes;
};

static int compare_spellings(const void *left, const void *right)
{
    int order = strings_compare(left, right);
    return order ? order
                 : COMPARE(((const struct receiver_spelling *)left)->name,
                           ((const struct receiver_spelling *)right)->name);
}

static int compare_facts(const void *left, const void *right)
{
    return COMPARE(((const struct counted_fact *)left)->fact,
                   ((const struct counted_fact *)right)->fact);
}

/* Gives each name its class's index in `dex`, or else its class's first name. */
static bool choose_types(const struct strings *names, const struct dex *dex,
                         const struct dex_set *code, uint32_t *types, bool *changed)
{
    VEC(struct receiver_spelling) known = {0};

    if (!vec_reserve(&known, names->count)) {
        return false;
    }
    for (uint32_t name = 0; name < names->count; name++) {
        const char *descriptor = dex_set_raw_descriptor(code, names->at[name]);
        types[name] = TYPE_NAMED + name;
        if (descriptor) {
            known.at[known.count++] = (struct receiver_spelling){descriptor, name};
        }
    }
    vec_sort(&known, compare_spellings);
    for (size_t i = 0; i < known.count; i++) {
        const struct receiver_spelling *spelling = &known.at[i];
        bool repeats = i > 0 && strings_compare(spelling - 1, spelling) == 0;
        uint32_t type =
            repeats ? types[spelling[-1].name] : dex_find_raw_type(dex, spelling->descriptor);
        if (type != DEX_NO_INDEX) {
            types[spelling->name] = type;
            *changed = true;
        }
    }
    vec_free(&known);
    return true;
}

/* Gives the receivers their new types, and adds up the votes of those that become equal. */
static bool respell(struct facts *calls, uint32_t *votes, const uint32_t *types)
{
    VEC(struct counted_fact) all = {0};

    if (!vec_reserve(&all, calls->count)) {
        return false;
    }
    for (size_t i = 0; i < calls->count; i++) {
        uint32_t type = fact_type(calls->at[i]);
        type = type_is_named(type) ? types[type - TYPE_NAMED] : type;
        all.at[all.count++] =
            (struct counted_fact){fact_with_type(calls->at[i], type), votes ? votes[i] : 0};
    }
    vec_sort(&all, compare_facts);
    calls->count = 0;
    for (size_t i = 0; i < all.count; i++) {
        bool repeats = i > 0 && all.at[i - 1].fact == all.at[i].fact;
        calls->count += !repeats;
        *vec_last(calls) = all.at[i].fact;
        if (votes) {
            votes[calls->count - 1] = all.at[i].votes + (repeats ? votes[calls->count - 1] : 0);
        }
    }
    vec_free(&all);
    return true;
}

bool receivers_unite(struct items *items, uint32_t *votes, const struct dex *dex,
                     const struct dex_set *code, struct error *error)
{
    if (items->names.count == 0) {
        return true;
    }
    uint32_t *types = calloc(items->names.count, sizeof *types);
    bool changed = false;
    if (!types) {
        return error_no_memory(error);
    }
    bool ok = choose_types(&items->names, dex, code, types, &changed);
    if (ok && changed) {
        ok = respell(&items->facts[FACTS_CALLS], votes, types);
    }
    free(types);
    if (!ok) {
        return error_no_memory(error);
    }
    return true;
}
