#include "text/rule_caches.h"

/* profman reads no more of a list than makes a call site megamorphic. */
struct receivers {
    uint32_t types[MAX_RECEIVERS + 1];
    size_t count;
    bool unknown; /* one is in no dex file */
};

/* One method's code, and what a line says about it. */
struct caller {
    const struct dex *dex;
    uint32_t method;
    uint32_t flags;
    bool inherited;
    size_t max_items;
};

void rule_caches_fini(struct rule_caches *caches)
{
    items_fini(&caches->items);
    buffer_fini(&caches->name);
}

bool type_by_descriptor(const struct dex *dex, const char *descriptor, struct items *items,
                        uint32_t *type, struct error *error)
{
    *type = dex_find_type(dex, descriptor);
    if (*type != DEX_NO_INDEX) {
        return true;
    }
    const char *raw = dex_raw_descriptor(dex, descriptor);
    if (!raw) {
        return error_set(error, ERROR_INVALID, "%.200s has no name in the minified code",
                         descriptor);
    }
    return items_add_name(items, raw, type, error);
}

/* The nearest declaration, up the superclasses within the dex file; or DEX_NO_INDEX. */
static uint32_t find_declaration(struct rule_caches *caches, const struct dex *dex, uint32_t method,
                                 const char *member)
{
    uint32_t type = dex_method_class(dex, method);

    /* A damaged dex file may have a cycle of superclasses. */
    for (int64_t left = dex->id.type_ids; left > 0; left--, caches->steps++) {
        if (method != DEX_NO_INDEX && dex_defines_method(dex, method)) {
            return method;
        }
        type = dex_superclass(dex, type);
        if (type == DEX_NO_INDEX) {
            break;
        }
        method = dex_find_method(dex, type, member);
    }
    return DEX_NO_INDEX;
}

/* Valid until the next call; NULL without memory. */
static const char *terminated(struct rule_caches *caches, struct span text)
{
    caches->name.size = 0;
    buffer_append(&caches->name, text.data, text.size);
    return buffer_string(&caches->name);
}

/* The same descriptor within a dex file that mentions it, or NULL. */
static const char *find_mention(const struct dex_set *code, const char *descriptor)
{
    for (size_t i = 0; i < code->count; i++) {
        uint32_t type = dex_find_type(&code->at[i].dex, descriptor);
        if (type != DEX_NO_INDEX) {
            return dex_type(&code->at[i].dex, type);
        }
    }
    return NULL;
}

static bool read_receivers(struct rule_caches *caches, const struct dex *dex, struct span list,
                           struct receivers *receivers, struct error *error)
{
    bool missing = span_equal(list, span_of_text(MISSING_TYPES_MARK));
    if (missing || span_equal(list, span_of_text(MEGAMORPHIC_MARK))) {
        *receivers = (struct receivers){
            .types = {missing ? RECEIVER_MISSING_TYPES : RECEIVER_MEGAMORPHIC}, .count = 1};
        return true;
    }
    *receivers = (struct receivers){0};
    for (struct span text; receivers->count <= MAX_RECEIVERS && rule_next_receiver(&list, &text);) {
        const char *descriptor = terminated(caches, text);
        if (!descriptor) {
            return error_no_memory(error);
        }
        caches->steps += caches->code->count;
        descriptor = find_mention(caches->code, descriptor);
        if (!descriptor) {
            *receivers = (struct receivers){{RECEIVER_MISSING_TYPES}, 1, true};
            break;
        }
        if (!type_by_descriptor(dex, descriptor, &caches->items,
                                &receivers->types[receivers->count++], error)) {
            return false;
        }
    }
    return true;
}

static bool add_site(struct rule_caches *caches, const struct caller *caller, uint32_t pc,
                     const struct receivers *receivers, struct error *error)
{
    struct items *items = &caches->items;
    struct facts *calls = &items->facts[FACTS_CALLS];

    if (!(caller->flags & METHOD_HOT) || caller->method >= HOT_METHOD_LIMIT || pc > UINT16_MAX) {
        return true;
    }
    if (calls->count > caller->max_items) {
        return error_set(error, ERROR_TOO_LARGE, "its inline caches pass the limit of %zu items",
                         caller->max_items);
    }
    bool ok = items->methods.count > 0 ||
              vec_push(&items->methods, (struct method){caller->method, caller->flags});
    for (size_t i = 0; ok && i < receivers->count; i++) {
        ok = vec_push(calls, call_fact(caller->method, pc, receivers->types[i]));
    }
    return ok || error_no_memory(error);
}

/* The older form is meant for a method with one call. Given several, profman takes the first. */
static bool add_first_call(struct rule_caches *caches, const struct caller *caller,
                           const struct receivers *receivers, struct error *error)
{
    uint32_t pc = dex_next_call(caller->dex, caller->method, DEX_NO_INDEX);
    caches->usable = pc != DEX_NO_INDEX && !caller->inherited && !receivers->unknown;
    return !caches->usable || add_site(caches, caller, pc, receivers, error);
}

static bool add_calls_on(struct rule_caches *caches, const struct caller *caller,
                         struct span declared, const struct receivers *receivers,
                         struct error *error)
{
    const struct dex *dex = caller->dex;
    const char *descriptor = terminated(caches, declared);
    if (!descriptor) {
        return error_no_memory(error);
    }
    uint32_t type = dex_find_type(dex, descriptor);
    bool ok = true;

    caches->steps += dex_method_code(dex, caller->method).size;
    for (uint32_t pc = DEX_NO_INDEX;
         ok && (pc = dex_next_call(dex, caller->method, pc)) != DEX_NO_INDEX;) {
        uint32_t target = dex_call_target(dex, caller->method, pc);
        if (target != DEX_NO_INDEX && dex_method_class(dex, target) == type) {
            ok = add_site(caches, caller, pc, receivers, error);
        }
    }
    return ok;
}

bool rule_caches_resolve(struct rule_caches *caches, const struct rule *rule, const struct dex *dex,
                         uint32_t method, const char *member, size_t max_items, struct error *error)
{
    const char *text = rule->caches;
    uint32_t declaration = *text ? find_declaration(caches, dex, method, member) : DEX_NO_INDEX;
    struct caller caller = {dex, declaration, rule->flags, declaration != method, max_items};
    bool ok = true;

    items_clear(&caches->items);
    caches->usable = true;
    for (struct cache_text cache;
         ok && declaration != DEX_NO_INDEX && rule_next_cache(&text, &cache);) {
        struct receivers receivers;
        caches->steps += cache.declared.size + cache.receivers.size;
        ok = read_receivers(caches, dex, cache.receivers, &receivers, error) &&
             (cache.declared.size ? add_calls_on(caches, &caller, cache.declared, &receivers, error)
                                  : add_first_call(caches, &caller, &receivers, error));
    }
    return ok;
}
