#include "text/text_caches.h"

#include "text/rule.h"

/* In the order of writing. A mark comes first, since it stands for the whole list. */
enum rank {
    RANK_MISSING_TYPES,
    RANK_MEGAMORPHIC,
    RANK_TYPE
};

struct seen_type {
    const char *declared;
    enum rank rank;
    const char *text;
};

const char *named_type(const struct named_items *source, uint32_t type)
{
    if (type_is_named(type)) {
        return dex_set_descriptor(source->code, source->dex,
                                  source->items->names.at[type - TYPE_NAMED]);
    }
    return source->dex && type < source->dex->id.type_ids ? dex_type(source->dex, type) : NULL;
}

static int compare_seen(const void *left, const void *right)
{
    const struct seen_type *a = left;
    const struct seen_type *b = right;
    int order = a->declared == b->declared ? 0 : strcmp(a->declared, b->declared);
    order = order ? order : COMPARE(a->rank, b->rank);
    return order ? order : strcmp(a->text, b->text);
}

static bool collect_site(struct text_caches *caches, const struct named_items *source,
                         const struct call_site *site)
{
    uint32_t target = dex_call_target(source->dex, site->method, site->pc);
    if (target == DEX_NO_INDEX) {
        return true;
    }
    const char *declared = dex_type(source->dex, dex_method_class(source->dex, target));
    struct seen_type missing = {declared, RANK_MISSING_TYPES, MISSING_TYPES_MARK};
    struct seen_type megamorphic = {declared, RANK_MEGAMORPHIC, MEGAMORPHIC_MARK};

    bool ok = site->state == CALL_TYPES ||
              vec_push(caches, site->state == CALL_MEGAMORPHIC ? megamorphic : missing);
    for (size_t i = 0; ok && i < site->count; i++) {
        struct seen_type seen = {declared, RANK_TYPE, named_type(source, site->types[i])};
        bool has_name =
            seen.text && (!caches->only_defined || dex_set_defines(source->code, seen.text));
        ok = vec_push(caches, has_name ? seen : missing);
    }
    return ok;
}

static void append_sorted(const struct text_caches *caches, struct buffer *out)
{
    const struct seen_type *first = NULL; /* of the declared type in hand */

    for (size_t i = 0; i < caches->count; i++) {
        const struct seen_type *seen = &caches->at[i];
        if (!first || strcmp(first->declared, seen->declared) != 0) {
            buffer_text(out, first ? "]" : "+]");
            buffer_text(out, seen->declared);
            buffer_text(out, seen->text);
            first = seen;
        } else if (first->rank == RANK_TYPE && compare_seen(seen - 1, seen) != 0) {
            buffer_u8(out, ',');
            buffer_text(out, seen->text);
        }
    }
}

bool text_caches_append(struct text_caches *caches, const struct named_items *source,
                        uint32_t method, struct buffer *out, struct error *error)
{
    const struct facts *calls = &source->items->facts[FACTS_CALLS];

    caches->count = 0;
    while (caches->next < calls->count && fact_method(calls->at[caches->next]) <= method) {
        struct call_site site;
        caches->next = items_call_site(source->items, caches->next, &site);
        if (site.method == method && !collect_site(caches, source, &site)) {
            return error_no_memory(error);
        }
    }
    vec_sort(caches, compare_seen);
    append_sorted(caches, out);
    return true;
}
