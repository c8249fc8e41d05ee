#include "art/write_plan.h"

static const struct member *member_at(const void *element)
{
    return *(const struct member *const *)element;
}

static int compare_spellings(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    int order = strcmp(a->spelled, b->spelled);
    return order ? order : COMPARE(a->group, b->group);
}

static int compare_targets(const void *left, const void *right)
{
    const struct target *a = left;
    const struct target *b = right;
    return COMPARE(a->members->group, b->members->group);
}

/* Unknown counts sort after the known ones that may supply them. */
static int compare_ids(const void *left, const void *right)
{
    struct dex_id a = member_at(left)->dex;
    struct dex_id b = member_at(right)->dex;
    int order = COMPARE(a.checksum, b.checksum);
    order = order ? order : COMPARE(b.method_ids, a.method_ids);
    return order ? order : COMPARE(b.type_ids, a.type_ids);
}

static int compare_keys(const void *left, const void *right)
{
    int order = strcmp(member_at(left)->key, member_at(right)->key);
    return order ? order : COMPARE(member_at(left)->dex.checksum, member_at(right)->dex.checksum);
}

static const char *annotation_of(const struct member *member)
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

/* 001 and 005 have no annotations, and a colon where later versions have "!". */
static const char *spell_key(struct plan *plan, const char *key)
{
    if (plan->layout->is_packed) {
        return key;
    }
    char *spelled = arena_copy(&plan->arena, key, key_base_size(key));
    for (char *mark = spelled; mark && (mark = strchr(mark, '!'));) {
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

static bool add_member(struct plan *plan, size_t number, struct error *error)
{
    const struct group *group = &plan->profile->groups.at[number];
    const struct named_dex *named = dex_set_find(plan->code, group->dex);
    struct member *member = &plan->members[number];

    *member = (struct member){number, group->key, spell_key(plan, group->key), .dex = group->dex};
    if (!member->spelled) {
        return error_no_memory(error);
    }
    if (named) {
        member->code = &named->dex;
        complete_id(&member->dex, named->dex.id);
    }
    size_t size = strlen(member->spelled);
    if (size == 0 || size > plan->layout->max_key) {
        error_format(error, ERROR_INVALID, "the key has %zu bytes, but version %03d holds 1 to %zu",
                     size, plan->layout->number, plan->layout->max_key);
        return error_in_group(error, group->key);
    }
    return true;
}

static struct member **sorted_view(struct plan *plan, int (*compare)(const void *, const void *))
{
    size_t count = plan->profile->groups.count;
    struct member **view = arena_array(&plan->arena, count, sizeof *view);

    if (view) {
        for (size_t i = 0; i < count; i++) {
            view[i] = &plan->members[i];
        }
        qsort(view, count, sizeof *view, compare);
    }
    return view;
}

/* Lets groups of one dex file lend each other the counts that the version needs. */
static bool share_id_counts(struct plan *plan, struct error *error)
{
    struct member **by_id = sorted_view(plan, compare_ids);

    if (!by_id) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < plan->profile->groups.count; i++) {
        struct dex_id *id = &by_id[i]->dex;
        if (i > 0 && dex_ids_agree(*id, by_id[i - 1]->dex)) {
            complete_id(id, by_id[i - 1]->dex);
        }
        bool lacks_methods = plan->layout->is_packed && id->method_ids == COUNT_UNKNOWN;
        if (lacks_methods || (plan->layout->has_sections && id->type_ids == COUNT_UNKNOWN)) {
            error_format(error, ERROR_INVALID,
                         "version %03d needs the count of %s ids, which older profiles lack; "
                         "register the dex file with checksum %08x (fleetprof build add), or give "
                         "it with --apk",
                         plan->layout->number, lacks_methods ? "method" : "type", id->checksum);
            return error_in_group(error, by_id[i]->key);
        }
    }
    return true;
}

static bool choose_targets(struct plan *plan, bool unite, struct error *error)
{
    struct target *last = NULL;

    for (size_t i = 0; i < plan->profile->groups.count; i++) {
        const struct member *member = &plan->members[i];
        if (!unite || !last || strcmp(last->members->spelled, member->spelled) != 0) {
            last = &plan->targets[plan->count++];
            last->members = member;
        } else if (!dex_ids_agree(last->members->dex, member->dex)) {
            error_format(error, ERROR_INVALID,
                         "in version %03d it would share its key with a group of another dex file",
                         plan->layout->number);
            return error_in_group(error, member->key);
        }
        last->count++;
    }
    qsort(plan->targets, plan->count, sizeof *plan->targets, compare_targets);
    for (size_t i = 0; i < plan->count; i++) {
        struct member *members = plan->members + (plan->targets[i].members - plan->members);
        for (size_t m = 0; m < plan->targets[i].count; m++) {
            members[m].target = i;
        }
    }
    return true;
}

bool plan_init(struct plan *plan, const struct profile *profile, int version,
               const struct dex_set *code, bool unite, struct error *error)
{
    size_t count = profile->groups.count;

    *plan =
        (struct plan){.profile = profile, .layout = profile_version_find(version), .code = code};
    if (!plan->layout) {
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
    return share_id_counts(plan, error) && choose_targets(plan, unite, error);
}

void plan_fini(struct plan *plan)
{
    arena_fini(&plan->arena);
}

static const struct member *find(const struct plan *plan, struct member *const *view,
                                 const struct member *wanted,
                                 int (*compare)(const void *, const void *))
{
    const void *found = bsearch(&wanted, view, plan->profile->groups.count, sizeof *view, compare);
    return found ? member_at(found) : NULL;
}

const struct member *plan_find_owner(const struct plan *plan, struct foreign_type type)
{
    struct member wanted = {.key = type.key, .dex.checksum = type.checksum};
    return find(plan, plan->by_key, &wanted, compare_keys);
}

bool plan_find_class(const struct plan *plan, const struct member *user, const char *descriptor,
                     struct foreign_type *type)
{
    bool mentioned = false;

    for (size_t i = 0; i < plan->code->count; i++) {
        struct member wanted = {.key = user->key, .code = &plan->code->at[i].dex};
        const struct member *owner = find(plan, plan->by_code, &wanted, compare_code);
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
