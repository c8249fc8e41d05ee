/*
 * Turns rules into a profile, as profman does.
 *
 * A literal line looks its name up in the dex files. For wildcards the search runs the other way:
 * each class and method is named once and looked up among the rules. A line that names nothing is
 * no error. A short text can name a great deal, so items and steps are limited as the work goes on.
 */
#include "text/rules.h"

#include <assert.h>

#include "base/budget.h"
#include "text/rule_index.h"

/* Turns the inline caches of one line after another into call sites. */
struct rule_caches {
    const struct dex_set *code;
    uint64_t steps; /* so far */
    /* About the last line: */
    bool usable;        /* false if profman drops the whole line for its cache */
    struct items items; /* the call sites, and with them the method whose code has the calls */
    struct buffer name; /* scratch */
};

/* profman reads no more of a list than makes a call site megamorphic. */
struct receiver_list {
    uint32_t types[MAX_RECEIVERS + 1];
    size_t count;
    bool unknown; /* one is in no dex file */
};

/* One method's code, and what a line says about it. */
struct cached_method {
    const struct dex *dex;
    uint32_t method;
    uint32_t flags;
    bool inherited;
    size_t max_items;
};

/* The dex file's index for the type, or else a new name in `items`, which borrows `descriptor`. */
static bool type_by_descriptor(const struct dex *dex, const char *descriptor, struct items *items,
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

/* A copy with a NUL, which lasts until the next call. Returns NULL if memory runs out. */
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
                           struct receiver_list *receivers, struct error *error)
{
    bool missing = span_equal(list, span_of_text(MISSING_TYPES_MARK));
    if (missing || span_equal(list, span_of_text(MEGAMORPHIC_MARK))) {
        *receivers = (struct receiver_list){
            .types = {missing ? RECEIVER_MISSING_TYPES : RECEIVER_MEGAMORPHIC}, .count = 1};
        return true;
    }
    *receivers = (struct receiver_list){0};
    for (struct span text; receivers->count <= MAX_RECEIVERS && rule_next_receiver(&list, &text);) {
        const char *descriptor = terminated(caches, text);
        if (!descriptor) {
            return error_no_memory(error);
        }
        caches->steps += caches->code->count;
        descriptor = find_mention(caches->code, descriptor);
        if (!descriptor) {
            *receivers = (struct receiver_list){{RECEIVER_MISSING_TYPES}, 1, true};
            break;
        }
        if (!type_by_descriptor(dex, descriptor, &caches->items,
                                &receivers->types[receivers->count++], error)) {
            return false;
        }
    }
    return true;
}

static bool add_site(struct rule_caches *caches, const struct cached_method *caller, uint32_t pc,
                     const struct receiver_list *receivers, struct error *error)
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
    /* The method that has the calls must be hot itself, and may not be the one the line names. */
    if (items->methods.count == 0 &&
        !vec_push(&items->methods, (struct method){caller->method, caller->flags})) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < receivers->count; i++) {
        if (!vec_push(calls, call_fact(caller->method, pc, receivers->types[i]))) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* The older form is meant for a method with one call. Given several, profman takes the first. */
static bool add_first_call(struct rule_caches *caches, const struct cached_method *caller,
                           const struct receiver_list *receivers, struct error *error)
{
    uint32_t pc = dex_next_call(caller->dex, caller->method, DEX_NO_INDEX);
    caches->usable = pc != DEX_NO_INDEX && !caller->inherited && !receivers->unknown;
    if (!caches->usable) {
        return true;
    }
    return add_site(caches, caller, pc, receivers, error);
}

static bool add_calls_on(struct rule_caches *caches, const struct cached_method *caller,
                         struct span declared, const struct receiver_list *receivers,
                         struct error *error)
{
    const struct dex *dex = caller->dex;
    const char *descriptor = terminated(caches, declared);
    if (!descriptor) {
        return error_no_memory(error);
    }
    uint32_t type = dex_find_type(dex, descriptor);
    uint32_t pc = dex_next_call(dex, caller->method, DEX_NO_INDEX);

    caches->steps += dex_method_code(dex, caller->method).size;
    for (; pc != DEX_NO_INDEX; pc = dex_next_call(dex, caller->method, pc)) {
        uint32_t target = dex_call_target(dex, caller->method, pc);
        bool is_on_type = target != DEX_NO_INDEX && dex_method_class(dex, target) == type;
        if (is_on_type && !add_site(caches, caller, pc, receivers, error)) {
            return false;
        }
    }
    return true;
}

/*
 * Reads the caches that `rule` gives `method`, whose name and signature are `member`. They go to
 * the inherited method if the class declares none. ERROR_TOO_LARGE past `max_items` receivers.
 */
static bool rule_caches_resolve(struct rule_caches *caches, const struct rule *rule,
                                const struct dex *dex, uint32_t method, const char *member,
                                size_t max_items, struct error *error)
{
    const char *text = rule->caches;
    uint32_t declaration = *text ? find_declaration(caches, dex, method, member) : DEX_NO_INDEX;
    struct cached_method caller = {dex, declaration, rule->flags, declaration != method, max_items};

    items_clear(&caches->items);
    caches->usable = true;
    if (declaration == DEX_NO_INDEX) {
        return true;
    }
    for (struct cache_text cache; rule_next_cache(&text, &cache);) {
        struct receiver_list receivers;
        caches->steps += cache.declared.size + cache.receivers.size;
        if (!budget_check(error)) {
            return false;
        }
        if (!read_receivers(caches, dex, cache.receivers, &receivers, error)) {
            return false;
        }
        bool added = cache.declared.size > 0
                         ? add_calls_on(caches, &caller, cache.declared, &receivers, error)
                         : add_first_call(caches, &caller, &receivers, error);
        if (!added) {
            return false;
        }
    }
    return true;
}

enum {
    MAX_GROUPS = 65535
};

struct rule_resolver {
    const struct dex_set *code;
    const char *default_package; /* "" for none */
    size_t max_items;
    struct strings packages; /* sorted */
    VEC(uint32_t) group_of;  /* by dex file, then package: a place in `groups` from 1, or 0 */
    VEC(struct items) groups;
    size_t items;      /* in all groups, with the repeats since the last count */
    size_t next_count; /* how far `items` may grow before repeats are dropped */
    struct rule_index wildcards;
    struct rule_caches caches;
    struct buffer name;
};

static void resolver_fini(struct rule_resolver *resolver)
{
    for (size_t i = 0; i < resolver->groups.count; i++) {
        items_fini(&resolver->groups.at[i]);
    }
    vec_free(&resolver->groups);
    vec_free(&resolver->group_of);
    vec_free(&resolver->packages);
    rule_index_fini(&resolver->wildcards);
    items_fini(&resolver->caches.items);
    buffer_fini(&resolver->caches.name);
    buffer_fini(&resolver->name);
}

static const char *package_of(const struct rule_resolver *resolver, const struct rule *rule)
{
    return rule->package ? rule->package : resolver->default_package;
}

static bool list_packages(struct rule_resolver *resolver, const struct rules *rules,
                          struct error *error)
{
    struct strings *packages = &resolver->packages;

    if (!vec_push(packages, resolver->default_package)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < rules->count; i++) {
        const char *package = package_of(resolver, &rules->at[i]);
        if (strcmp(*vec_last(packages), package) != 0 && !vec_push(packages, package)) {
            return error_no_memory(error);
        }
    }
    strings_sort_unique(packages);
    if (packages->count > MAX_GROUPS) {
        return error_set(error, ERROR_TOO_LARGE, "there are %zu annotations; the limit is %d",
                         packages->count, MAX_GROUPS);
    }
    if (!vec_zeroed(&resolver->group_of, resolver->code->count * packages->count)) {
        return error_no_memory(error);
    }
    return true;
}

/* Drops the repeats, and holds what remains against the limit. */
static bool count_items(struct rule_resolver *resolver, struct error *error)
{
    resolver->items = 0;
    for (size_t i = 0; i < resolver->groups.count; i++) {
        struct items *items = &resolver->groups.at[i];
        if (!items_normalize(items, error)) {
            return false;
        }
        resolver->items += items_count(items);
    }
    resolver->next_count = 2 * resolver->items + MAX_GROUPS;
    if (resolver->items <= resolver->max_items) {
        return true;
    }
    return error_set(error, ERROR_TOO_LARGE,
                     "the lines name more than the limit of %zu methods, classes and receivers",
                     resolver->max_items);
}

static bool check_limits(struct rule_resolver *resolver, struct error *error)
{
    if (resolver->wildcards.steps + resolver->caches.steps > RULES_MAX_STEPS) {
        return error_set(error, ERROR_TOO_LARGE,
                         "matching passes the limit of %llu steps; drop repeated lines, and start "
                         "patterns with a package, as in Lcom/example/**",
                         (unsigned long long)RULES_MAX_STEPS);
    }
    if (!rule_index_check_pace(&resolver->wildcards, error)) {
        return false;
    }
    /* Counting sorts every group, so it waits until the items have doubled. */
    if (resolver->items > resolver->next_count) {
        return count_items(resolver, error);
    }
    return true;
}

/* Adds the group if it is new. */
static bool find_group(struct rule_resolver *resolver, const struct named_dex *dex,
                       const char *package, struct items **items, struct error *error)
{
    const char **listed = vec_find(&resolver->packages, &package, strings_compare);
    assert(listed);
    size_t row = (size_t)(dex - resolver->code->at) * resolver->packages.count;
    uint32_t *group = &resolver->group_of.at[row + (size_t)(listed - resolver->packages.at)];

    if (*group == 0) {
        if (resolver->groups.count == MAX_GROUPS) {
            return error_set(error, ERROR_TOO_LARGE,
                             "the lines reach more than the limit of %d groups", MAX_GROUPS);
        }
        if (!vec_push(&resolver->groups, (struct items){0})) {
            return error_no_memory(error);
        }
        *group = (uint32_t)resolver->groups.count;
    }
    *items = &resolver->groups.at[*group - 1];
    return true;
}

/* The group that is to get one more item from `rule`. */
static bool open_group(struct rule_resolver *resolver, struct rule *rule,
                       const struct named_dex *dex, struct items **items, struct error *error)
{
    /* What adding an item and dropping it as a repeat costs, against comparing a byte. */
    enum {
        STEPS_PER_ITEM = 16
    };

    if (!find_group(resolver, dex, package_of(resolver, rule), items, error)) {
        return false;
    }
    rule->matched = true;
    resolver->items++;
    resolver->wildcards.steps += STEPS_PER_ITEM;
    return true;
}

static bool add_class(struct rule_resolver *resolver, struct rule *rule,
                      const struct named_dex *dex, const char *descriptor, struct error *error)
{
    struct items *items;
    uint32_t type;

    if (!open_group(resolver, rule, dex, &items, error)) {
        return false;
    }
    if (!type_by_descriptor(&dex->dex, descriptor, items, &type, error)) {
        return false;
    }
    if (!vec_push(&items->facts[FACTS_CLASSES], type)) {
        return error_no_memory(error);
    }
    return true;
}

static bool add_method(struct rule_resolver *resolver, struct rule *rule,
                       const struct named_dex *dex, uint32_t index, const char *member,
                       struct error *error)
{
    struct rule_caches *caches = &resolver->caches;
    struct method method = {index, rule->flags & ~(index < HOT_METHOD_LIMIT ? 0U : METHOD_HOT)};
    struct items *items;

    if (!rule_caches_resolve(caches, rule, &dex->dex, index, member, resolver->max_items, error)) {
        return error_wrap(error, "line %zu", rule->number);
    }
    if (!caches->usable || method.flags == 0 || index >= METHOD_LIMIT) {
        return true;
    }
    resolver->items += caches->items.facts[FACTS_CALLS].count + caches->items.names.count;
    if (!open_group(resolver, rule, dex, &items, error)) {
        return false;
    }
    if (!items_append(items, &caches->items, error)) {
        return false;
    }
    if (!vec_push(&items->methods, method)) {
        return error_no_memory(error);
    }
    return true;
}

static bool resolve_class(struct rule_resolver *resolver, struct rule *rule, struct error *error)
{
    const struct dex_set *code = resolver->code;
    const char *element = rule->type.text + strspn(rule->type.text, "[");
    uint32_t type = 0;

    /* An array belongs to the dex file of its element, and a primitive to the first of all. */
    bool primitive = element[1] == '\0' && code->count > 0;
    const struct named_dex *dex = primitive ? code->at : dex_set_find_class(code, element, &type);
    if (!dex) {
        return true;
    }
    return add_class(resolver, rule, dex, rule->type.text, error);
}

static bool resolve_literal(struct rule_resolver *resolver, struct rule *rule, struct error *error)
{
    uint32_t method;

    if (rule->member.size == 0) {
        return resolve_class(resolver, rule, error);
    }
    const struct named_dex *dex =
        dex_set_find_method(resolver->code, rule->type.text, rule->member.text, &method);
    if (!dex) {
        return true;
    }
    return add_method(resolver, rule, dex, method, rule->member.text, error);
}

/* Applies the wildcard rules that name a method of the selected class, or else the class. */
static bool apply_wildcards(struct rule_resolver *resolver, const struct named_dex *dex,
                            const char *descriptor, uint32_t method, const char *member,
                            struct error *error)
{
    struct rule_index *index = &resolver->wildcards;
    struct rule_search search = {.member = span_of_text(member)};

    for (const struct pattern_entry *found; (found = rule_index_next(index, &search));) {
        for (size_t i = 0; i < found->count; i++) {
            struct rule *rule = index->rules.at[found->first + i];
            bool added = method == DEX_NO_INDEX
                             ? add_class(resolver, rule, dex, descriptor, error)
                             : add_method(resolver, rule, dex, method, member, error);
            if (!added) {
                return false;
            }
            if (!check_limits(resolver, error)) {
                return false;
            }
        }
    }
    return check_limits(resolver, error);
}

static bool expand_class(struct rule_resolver *resolver, const struct named_dex *dex, uint32_t type,
                         struct error *error)
{
    const char *descriptor = dex_type(&dex->dex, type);
    uint32_t method;
    uint32_t end;

    resolver->wildcards.names++;
    /* A class that several dex files define belongs to the first of them. */
    if (!rule_index_select(&resolver->wildcards, span_of_text(descriptor)) ||
        dex_set_find_class(resolver->code, descriptor, &type) != dex) {
        return check_limits(resolver, error);
    }
    if (!apply_wildcards(resolver, dex, descriptor, DEX_NO_INDEX, "", error)) {
        return false;
    }
    size_t member_at = strlen(descriptor) + strlen("->");
    for (dex_class_methods(&dex->dex, type, &method, &end); method < end; method++) {
        if (dex_method_code(&dex->dex, method).size == 0 || dex_method_moved(&dex->dex, method)) {
            continue;
        }
        resolver->wildcards.names++;
        resolver->name.size = 0;
        dex_append_method(&dex->dex, method, &resolver->name);
        const char *name = buffer_string(&resolver->name);
        if (!name) {
            return error_no_memory(error);
        }
        if (!apply_wildcards(resolver, dex, descriptor, method, name + member_at, error)) {
            return false;
        }
    }
    return true;
}

/* A method that a minifier moved goes by the class that it came from. */
static bool expand_moved(struct rule_resolver *resolver, const struct named_dex *dex,
                         struct error *error)
{
    for (uint32_t method = 0; method < dex->dex.id.method_ids; method++) {
        if (!dex_method_moved(&dex->dex, method) || dex_method_code(&dex->dex, method).size == 0) {
            continue;
        }
        const char *owner = dex_source_owner(&dex->dex, method);
        const char *member = dex_source_member(&dex->dex, method);
        resolver->wildcards.names++;
        rule_index_select(&resolver->wildcards, span_of_text(owner));
        if (!apply_wildcards(resolver, dex, owner, method, member, error)) {
            return false;
        }
    }
    return true;
}

/* Resolves the literal lines, and collects the others in `wildcards`. */
static bool resolve_literals(struct rule_resolver *resolver, struct rules *rules,
                             struct error *error)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct rule *rule = &rules->at[i];
        if (!rule_is_literal(rule)) {
            if (!vec_push(&resolver->wildcards.rules, rule)) {
                return error_no_memory(error);
            }
            continue;
        }
        if (!resolve_literal(resolver, rule, error)) {
            return false;
        }
        if (!check_limits(resolver, error)) {
            return false;
        }
    }
    return true;
}

static bool expand_wildcards(struct rule_resolver *resolver, struct error *error)
{
    if (resolver->wildcards.rules.count == 0) {
        return true;
    }
    if (!rule_index_build(&resolver->wildcards, error)) {
        return false;
    }
    for (size_t i = 0; i < resolver->code->count; i++) {
        const struct named_dex *dex = &resolver->code->at[i];
        for (uint32_t type = 0; type < dex->dex.id.type_ids; type++) {
            if (dex_defines_type(&dex->dex, type) && !expand_class(resolver, dex, type, error)) {
                return false;
            }
        }
        if (!expand_moved(resolver, dex, error)) {
            return false;
        }
    }
    return true;
}

/* Zygote learns from a boot profile's groups which dex files belong in the boot image. */
static bool add_every_dex(struct rule_resolver *resolver, struct error *error)
{
    struct items *items;

    for (size_t i = 0; i < resolver->code->count; i++) {
        if (!find_group(resolver, &resolver->code->at[i], resolver->default_package, &items,
                        error)) {
            return false;
        }
    }
    return true;
}

/* Moves the groups to the profile, by dex file and then by package. */
static bool hand_over_groups(struct rule_resolver *resolver, struct profile *profile,
                             struct error *error)
{
    for (size_t i = 0; i < resolver->group_of.count; i++) {
        uint32_t group = resolver->group_of.at[i];
        if (group == 0) {
            continue;
        }
        const struct named_dex *dex = &resolver->code->at[i / resolver->packages.count];
        const char *package = resolver->packages.at[i % resolver->packages.count];
        resolver->name.size = 0;
        buffer_printf(&resolver->name, "%s%s%s", dex->key, *package ? ":" : "", package);
        const char *key = buffer_string(&resolver->name);
        if (!key) {
            return error_no_memory(error);
        }
        if (!profile_add(profile, key, dex->dex.id, &resolver->groups.at[group - 1], error)) {
            return false;
        }
    }
    return true;
}

static bool check_keys_differ(const struct profile *profile, struct error *error)
{
    struct strings keys = {0};
    const char *repeated = NULL;

    for (size_t i = 0; i < profile->groups.count; i++) {
        if (!vec_push(&keys, profile->groups.at[i].key)) {
            vec_free(&keys);
            return error_no_memory(error);
        }
    }
    vec_sort(&keys, strings_compare);
    for (size_t i = 1; !repeated && i < keys.count; i++) {
        repeated = strcmp(keys.at[i - 1], keys.at[i]) == 0 ? keys.at[i] : NULL;
    }
    vec_free(&keys);
    if (repeated) {
        return error_set(error, ERROR_INVALID,
                         "two different dex files would have the key %s; give only one of them",
                         repeated);
    }
    return true;
}

static bool resolve(struct rule_resolver *resolver, struct rules *rules, struct profile *profile,
                    struct error *error)
{
    if (!list_packages(resolver, rules, error)) {
        return false;
    }
    if (profile_version_is_boot(profile->version) && !add_every_dex(resolver, error)) {
        return false;
    }
    if (!resolve_literals(resolver, rules, error)) {
        return false;
    }
    if (!expand_wildcards(resolver, error)) {
        return false;
    }
    /* This also leaves every group in normal form, as the profile needs. */
    if (!count_items(resolver, error)) {
        return false;
    }
    if (!hand_over_groups(resolver, profile, error)) {
        return false;
    }
    return check_keys_differ(profile, error);
}

bool rules_resolve(struct rules *rules, const struct dex_set *code, int version,
                   const char *package, size_t max_items, struct profile *profile,
                   struct error *error)
{
    struct rule_resolver resolver = {
        .code = code,
        .default_package = package ? package : "",
        .max_items = max_items,
        .caches.code = code,
    };

    if (!profile_init(profile, version, error)) {
        return false;
    }
    bool ok = resolve(&resolver, rules, profile, error);
    resolver_fini(&resolver);
    return ok;
}
