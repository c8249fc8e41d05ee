/*
 * Fits a profile to a version, in two steps. The plan spells each key, completes the id counts and
 * unites the groups whose keys become equal; it fails if a key does not fit or a count is missing.
 * Loading a group then drops what the version cannot hold, and counts it as lost.
 */
#include "art/writer.h"

#include <assert.h>

#include "dex/descriptor.h"

static const struct plan_member *member_at(const void *element)
{
    return *(const struct plan_member *const *)element;
}

static int compare_spellings(const void *left, const void *right)
{
    const struct plan_member *a = left;
    const struct plan_member *b = right;
    int order = strcmp(a->spelled, b->spelled);
    return order ? order : COMPARE(a->group, b->group);
}

static int compare_targets(const void *left, const void *right)
{
    const struct plan_target *a = left;
    const struct plan_target *b = right;
    return COMPARE(a->members->group, b->members->group);
}

/* Unknown counts sort after the known ones that may supply them. */
static int compare_ids(const void *left, const void *right)
{
    struct dex_id a = member_at(left)->dex;
    struct dex_id b = member_at(right)->dex;
    int order = COMPARE(a.checksum, b.checksum);
    if (order == 0) {
        order = COMPARE(b.method_ids, a.method_ids);
    }
    return order ? order : COMPARE(b.type_ids, a.type_ids);
}

static int compare_keys(const void *left, const void *right)
{
    int order = strcmp(member_at(left)->key, member_at(right)->key);
    return order ? order : COMPARE(member_at(left)->dex.checksum, member_at(right)->dex.checksum);
}

static const char *annotation_of(const struct plan_member *member)
{
    return member->key + key_base_size(member->key);
}

static int compare_code(const void *left, const void *right)
{
    int order = COMPARE((uintptr_t)member_at(left)->code, (uintptr_t)member_at(right)->code);
    return order ? order : strcmp(annotation_of(member_at(left)), annotation_of(member_at(right)));
}

static int compare_code_then_place(const void *left, const void *right)
{
    int order = compare_code(left, right);
    return order ? order : COMPARE(member_at(left)->group, member_at(right)->group);
}

/* The oldest versions have no annotations, and a colon for "!". Returns NULL if memory runs out. */
static const char *spell_key(struct write_plan *plan, const char *key)
{
    if (plan->version->is_packed) {
        return key;
    }
    char *spelled = arena_copy(&plan->arena, key, key_base_size(key));
    if (!spelled) {
        return NULL;
    }
    for (char *mark = strchr(spelled, '!'); mark; mark = strchr(mark, '!')) {
        *mark = ':';
    }
    plan->lost_annotations += key_package(key) != NULL;
    return spelled;
}

static void complete_id(struct dex_id *id, struct dex_id other)
{
    id->method_ids = id->method_ids == COUNT_UNKNOWN ? other.method_ids : id->method_ids;
    id->type_ids = id->type_ids == COUNT_UNKNOWN ? other.type_ids : id->type_ids;
}

static bool add_member(struct write_plan *plan, size_t number, struct error *error)
{
    const struct group *group = &plan->profile->groups.at[number];
    const struct named_dex *named = dex_set_find(plan->code, group->dex);
    struct plan_member *member = &plan->members[number];

    *member =
        (struct plan_member){number, group->key, spell_key(plan, group->key), .dex = group->dex};
    if (!member->spelled) {
        return error_no_memory(error);
    }
    if (named) {
        member->code = &named->dex;
        complete_id(&member->dex, named->dex.id);
    }
    size_t size = strlen(member->spelled);
    if (size == 0 || size > plan->version->max_key) {
        error_format(error, ERROR_INVALID, "the key has %zu bytes, but version %03d holds 1 to %zu",
                     size, plan->version->number, plan->version->max_key);
        return error_in_group(error, group->key);
    }
    return true;
}

static struct plan_member **sorted_view(struct write_plan *plan,
                                        int (*compare)(const void *, const void *))
{
    size_t count = plan->profile->groups.count;
    struct plan_member **view = arena_array(&plan->arena, count, sizeof *view);

    if (view) {
        for (size_t i = 0; i < count; i++) {
            view[i] = &plan->members[i];
        }
        qsort(view, count, sizeof *view, compare);
    }
    return view;
}

/* Lets groups of one dex file lend each other the counts that the version needs. */
static bool share_id_counts(struct write_plan *plan, struct error *error)
{
    struct plan_member **by_id = sorted_view(plan, compare_ids);

    if (!by_id) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < plan->profile->groups.count; i++) {
        struct dex_id *id = &by_id[i]->dex;
        if (i > 0 && dex_ids_agree(*id, by_id[i - 1]->dex)) {
            complete_id(id, by_id[i - 1]->dex);
        }
        bool lacks_methods = plan->version->is_packed && id->method_ids == COUNT_UNKNOWN;
        if (lacks_methods || (plan->version->has_sections && id->type_ids == COUNT_UNKNOWN)) {
            error_format(error, ERROR_INVALID,
                         "version %03d needs the count of %s ids, which older profiles lack; "
                         "register the dex file with checksum %08x (fleetprof build add), or give "
                         "it with --apk",
                         plan->version->number, lacks_methods ? "method" : "type", id->checksum);
            return error_in_group(error, by_id[i]->key);
        }
    }
    return true;
}

static bool choose_targets(struct write_plan *plan, bool unite, struct error *error)
{
    struct plan_target *last = NULL;

    for (size_t i = 0; i < plan->profile->groups.count; i++) {
        const struct plan_member *member = &plan->members[i];
        if (!unite || !last || strcmp(last->members->spelled, member->spelled) != 0) {
            last = &plan->targets[plan->count++];
            last->members = member;
        } else if (!dex_ids_agree(last->members->dex, member->dex)) {
            error_format(error, ERROR_INVALID,
                         "in version %03d it would share its key with a group of another dex file",
                         plan->version->number);
            return error_in_group(error, member->key);
        }
        last->count++;
    }
    qsort(plan->targets, plan->count, sizeof *plan->targets, compare_targets);
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_member *members = plan->members + (plan->targets[i].members - plan->members);
        for (size_t m = 0; m < plan->targets[i].count; m++) {
            members[m].target = i;
        }
    }
    return true;
}

bool plan_init(struct write_plan *plan, const struct profile *profile, int version,
               const struct dex_set *code, bool unite, struct error *error)
{
    size_t count = profile->groups.count;

    *plan = (struct write_plan){
        .profile = profile, .version = profile_version_find(version), .code = code};
    if (!plan->version) {
        return error_set(error, ERROR_INVALID, "%03d is no profile version", version);
    }
    plan->members = arena_array(&plan->arena, count, sizeof *plan->members);
    plan->targets = arena_array(&plan->arena, count, sizeof *plan->targets);
    if (!plan->members || !plan->targets) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < count; i++) {
        if (!add_member(plan, i, error)) {
            return false;
        }
    }
    qsort(plan->members, count, sizeof *plan->members, compare_spellings);
    plan->by_key = sorted_view(plan, compare_keys);
    plan->by_code = sorted_view(plan, compare_code_then_place);
    if (!plan->by_key || !plan->by_code) {
        return error_no_memory(error);
    }
    if (!share_id_counts(plan, error)) {
        return false;
    }
    return choose_targets(plan, unite, error);
}

void plan_fini(struct write_plan *plan)
{
    arena_fini(&plan->arena);
}

static const struct plan_member *find(const struct write_plan *plan,
                                      struct plan_member *const *view,
                                      const struct plan_member *wanted,
                                      int (*compare)(const void *, const void *))
{
    const void *found = bsearch(&wanted, view, plan->profile->groups.count, sizeof *view, compare);
    return found ? member_at(found) : NULL;
}

const struct plan_member *plan_find_owner(const struct write_plan *plan, struct foreign_type type)
{
    struct plan_member wanted = {.key = type.key, .dex.checksum = type.checksum};
    return find(plan, plan->by_key, &wanted, compare_keys);
}

/*
 * Finds a group with the annotation of `user` whose dex file defines the class, or else mentions
 * it. False if there is none.
 */
static bool plan_find_class(const struct write_plan *plan, const struct plan_member *user,
                            const char *descriptor, struct foreign_type *type)
{
    bool mentioned = false;

    for (size_t i = 0; i < plan->code->count; i++) {
        struct plan_member wanted = {.key = user->key, .code = &plan->code->at[i].dex};
        const struct plan_member *owner = find(plan, plan->by_code, &wanted, compare_code);
        uint32_t index = owner ? dex_find_raw_type(owner->code, descriptor) : DEX_NO_INDEX;
        if (index >= TYPE_INDEX_LIMIT) {
            continue;
        }
        bool defined = dex_defines_type(owner->code, index);
        if (defined || !mentioned) {
            *type = (struct foreign_type){owner->key, owner->dex.checksum, index};
            mentioned = true;
        }
        if (defined) {
            break;
        }
    }
    return mentioned;
}

#define TYPE_LOST RECEIVER_MISSING_TYPES

/* What becomes of one of a group's names. */
struct name_translation {
    uint32_t number;
    uint32_t identity; /* a type that all known spellings of the class share */
    uint32_t type;     /* to write, or TYPE_LOST */

    const char *descriptor; /* NULL if unknown */
    bool is_foreign;
    struct foreign_type foreign;
};

void writer_fini(struct profile_writer *writer)
{
    items_fini(&writer->items);
    items_fini(&writer->scratch);
    arena_fini(&writer->names);
    vec_free(&writer->translations);
}

bool writer_check_size(const struct profile_writer *writer, uint64_t plain_bytes,
                       struct error *error)
{
    if (plain_bytes > writer->max_plain_bytes) {
        return error_set(
            error, ERROR_TOO_LARGE,
            "as version %03d the profile is past the limit of %zu bytes before compression",
            writer->plan->version->number, writer->max_plain_bytes);
    }
    return true;
}

static uint32_t limit_of(int64_t id_count, uint32_t most)
{
    return id_count == COUNT_UNKNOWN ? most : (uint32_t)MIN(id_count, most);
}

static void convert_methods(struct profile_writer *writer)
{
    const struct profile_version *version = writer->plan->version;
    uint32_t limit = limit_of(writer->group->dex.method_ids, METHOD_LIMIT);
    /* 001 counts its methods in 16 bits. */
    size_t room = version->has_call_sites ? SIZE_MAX : UINT16_MAX;
    struct method *methods = writer->items.methods.at;
    size_t count = writer->items.methods.count;
    size_t kept = 0;
    size_t changed = 0;
    size_t hot = 0;
    uint32_t used = 0;

    for (size_t i = 0; i < count && methods[i].index < limit && kept < room; i++) {
        uint32_t flags = methods[i].flags & version->flags;
        if (methods[i].index >= HOT_METHOD_LIMIT) {
            flags &= ~(uint32_t)METHOD_HOT;
        }
        if (flags) {
            changed += flags != methods[i].flags;
            hot += flags & METHOD_HOT;
            used |= flags;
            methods[kept++] = (struct method){methods[i].index, flags};
        }
    }
    writer->items.methods.count = kept;
    writer->flags = used;
    writer->summary.hot_methods += hot;
    writer->summary.lost[LOSS_METHOD_FLAGS] += changed;
    writer->summary.lost[LOSS_METHODS] += count - kept;
}

/* Finds out which class a name means, and whether the group's own dex file has an index for it. */
static struct name_translation identify(const struct profile_writer *writer, uint32_t number)
{
    const char *text = writer->items.names.at[number];
    const struct plan_member *group = writer->group;
    struct name_translation name = {number, TYPE_NAMED + number, TYPE_LOST, .descriptor = text};
    uint32_t own = DEX_NO_INDEX;

    name.is_foreign = foreign_type_parse(text, &name.foreign);
    if (name.is_foreign) {
        name.descriptor = dex_set_raw_descriptor(writer->plan->code, text);
    }
    if (name.is_foreign && name.foreign.checksum == group->dex.checksum) {
        own = name.foreign.index;
    } else if (name.descriptor && group->code) {
        own = dex_find_raw_type(group->code, name.descriptor);
    }
    if (own < limit_of(group->dex.type_ids, TYPE_INDEX_LIMIT)) {
        name.identity = name.type = own;
    }
    return name;
}

/* A descriptor is written as it is. A foreign type needs an index here, or a valid descriptor. */
static bool spell_for_sections(struct profile_writer *writer, struct name_translation *name,
                               struct error *error)
{
    if (!name->descriptor || strnlen(name->descriptor, UINT16_MAX + 1) > UINT16_MAX) {
        return true;
    }
    if (!name->is_foreign) {
        name->type = TYPE_NAMED + name->number;
        return true;
    }
    if (name->type != TYPE_LOST ||
        !descriptor_is_valid(name->descriptor, strlen(name->descriptor))) {
        return true;
    }
    return items_add_name(&writer->items, name->descriptor, &name->type, error);
}

/* A flat file has no descriptors, so a type needs an index in one of the groups that it lists. */
static bool spell_for_flat(struct profile_writer *writer, struct name_translation *name,
                           struct error *error)
{
    const struct write_plan *plan = writer->plan;
    struct foreign_type type = name->foreign;

    if (!name->is_foreign && name->type != TYPE_LOST) {
        return true;
    }
    if (!name->is_foreign && !plan_find_class(plan, writer->group, name->descriptor, &type)) {
        return true;
    }
    const struct plan_member *owner = plan_find_owner(plan, type);
    if (!owner || type.index >= TYPE_INDEX_LIMIT) {
        name->type = TYPE_LOST;
    } else if (owner->target == writer->group->target) {
        name->type = type.index;
    } else if (name->is_foreign) {
        name->type = TYPE_NAMED + name->number;
    } else {
        const char *text = foreign_type_name(&writer->names, type);
        if (!text) {
            return error_no_memory(error);
        }
        return items_add_name(&writer->items, text, &name->type, error);
    }
    return true;
}

static int compare_classes(const void *left, const void *right)
{
    const struct name_translation *a = left;
    const struct name_translation *b = right;

    if (a->descriptor && b->descriptor) {
        return strcmp(a->descriptor, b->descriptor);
    }
    int order = COMPARE(!a->descriptor, !b->descriptor);
    if (order == 0) {
        order = COMPARE(a->foreign.checksum, b->foreign.checksum);
    }
    return order ? order : COMPARE(a->foreign.index, b->foreign.index);
}

static int compare_by_number(const void *left, const void *right)
{
    const struct name_translation *a = left;
    const struct name_translation *b = right;
    return COMPARE(a->number, b->number);
}

/* Gives the names of one class one identity. */
static void unite_identities(struct profile_writer *writer)
{
    struct name_translation *names = writer->translations.at;

    vec_sort(&writer->translations, compare_classes);
    for (size_t i = 1; i < writer->translations.count; i++) {
        if (compare_classes(&names[i - 1], &names[i]) == 0) {
            names[i].identity = names[i - 1].identity;
        }
    }
    vec_sort(&writer->translations, compare_by_number);
}

static bool translate_names(struct profile_writer *writer, struct error *error)
{
    size_t count = writer->items.names.count;
    bool any_foreign = false;

    writer->translations.count = 0;
    for (uint32_t number = 0; number < count; number++) {
        struct name_translation name = identify(writer, number);
        bool spelled = writer->plan->version->has_sections
                           ? spell_for_sections(writer, &name, error)
                           : spell_for_flat(writer, &name, error);
        if (!spelled) {
            return false;
        }
        if (!vec_push(&writer->translations, name)) {
            return error_no_memory(error);
        }
        any_foreign |= name.is_foreign;
    }
    if (any_foreign) {
        unite_identities(writer);
    }
    return true;
}

static uint32_t translate(const struct profile_writer *writer, uint32_t type)
{
    if (type_is_named(type)) {
        assert(type - TYPE_NAMED < writer->translations.count);
        return writer->translations.at[type - TYPE_NAMED].type;
    }
    return type < limit_of(writer->group->dex.type_ids, TYPE_INDEX_LIMIT) ? type : TYPE_LOST;
}

static void convert_classes(struct profile_writer *writer, enum fact_list list, enum loss loss)
{
    struct facts *classes = &writer->items.facts[list];
    bool sections = writer->plan->version->has_sections;
    size_t kept = 0;

    for (size_t i = 0; (sections || list == FACTS_CLASSES) && i < classes->count; i++) {
        uint32_t type = translate(writer, fact_type(classes->at[i]));
        if (type < TYPE_NAMED || (sections && type != TYPE_LOST)) {
            classes->at[kept++] = type;
        }
    }
    writer->summary.lost[loss] += classes->count - kept;
    classes->count = kept;
}

/* Keeps one spelling of each class at a call site, or it might wrongly become megamorphic. */
static void drop_synonyms(struct profile_writer *writer)
{
    struct facts *calls = &writer->items.facts[FACTS_CALLS];
    uint32_t seen[MAX_RECEIVERS + 1]; /* with one more class the site is megamorphic anyway */
    size_t distinct = 0;
    size_t kept = 0;

    for (size_t i = 0; i < calls->count; i++) {
        uint64_t fact = calls->at[i];
        uint32_t type = fact_type(fact);
        uint32_t identity =
            type_is_named(type) ? writer->translations.at[type - TYPE_NAMED].identity : type;
        if (kept == 0 || fact_site(calls->at[kept - 1]) != fact_site(fact)) {
            distinct = 0;
        }
        size_t at = 0;
        while (at < distinct && seen[at] != identity) {
            at++;
        }
        if (at == distinct) {
            calls->at[kept++] = fact;
            seen[MIN(distinct, MAX_RECEIVERS)] = identity;
            distinct += distinct <= MAX_RECEIVERS;
        } else if (at < MAX_RECEIVERS && translate(writer, type) != TYPE_LOST) {
            /* Prefer the spelling that this version can write. */
            uint64_t *earlier = &calls->at[kept - distinct + at];
            if (distinct <= MAX_RECEIVERS && translate(writer, fact_type(*earlier)) == TYPE_LOST) {
                *earlier = fact;
            }
        }
    }
    calls->count = kept;
}

/* Puts a settled call site at `out`, in no more facts than it came from, and returns their end. */
static uint64_t *convert_call_site(struct profile_writer *writer, const struct call_site *site,
                                   uint64_t *out)
{
    static const uint32_t markers[] = {[CALL_TYPES] = RECEIVER_NONE,
                                       [CALL_MEGAMORPHIC] = RECEIVER_MEGAMORPHIC,
                                       [CALL_MISSING_TYPES] = RECEIVER_MISSING_TYPES};

    *out = call_fact(site->method, site->pc, markers[site->state]);
    for (size_t i = 0; i < site->count; i++) {
        uint32_t type = translate(writer, site->types[i]);
        if (type == TYPE_LOST) {
            writer->summary.lost[LOSS_RECEIVERS]++;
            *out = call_fact(site->method, site->pc, RECEIVER_MISSING_TYPES);
            return out + 1;
        }
        out[i] = call_fact(site->method, site->pc, type);
    }
    return out + MAX(site->count, 1);
}

static void convert_calls(struct profile_writer *writer)
{
    struct items *items = &writer->items;
    struct facts *calls = &items->facts[FACTS_CALLS];
    size_t room = writer->plan->version->has_call_sites ? UINT16_MAX : 0;
    size_t method = 0;
    size_t sites = 0; /* of that method */
    size_t kept = 0;

    for (size_t at = 0; at < calls->count;) {
        struct call_site site;
        at = items_call_site(items, at, &site);
        while (method < items->methods.count && items->methods.at[method].index < site.method) {
            method++;
            sites = 0;
        }
        bool is_hot = method < items->methods.count &&
                      items->methods.at[method].index == site.method &&
                      items->methods.at[method].flags & METHOD_HOT;
        if (is_hot && sites < room) {
            sites++;
            kept = (size_t)(convert_call_site(writer, &site, calls->at + kept) - calls->at);
        } else {
            writer->summary.lost[LOSS_CALL_SITES]++;
        }
    }
    calls->count = kept;
}

static bool load_members(struct profile_writer *writer, struct plan_target target,
                         struct error *error)
{
    const struct profile *profile = writer->plan->profile;

    if (!profile_load(profile, target.members[0].group, &writer->items, error)) {
        return false;
    }
    if (target.count == 1) {
        return true;
    }
    size_t distinct = items_count(&writer->items);
    for (size_t i = 1; i < target.count; i++) {
        if (!profile_load(profile, target.members[i].group, &writer->scratch, error)) {
            return false;
        }
        if (!items_accumulate(&writer->items, &writer->scratch, &distinct, error)) {
            return false;
        }
    }
    return items_normalize(&writer->items, error);
}

bool writer_load(struct profile_writer *writer, size_t target, struct error *error)
{
    assert(target < writer->plan->count);
    writer->group = writer->plan->targets[target].members;
    arena_fini(&writer->names);
    if (!load_members(writer, writer->plan->targets[target], error)) {
        return false;
    }
    if (!translate_names(writer, error)) {
        return false;
    }
    convert_methods(writer);
    convert_classes(writer, FACTS_CLASSES, LOSS_CLASSES);
    convert_classes(writer, FACTS_NO_PRELOAD, LOSS_NO_PRELOAD_CLASSES);
    if (writer->translations.count == 0) {
        /* Without names no type changes, so the facts stay in order. */
        convert_calls(writer);
        return true;
    }
    drop_synonyms(writer);
    convert_calls(writer);
    return items_normalize(&writer->items, error);
}
