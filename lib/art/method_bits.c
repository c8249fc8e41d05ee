/*
 * A stored set of methods is its indexes; two varints, the flags that all methods have and those
 * that only some have; and a plane for each of the latter. An empty set takes no bytes.
 */
#include "art/method_bits.h"

enum {
    ALL_FLAGS = (1 << METHOD_PLANES) - 1,
    /* A loop over this many methods is turned into vector instructions. */
    BATCH = 32
};

void method_bits_fini(struct method_bits *set)
{
    index_set_fini(&set->indexes);
    set->flags = 0;
    for (int plane = 0; plane < METHOD_PLANES; plane++) {
        bit_string_fini(&set->planes[plane]);
    }
    vec_free(&set->list);
}

void method_bits_clear(struct method_bits *set)
{
    set->indexes.words.count = 0;
    set->indexes.size = 0;
    set->flags = 0;
}

/* A table, and not a shift, lets the compiler vectorise a batch. */
static const uint32_t bit_of_batch[BATCH] = {
    1U << 0,  1U << 1,  1U << 2,  1U << 3,  1U << 4,  1U << 5,  1U << 6,  1U << 7,
    1U << 8,  1U << 9,  1U << 10, 1U << 11, 1U << 12, 1U << 13, 1U << 14, 1U << 15,
    1U << 16, 1U << 17, 1U << 18, 1U << 19, 1U << 20, 1U << 21, 1U << 22, 1U << 23,
    1U << 24, 1U << 25, 1U << 26, 1U << 27, 1U << 28, 1U << 29, 1U << 30, 1U << 31};

static uint8_t *batch_in_plane(const struct method_bits *set, int plane, size_t first)
{
    return (uint8_t *)set->planes[plane].words.at + first / 8;
}

static void write_batch(struct method_bits *set, size_t first, const struct method *methods)
{
    uint32_t flags[BATCH];

    for (int i = 0; i < BATCH; i++) {
        flags[i] = methods[i].flags;
    }
    for (uint32_t rest = set->flags; rest; rest &= rest - 1) {
        uint32_t flag = rest & -rest;
        uint32_t bits = 0;
        for (int i = 0; i < BATCH; i++) {
            bits |= bit_of_batch[i] & -(uint32_t)((flags[i] & flag) != 0);
        }
        memcpy(batch_in_plane(set, __builtin_ctz(rest), first), &bits, sizeof bits);
    }
}

static bool from_items(struct method_bits *set, const struct items *items)
{
    const struct method *methods = items->methods.at;
    size_t count = items->methods.count;
    uint32_t flags = 0;

    method_bits_clear(set);
    if (!vec_reserve(&set->list, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        set->list.at[i] = methods[i].index;
        flags |= methods[i].flags;
    }
    set->list.count = count;
    if (!index_set_from_list(&set->indexes, &set->list)) {
        return false;
    }
    set->flags = flags & ALL_FLAGS;
    for (uint32_t rest = set->flags; rest; rest &= rest - 1) {
        if (!bit_string_zero(&set->planes[__builtin_ctz(rest)], count)) {
            return false;
        }
    }
    size_t first = 0;
    for (; first + BATCH <= count; first += BATCH) {
        write_batch(set, first, methods + first);
    }
    if (first < count) {
        struct method padded[BATCH] = {0};
        memcpy(padded, methods + first, (count - first) * sizeof *methods);
        write_batch(set, first, padded);
    }
    return true;
}

CPU_DISPATCH(method_bits_from_items, from_items,
             (struct method_bits * set, const struct items *items), (set, items))

static void read_batch(const struct method_bits *set, size_t first,
                       const uint32_t *restrict indexes, struct method *restrict methods)
{
    uint32_t flags[BATCH] = {0};

    for (uint32_t rest = set->flags; rest; rest &= rest - 1) {
        uint32_t flag = rest & -rest;
        uint32_t bits;
        memcpy(&bits, batch_in_plane(set, __builtin_ctz(rest), first), sizeof bits);
#pragma GCC unroll 4
        for (int i = 0; i < BATCH; i++) {
            flags[i] |= flag & -(uint32_t)((bits & bit_of_batch[i]) != 0);
        }
    }
    for (int i = 0; i < BATCH; i++) {
        methods[i].index = indexes[i];
        methods[i].flags = flags[i];
    }
}

static bool to_items(struct method_bits *set, struct items *items)
{
    size_t count = set->indexes.size;

    if (count == 0) {
        return true;
    }
    /* The last batch is a whole one too, so both lists have room past their ends. */
    if (!vec_reserve(&items->methods, items->methods.count + count + BATCH) ||
        !vec_reserve(&set->list, count + BATCH) || !index_set_to_list(&set->indexes, &set->list)) {
        return false;
    }
    vec_zero(set->list.at + count, BATCH, sizeof *set->list.at);
    struct method *methods = items->methods.at + items->methods.count;
    for (size_t first = 0; first < count; first += BATCH) {
        read_batch(set, first, set->list.at + first, methods + first);
    }
    items->methods.count += count;
    return true;
}

CPU_DISPATCH(method_bits_to_items, to_items, (struct method_bits * set, struct items *items),
             (set, items))

void method_union_fini(struct method_union *scratch)
{
    bit_string_fini(&scratch->in_old);
    bit_string_fini(&scratch->in_more);
    bit_string_fini(&scratch->changed);
    for (int plane = 0; plane < METHOD_PLANES; plane++) {
        bit_string_fini(&scratch->gained[plane]);
    }
}

/* Gives one of the set's planes a bit for each method of the union. */
static bool widen_plane(struct bit_string *out, const struct method_bits *set, int plane,
                        const struct bit_string *in_set)
{
    if (!(set->flags >> plane & 1)) {
        return bit_string_zero(out, in_set->size);
    }
    return bit_string_scatter(out, &set->planes[plane], in_set);
}

static bool unite_plane(struct method_union *scratch, const struct method_bits *old,
                        const struct method_bits *more, int plane, struct bit_string *united)
{
    struct bit_string *gained = &scratch->gained[plane];

    if (!widen_plane(united, old, plane, &scratch->in_old)) {
        return false;
    }
    if (!widen_plane(gained, more, plane, &scratch->in_more)) {
        return false;
    }
    for (size_t i = 0; i < united->words.count; i++) {
        gained->words.at[i] &= ~united->words.at[i];
        united->words.at[i] |= gained->words.at[i];
        scratch->changed.words.at[i] |= gained->words.at[i];
    }
    return true;
}

static bool select_changed(const struct method_union *scratch, const struct method_bits *united,
                           struct method_bits *added)
{
    if (!index_set_select(&united->indexes, &scratch->changed, &added->indexes)) {
        return false;
    }
    added->flags = united->flags | METHOD_VOTED;
    for (uint32_t rest = added->flags; rest; rest &= rest - 1) {
        int plane = __builtin_ctz(rest);
        const struct bit_string *from =
            plane == VOTED_PLANE ? &scratch->in_old : &scratch->gained[plane];
        if (!bit_string_gather(&added->planes[plane], from, &scratch->changed)) {
            return false;
        }
    }
    return true;
}

bool method_bits_unite(struct method_union *scratch, const struct method_bits *old,
                       const struct method_bits *more, struct method_bits *united,
                       struct method_bits *added)
{
    if (!index_set_unite(&united->indexes, &old->indexes, &more->indexes, &scratch->in_old,
                         &scratch->in_more)) {
        return false;
    }
    if (!bit_string_zero(&scratch->changed, united->indexes.size)) {
        return false;
    }
    united->flags = old->flags | more->flags;
    for (uint32_t rest = united->flags; rest; rest &= rest - 1) {
        int plane = __builtin_ctz(rest);
        if (!unite_plane(scratch, old, more, plane, &united->planes[plane])) {
            return false;
        }
    }
    return select_changed(scratch, united, added);
}

bool method_bits_put(const struct method_bits *set, struct buffer *out)
{
    uint32_t of_all = 0;
    uint32_t of_some = 0;

    if (set->indexes.size == 0) {
        return true;
    }
    if (!index_set_put(&set->indexes, out)) {
        return false;
    }
    for (uint32_t rest = set->flags; rest; rest &= rest - 1) {
        size_t methods = bit_string_ones(&set->planes[__builtin_ctz(rest)]);
        if (methods == set->indexes.size) {
            of_all |= rest & -rest;
        } else if (methods > 0) {
            of_some |= rest & -rest;
        }
    }
    buffer_varint(out, of_all);
    buffer_varint(out, of_some);
    for (uint32_t rest = of_some; rest; rest &= rest - 1) {
        bit_string_put(&set->planes[__builtin_ctz(rest)], out);
    }
    return !out->failed;
}

bool method_bits_get(struct method_bits *set, size_t count, struct cursor *in)
{
    method_bits_clear(set);
    if (count == 0) {
        return true;
    }
    if (!index_set_get(&set->indexes, in)) {
        return false;
    }
    if (set->indexes.size != count) {
        cursor_fail(in);
    }
    uint32_t of_all = cursor_varint_up_to(in, ALL_FLAGS);
    uint32_t of_some = cursor_varint_up_to(in, ALL_FLAGS);
    set->flags = of_all | of_some;
    for (uint32_t rest = set->flags; rest; rest &= rest - 1) {
        struct bit_string *plane = &set->planes[__builtin_ctz(rest)];
        bool is_stored = of_some & rest & -rest;
        bool ok = is_stored ? bit_string_get(plane, count, in) : bit_string_fill(plane, count);
        if (!ok) {
            return false;
        }
    }
    if (in->overrun) {
        method_bits_clear(set);
    }
    return true;
}
