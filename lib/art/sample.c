/*
 * The layout:
 *
 *   mark      the bytes 80 00. No varint is written so, and an old sample starts with a varint
 *   names     a varint, their number; then each, NUL-terminated
 *   counts    varints: how many methods there are, and how many facts in each list
 *   methods   see method_bits.c
 *   classes   varints: each type, less the one before. The classes not to preload follow likewise
 *   calls     see call_code.c
 */
#include "art/sample.h"

#include "art/old_sample.h"

static const uint8_t mark[] = {0x80, 0x00};

void sample_fini(struct sample *sample)
{
    method_bits_fini(&sample->methods);
    items_fini(&sample->items);
    call_coder_fini(&sample->coder);
}

static void put_types(const struct facts *types, struct buffer *out)
{
    uint8_t *room = buffer_reserve(out, types->count * VARINT_MAX_BYTES);
    uint64_t last = 0;

    if (!room) {
        return;
    }
    for (const uint64_t *type = types->at, *end = type ? type + types->count : type; type < end;
         type++) {
        room = varint_put(room, *type - last);
        last = *type;
    }
    out->size = (size_t)(room - out->data);
}

static bool put_parts(const struct method_bits *methods, const struct items *items,
                      struct call_coder *coder, struct buffer *out, struct error *error)
{
    buffer_append(out, mark, sizeof mark);
    buffer_varint(out, items->names.count);
    for (size_t i = 0; i < items->names.count; i++) {
        buffer_append(out, items->names.at[i], strlen(items->names.at[i]) + 1);
    }
    buffer_varint(out, methods->indexes.size);
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        buffer_varint(out, items->facts[list].count);
    }
    if (!method_bits_put(methods, out)) {
        return error_no_memory(error);
    }
    put_types(&items->facts[FACTS_CLASSES], out);
    put_types(&items->facts[FACTS_NO_PRELOAD], out);
    if (!calls_put(coder, &items->facts[FACTS_CALLS], methods, items->names.count, out)) {
        return error_no_memory(error);
    }
    return buffer_check(out, error);
}

bool sample_put(struct sample *sample, struct buffer *out, struct error *error)
{
    return put_parts(&sample->methods, &sample->items, &sample->coder, out, error);
}

bool sample_encode(const struct items *items, struct buffer *out, struct error *error)
{
    struct sample scratch = {0};
    bool ok = method_bits_from_items(&scratch.methods, items)
                  ? put_parts(&scratch.methods, items, &scratch.coder, out, error)
                  : error_no_memory(error);

    sample_fini(&scratch);
    return ok;
}

/* The readers below mark damage on the cursor. They return false only if memory runs out. */

/* False for an old sample. */
static bool take_mark(struct cursor *in)
{
    bool is_there = span_starts_with((struct span){in->at, cursor_left(in)}, mark, sizeof mark);

    cursor_take(in, is_there ? sizeof mark : 0);
    return is_there;
}

static bool get_names(struct cursor *in, struct strings *names)
{
    size_t count = cursor_varint_up_to(in, cursor_left(in));

    if (!vec_reserve(names, names->count + count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        names->at[names->count++] = cursor_string(in);
    }
    return true;
}

static void get_counts(struct cursor *in, struct item_counts *counts)
{
    counts->methods = cursor_varint_up_to(in, METHOD_LIMIT);
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        counts->facts[list] = cursor_varint_up_to(in, 8 * cursor_left(in));
    }
}

static bool get_types(struct cursor *blob, size_t count, size_t names, struct facts *types)
{
    struct cursor in = *blob; /* a copy stays in registers */
    uint64_t type = 0;

    if (count > cursor_left(&in)) {
        cursor_fail(blob);
        return true;
    }
    if (!vec_reserve(types, count)) {
        return false;
    }
    uint64_t *out = types->at;
    for (size_t i = 0; i < count; i++) {
        type += (uint32_t)cursor_varint(&in);
        out[i] = type;
    }
    types->count = count;
    if (type >= TYPE_NAMED + names) {
        cursor_fail(&in);
    }
    *blob = in;
    return true;
}

/* What follows the names. */
static bool get_parts(struct cursor *in, bool only_votes, struct sample *sample)
{
    struct facts *facts = sample->items.facts;
    size_t names = sample->items.names.count;
    struct item_counts counts;

    get_counts(in, &counts);
    if (!method_bits_get(&sample->methods, counts.methods, in)) {
        return false;
    }
    if (!get_types(in, counts.facts[FACTS_CLASSES], names, &facts[FACTS_CLASSES])) {
        return false;
    }
    if (only_votes) {
        return true;
    }
    if (!get_types(in, counts.facts[FACTS_NO_PRELOAD], names, &facts[FACTS_NO_PRELOAD])) {
        return false;
    }
    return calls_get(&sample->coder, &facts[FACTS_CALLS], counts.facts[FACTS_CALLS],
                     &sample->methods, names, in);
}

static bool get_old_parts(struct cursor *in, bool only_votes, struct sample *sample)
{
    struct items *items = &sample->items;

    if (!old_sample_get(in, items) || !method_bits_from_items(&sample->methods, items)) {
        return false;
    }
    items->methods.count = 0;
    if (only_votes) {
        items->facts[FACTS_NO_PRELOAD].count = 0;
        items->facts[FACTS_CALLS].count = 0;
    }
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

static bool get_sample(struct cursor *in, bool only_votes, struct sample *sample,
                       struct error *error)
{
    bool is_old = !take_mark(in);

    items_clear(&sample->items);
    if (!get_names(in, &sample->items.names)) {
        return error_no_memory(error);
    }
    bool ok = is_old ? get_old_parts(in, only_votes, sample) : get_parts(in, only_votes, sample);
    return check_read(ok, in, error);
}

bool sample_get(struct cursor *blob, struct sample *sample, struct error *error)
{
    return get_sample(blob, false, sample, error);
}

static bool get_items(struct cursor *in, bool only_votes, struct items *items, struct error *error)
{
    struct sample sample = {.items = *items};
    bool ok = get_sample(in, only_votes, &sample, error);

    if (ok && !method_bits_to_items(&sample.methods, &sample.items)) {
        ok = error_no_memory(error);
    }
    *items = sample.items;
    sample.items = (struct items){0};
    sample_fini(&sample);
    return ok;
}

bool sample_read(struct cursor *blob, struct items *items, struct error *error)
{
    return get_items(blob, false, items, error);
}

bool sample_decode(struct span blob, struct items *items, struct error *error)
{
    struct cursor in = cursor_over(blob);

    return get_items(&in, false, items, error);
}

bool sample_decode_votes(struct span blob, struct items *items, struct error *error)
{
    struct cursor in = cursor_over(blob);

    return get_items(&in, true, items, error);
}

bool sample_names(struct span blob, struct strings *names, struct error *error)
{
    struct cursor in = cursor_over(blob);

    take_mark(&in);
    return check_read(get_names(&in, names), &in, error);
}

struct sample_size sample_measure(struct span blob)
{
    struct cursor in = cursor_over(blob);
    bool is_old = !take_mark(&in);
    struct item_counts counts;
    size_t name_bytes = 0;

    for (size_t left = cursor_varint_up_to(&in, cursor_left(&in)); left > 0; left--) {
        name_bytes += strlen(cursor_string(&in));
    }
    if (is_old) {
        old_sample_count(&in, &counts);
    } else {
        get_counts(&in, &counts);
    }
    size_t votes = counts.methods + counts.facts[FACTS_CLASSES];
    size_t others = counts.facts[FACTS_NO_PRELOAD] + counts.facts[FACTS_CALLS] + name_bytes;
    return (struct sample_size){.votes = (int64_t)votes, .items = (int64_t)(votes + others)};
}

bool sample_renew(struct span blob, struct buffer *out, struct error *error)
{
    struct cursor in = cursor_over(blob);

    if (take_mark(&in)) {
        return true;
    }
    struct sample sample = {0};
    bool ok = sample_get(&in, &sample, error);
    if (ok) {
        ok = sample_put(&sample, out, error);
    }
    sample_fini(&sample);
    if (!ok) {
        return false;
    }
    buffer_append(out, in.at, cursor_left(&in));
    return buffer_check(out, error);
}

void uniter_fini(struct uniter *uniter)
{
    sample_fini(&uniter->old);
    sample_fini(&uniter->more);
    sample_fini(&uniter->united);
    sample_fini(&uniter->added);
    method_union_fini(&uniter->methods);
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
    struct items *united = &uniter->united.items;

    if (!items_append_names(united, &uniter->old.items, error)) {
        return false;
    }
    if (!items_append_names(united, &uniter->more.items, error)) {
        return false;
    }
    strings_sort_unique(&united->names);
    if (!items_use_names(&uniter->old.items, &united->names, error)) {
        return false;
    }
    if (!items_use_names(&uniter->more.items, &united->names, error)) {
        return false;
    }
    return items_append_names(&uniter->added.items, united, error);
}

/*
 * Each step always stores, and then advances by zero or one. A branch on which side comes next
 * would be mispredicted half of the time.
 */
static bool unite_facts(struct uniter *uniter, enum fact_list list)
{
    struct facts *old = &uniter->old.items.facts[list];
    struct facts *more = &uniter->more.items.facts[list];
    struct facts *united = &uniter->united.items.facts[list];
    struct facts *added = &uniter->added.items.facts[list];
    size_t most = old->count + more->count + 1;

    if (!vec_reserve(united, most) || !vec_reserve(added, most)) {
        return false;
    }
    /* Every 64-bit value is a possible fact, so these go by count and not by sentinel. */
    size_t i = 0;
    size_t j = 0;
    const uint64_t *left = old->at;
    const uint64_t *right = more->at;
    uint64_t *all = united->at;
    uint64_t *fresh = added->at;
    /* Neither side can run out within a round, so its steps need no check. */
    for (size_t steps; (steps = MIN(old->count - i, more->count - j)) > 0;) {
        for (const uint64_t *end = all + steps; all < end; all++) {
            uint64_t a = left[i];
            uint64_t b = right[j];
            *all = MIN(a, b);
            *fresh = b;
            fresh += b < a;
            i += b >= a;
            j += a >= b;
        }
    }
    while (i < old->count) {
        *all++ = left[i++];
    }
    while (j < more->count) {
        *all++ = *fresh++ = right[j++];
    }
    united->count = (size_t)(all - united->at);
    added->count = (size_t)(fresh - added->at);
    return true;
}

bool sample_unite(struct uniter *uniter, struct span old, struct span more, struct buffer *united,
                  struct buffer *added, struct error *error)
{
    struct cursor in = cursor_over(more);

    if (span_equal(old, more)) {
        return true;
    }
    if (!sample_get(&in, &uniter->more, error)) {
        return false;
    }
    return sample_unite_more(uniter, old, united, added, error);
}

/* Fills `united` and `added` from `old` and `more`. */
static bool unite_samples(struct uniter *uniter, struct error *error)
{
    items_clear(&uniter->united.items);
    items_clear(&uniter->added.items);
    if (!unite_names(uniter, error)) {
        return false;
    }
    bool ok = method_bits_unite(&uniter->methods, &uniter->old.methods, &uniter->more.methods,
                                &uniter->united.methods, &uniter->added.methods);
    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        ok = unite_facts(uniter, list);
    }
    return ok ? true : error_no_memory(error);
}

bool sample_unite_more(struct uniter *uniter, struct span old, struct buffer *united,
                       struct buffer *added, struct error *error)
{
    struct cursor in = cursor_over(old);

    if (!sample_get(&in, &uniter->old, error)) {
        return false;
    }
    if (!unite_samples(uniter, error)) {
        return false;
    }
    if (uniter->added.methods.indexes.size == 0 && items_are_empty(&uniter->added.items)) {
        return true;
    }
    if (!sample_put(&uniter->united, united, error)) {
        return false;
    }
    return sample_put(&uniter->added, added, error);
}

bool uniter_start(struct uniter *uniter, struct span blob, struct error *error)
{
    struct cursor in = cursor_over(blob);

    return sample_get(&in, &uniter->united, error);
}

bool uniter_add(struct uniter *uniter, struct span blob, struct error *error)
{
    struct cursor in = cursor_over(blob);
    struct sample so_far = uniter->united;

    uniter->united = uniter->old;
    uniter->old = so_far;
    if (!sample_get(&in, &uniter->more, error)) {
        return false;
    }
    return unite_samples(uniter, error);
}

bool uniter_finish(struct uniter *uniter, const struct items **items, struct error *error)
{
    *items = &uniter->united.items;
    if (!method_bits_to_items(&uniter->united.methods, &uniter->united.items)) {
        return error_no_memory(error);
    }
    return true;
}
