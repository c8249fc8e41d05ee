/*
 * A literal line looks its name up in the dex files. For wildcards the search runs the other way:
 * each class and method is named once and looked up among the rules.
 */
#include "text/rule_caches.h"
#include "text/rule_index.h"
#include "text/rules.h"

enum {
    MAX_GROUPS = 65535
};

struct resolver {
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

static void resolver_fini(struct resolver *resolver)
{
    for (size_t i = 0; i < resolver->groups.count; i++) {
        items_fini(&resolver->groups.at[i]);
    }
    vec_free(&resolver->groups);
    vec_free(&resolver->group_of);
    vec_free(&resolver->packages);
    rule_index_fini(&resolver->wildcards);
    rule_caches_fini(&resolver->caches);
    buffer_fini(&resolver->name);
}

static const char *package_of(const struct resolver *resolver, const struct rule *rule)
{
    return rule->package ? rule->package : resolver->default_package;
}

static bool list_packages(struct resolver *resolver, const struct rules *rules, struct error *error)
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
    return vec_zeroed(&resolver->group_of, resolver->code->count * packages->count) ||
           error_no_memory(error);
}

static bool count_items(struct resolver *resolver, struct error *error)
{
    resolver->items = 0;
    for (size_t i = 0; i < resolver->groups.count; i++) {
        struct items *items = &resolver->groups.at[i];
        if (!items_normalize(items, error)) {
            return false;
        }
        resolver->items += items->methods.count + items->facts[FACTS_CLASSES].count +
                           items->facts[FACTS_CALLS].count;
    }
    resolver->next_count = 2 * resolver->items + MAX_GROUPS;
    return resolver->items <= resolver->max_items ||
           error_set(error, ERROR_TOO_LARGE,
                     "the lines name more than the limit of %zu methods, classes and receivers",
                     resolver->max_items);
}

static bool check_limits(struct resolver *resolver, struct error *error)
{
    if (resolver->wildcards.steps + resolver->caches.steps > RULES_MAX_STEPS) {
        return error_set(error, ERROR_TOO_LARGE,
                         "matching passes the limit of %llu steps; drop repeated lines, and start "
                         "patterns with a package, as in Lcom/example/**",
                         (unsigned long long)RULES_MAX_STEPS);
    }
    return rule_index_check_pace(&resolver->wildcards, error) &&
           (resolver->items <= resolver->next_count || count_items(resolver, error));
}

/* Adds the group if it is new. */
static bool find_group(struct resolver *resolver, const struct named_dex *dex, const char *package,
                       struct items **items, struct error *error)
{
    const char **listed = vec_find(&resolver->packages, &package, strings_compare);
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
static bool open_group(struct resolver *resolver, struct rule *rule, const struct named_dex *dex,
                       struct items **items, struct error *error)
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

static bool add_class(struct resolver *resolver, struct rule *rule, const struct named_dex *dex,
                      const char *descriptor, struct error *error)
{
    struct items *items;
    uint32_t type;
    return open_group(resolver, rule, dex, &items, error) &&
           type_by_descriptor(&dex->dex, descriptor, items, &type, error) &&
           (vec_push(&items->facts[FACTS_CLASSES], type) || error_no_memory(error));
}

static bool add_method(struct resolver *resolver, struct rule *rule, const struct named_dex *dex,
                       uint32_t index, const char *member, struct error *error)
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
    return open_group(resolver, rule, dex, &items, error) &&
           items_append(items, &caches->items, error) &&
           (vec_push(&items->methods, method) || error_no_memory(error));
}

static bool resolve_class(struct resolver *resolver, struct rule *rule, struct error *error)
{
    const struct dex_set *code = resolver->code;
    const char *element = rule->type.text + strspn(rule->type.text, "[");
    uint32_t type = 0;

    /* An array belongs to the dex file of its element, and a primitive to the first of all. */
    bool primitive = element[1] == '\0' && code->count > 0;
    const struct named_dex *dex = primitive ? code->at : dex_set_find_class(code, element, &type);
    return !dex || add_class(resolver, rule, dex, rule->type.text, error);
}

static bool resolve_literal(struct resolver *resolver, struct rule *rule, struct error *error)
{
    uint32_t method;

    if (rule->member.size == 0) {
        return resolve_class(resolver, rule, error);
    }
    const struct named_dex *dex =
        dex_set_find_method(resolver->code, rule->type.text, rule->member.text, &method);
    return !dex || add_method(resolver, rule, dex, method, rule->member.text, error);
}

/* Applies the wildcard rules that name a method of the selected class, or else the class. */
static bool apply_wildcards(struct resolver *resolver, const struct named_dex *dex,
                            const char *descriptor, uint32_t method, const char *member,
                            struct error *error)
{
    struct rule_index *index = &resolver->wildcards;
    struct rule_search search = {.member = span_of_text(member)};
    bool ok = true;

    for (const struct pattern_entry *found; ok && (found = rule_index_next(index, &search));) {
        for (size_t i = 0; ok && i < found->count; i++) {
            struct rule *rule = index->rules.at[found->first + i];
            ok =
                (method == DEX_NO_INDEX ? add_class(resolver, rule, dex, descriptor, error)
                                        : add_method(resolver, rule, dex, method, member, error)) &&
                check_limits(resolver, error);
        }
    }
    return ok && check_limits(resolver, error);
}

static bool expand_class(struct resolver *resolver, const struct named_dex *dex, uint32_t type,
                         struct error *error)
{
    const char *descriptor = dex_type(&dex->dex, type);
    uint32_t method;
    uint32_t end;

    resolver->wildcards.names++;
    if (!rule_index_select(&resolver->wildcards, span_of_text(descriptor)) ||
        dex_set_find_class(resolver->code, descriptor, &type) != dex) {
        return check_limits(resolver, error);
    }
    bool ok = apply_wildcards(resolver, dex, descriptor, DEX_NO_INDEX, "", error);
    size_t member_at = strlen(descriptor) + strlen("->");
    for (dex_class_methods(&dex->dex, type, &method, &end); ok && method < end; method++) {
        if (dex_method_code(&dex->dex, method).size > 0 && !dex_method_moved(&dex->dex, method)) {
            resolver->wildcards.names++;
            resolver->name.size = 0;
            dex_append_method(&dex->dex, method, &resolver->name);
            const char *name = buffer_string(&resolver->name);
            ok = name ? apply_wildcards(resolver, dex, descriptor, method, name + member_at, error)
                      : error_no_memory(error);
        }
    }
    return ok;
}

/* A method that a minifier moved goes by the class that it came from. */
static bool expand_moved(struct resolver *resolver, const struct named_dex *dex,
                         struct error *error)
{
    bool ok = true;

    for (uint32_t method = 0; ok && method < dex->dex.id.method_ids; method++) {
        if (!dex_method_moved(&dex->dex, method) || dex_method_code(&dex->dex, method).size == 0) {
            continue;
        }
        const char *owner = dex_source_owner(&dex->dex, method);
        const char *member = dex_source_member(&dex->dex, method);
        resolver->wildcards.names++;
        ok = rule_index_select(&resolver->wildcards, span_of_text(owner))
                 ? apply_wildcards(resolver, dex, owner, method, member, error)
                 : check_limits(resolver, error);
    }
    return ok;
}

static bool resolve_all(struct resolver *resolver, struct rules *rules, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < rules->count; i++) {
        struct rule *rule = &rules->at[i];
        ok = rule_is_literal(rule)
                 ? resolve_literal(resolver, rule, error) && check_limits(resolver, error)
                 : vec_push(&resolver->wildcards.rules, rule) || error_no_memory(error);
    }
    ok = ok && rule_index_build(&resolver->wildcards, error);
    for (size_t i = 0; resolver->wildcards.rules.count > 0 && i < resolver->code->count; i++) {
        const struct named_dex *dex = &resolver->code->at[i];
        for (uint32_t type = 0; ok && type < dex->dex.id.type_ids; type++) {
            ok = !dex_defines_type(&dex->dex, type) || expand_class(resolver, dex, type, error);
        }
        ok = ok && expand_moved(resolver, dex, error);
    }
    return ok && count_items(resolver, error);
}

/* Zygote learns from a boot profile's groups which dex files belong in the boot image. */
static bool add_every_dex(struct resolver *resolver, struct error *error)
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

static bool hand_over_groups(struct resolver *resolver, struct profile *profile,
                             struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < resolver->group_of.count; i++) {
        uint32_t group = resolver->group_of.at[i];
        if (group > 0) {
            const struct named_dex *dex = &resolver->code->at[i / resolver->packages.count];
            const char *package = resolver->packages.at[i % resolver->packages.count];
            resolver->name.size = 0;
            buffer_printf(&resolver->name, "%s%s%s", dex->key, *package ? ":" : "", package);
            const char *key = buffer_string(&resolver->name);
            ok =
                key ? profile_add(profile, key, dex->dex.id, &resolver->groups.at[group - 1], error)
                    : error_no_memory(error);
        }
    }
    return ok;
}

static bool check_keys_differ(const struct profile *profile, struct error *error)
{
    struct strings keys = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < profile->groups.count; i++) {
        ok = vec_push(&keys, profile->groups.at[i].key) || error_no_memory(error);
    }
    vec_sort(&keys, strings_compare);
    for (size_t i = 1; ok && i < keys.count; i++) {
        ok = strcmp(keys.at[i - 1], keys.at[i]) != 0 ||
             error_set(error, ERROR_INVALID,
                       "two different dex files would have the key %s; give only one of them",
                       keys.at[i]);
    }
    vec_free(&keys);
    return ok;
}

bool rules_resolve(struct rules *rules, const struct dex_set *code, int version,
                   const char *package, size_t max_items, struct profile *profile,
                   struct error *error)
{
    struct resolver resolver = {
        .code = code,
        .default_package = package ? package : "",
        .max_items = max_items,
        .caches.code = code,
    };
    bool ok = profile_init(profile, version, error) && list_packages(&resolver, rules, error);

    if (ok && profile_version_is_boot(version)) {
        ok = add_every_dex(&resolver, error);
    }
    ok = ok && resolve_all(&resolver, rules, error);
    ok = ok && hand_over_groups(&resolver, profile, error);
    ok = ok && check_keys_differ(profile, error);
    resolver_fini(&resolver);
    return ok;
}
