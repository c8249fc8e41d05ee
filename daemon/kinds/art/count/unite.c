#include "kinds/art/count/unite.h"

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
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        for (size_t i = 0; i < items->facts[list].count; i++) {
            uint64_t *fact = &items->facts[list].at[i];
            if (type_is_named(fact_type(*fact))) {
                *fact = fact_with_type(*fact, types[fact_type(*fact) - TYPE_NAMED]);
            }
        }
    }
    free(types);
    return true;
}

static bool append_names(struct strings *names, const struct strings *more)
{
    bool ok = true;
    for (size_t i = 0; ok && i < more->count; i++) {
        ok = vec_push(names, more->at[i]);
    }
    return ok;
}

static bool unite_names(struct uniter *uniter, struct error *error)
{
    struct strings *names = &uniter->united.names;

    if (!append_names(names, &uniter->old.names) || !append_names(names, &uniter->more.names)) {
        return error_no_memory(error);
    }
    strings_sort_unique(names);
    return (append_names(&uniter->added.names, names) || error_no_memory(error)) &&
           items_use_names(&uniter->old, names, error) &&
           items_use_names(&uniter->more, names, error);
}

/*
 * In both merges each step always stores, and then advances by zero or one: which side comes next
 * is a coin toss that no branch predictor wins.
 */

static bool unite_methods(struct uniter *uniter)
{
    const struct method sentinel = {UINT32_MAX, 0};
    size_t most = uniter->old.methods.count + uniter->more.methods.count + 1;

    if (!vec_push(&uniter->old.methods, sentinel) || !vec_push(&uniter->more.methods, sentinel) ||
        !vec_reserve(&uniter->united.methods, most) || !vec_reserve(&uniter->added.methods, most)) {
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
    if (!sample_decode(old, &uniter->old, error) || !sample_decode(more, &uniter->more, error) ||
        !unite_names(uniter, error)) {
        return false;
    }
    bool ok = unite_methods(uniter);
    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        ok = unite_facts(uniter, list);
    }
    if (!ok) {
        return error_no_memory(error);
    }
    return items_are_empty(&uniter->added) || (sample_encode(&uniter->united, united, error) &&
                                               sample_encode(&uniter->added, added, error));
}
