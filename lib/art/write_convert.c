#include "art/write_convert.h"

#include <assert.h>

#include "dex/descriptor.h"

#define TYPE_LOST RECEIVER_MISSING_TYPES

/* What becomes of one of a group's names. */
struct translation {
    uint32_t number;
    uint32_t identity; /* a type that all known spellings of the class share */
    uint32_t type;     /* to write, or TYPE_LOST */

    const char *descriptor; /* NULL if unknown */
    bool is_foreign;
    struct foreign_type foreign;
};

void writer_fini(struct writer *writer)
{
    items_fini(&writer->items);
    items_fini(&writer->scratch);
    arena_fini(&writer->names);
    vec_free(&writer->translations);
}

bool writer_check_size(const struct writer *writer, uint64_t plain_bytes, struct error *error)
{
    return plain_bytes <= writer->max_plain_bytes ||
           error_set(
               error, ERROR_TOO_LARGE,
               "as version %03d the profile is past the limit of %zu bytes before compression",
               writer->plan->layout->number, writer->max_plain_bytes);
}

static uint32_t limit_of(int64_t id_count, uint32_t most)
{
    return id_count == COUNT_UNKNOWN ? most : (uint32_t)MIN(id_count, most);
}

static void convert_methods(struct writer *writer)
{
    const struct profile_version *layout = writer->plan->layout;
    uint32_t limit = limit_of(writer->group->dex.method_ids, METHOD_LIMIT);
    /* 001 counts its methods in 16 bits. */
    size_t room = layout->has_call_sites ? SIZE_MAX : UINT16_MAX;
    struct method *methods = writer->items.methods.at;
    size_t count = writer->items.methods.count;
    size_t kept = 0;
    size_t changed = 0;
    size_t hot = 0;
    uint32_t used = 0;

    for (size_t i = 0; i < count && methods[i].index < limit && kept < room; i++) {
        uint32_t flags = methods[i].flags & layout->flags;
        flags &= methods[i].index < HOT_METHOD_LIMIT ? flags : ~(uint32_t)METHOD_HOT;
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
static struct translation identify(const struct writer *writer, uint32_t number)
{
    const char *text = writer->items.names.at[number];
    const struct member *group = writer->group;
    struct translation name = {number, TYPE_NAMED + number, TYPE_LOST, .descriptor = text};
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

static bool spell_for_sections(struct writer *writer, struct translation *name, struct error *error)
{
    if (!name->descriptor || strnlen(name->descriptor, UINT16_MAX + 1) > UINT16_MAX) {
        return true;
    }
    if (!name->is_foreign) {
        name->type = TYPE_NAMED + name->number;
        return true;
    }
    return name->type != TYPE_LOST ||
           !descriptor_is_valid(name->descriptor, strlen(name->descriptor)) ||
           items_add_name(&writer->items, name->descriptor, &name->type, error);
}

static bool spell_for_flat(struct writer *writer, struct translation *name, struct error *error)
{
    const struct plan *plan = writer->plan;
    struct foreign_type type = name->foreign;

    if (!name->is_foreign && (name->type != TYPE_LOST ||
                              !plan_find_class(plan, writer->group, name->descriptor, &type))) {
        return true;
    }
    const struct member *owner = plan_find_owner(plan, type);
    if (!owner || type.index >= TYPE_INDEX_LIMIT) {
        name->type = TYPE_LOST;
    } else if (owner->target == writer->group->target) {
        name->type = type.index;
    } else if (name->is_foreign) {
        name->type = TYPE_NAMED + name->number;
    } else {
        const char *text = foreign_type_name(&writer->names, type);
        return text ? items_add_name(&writer->items, text, &name->type, error)
                    : error_no_memory(error);
    }
    return true;
}

static int compare_classes(const struct translation *a, const struct translation *b)
{
    if (a->descriptor && b->descriptor) {
        return strcmp(a->descriptor, b->descriptor);
    }
    int order = COMPARE(!a->descriptor, !b->descriptor);
    order = order ? order : COMPARE(a->foreign.checksum, b->foreign.checksum);
    return order ? order : COMPARE(a->foreign.index, b->foreign.index);
}

static int compare_by_class(const void *left, const void *right)
{
    return compare_classes(left, right);
}

static int compare_by_number(const void *left, const void *right)
{
    const struct translation *a = left;
    const struct translation *b = right;
    return COMPARE(a->number, b->number);
}

/* Gives the names of one class one identity. */
static void unite_identities(struct writer *writer)
{
    struct translation *names = writer->translations.at;

    vec_sort(&writer->translations, compare_by_class);
    for (size_t i = 1; i < writer->translations.count; i++) {
        if (compare_classes(&names[i - 1], &names[i]) == 0) {
            names[i].identity = names[i - 1].identity;
        }
    }
    vec_sort(&writer->translations, compare_by_number);
}

static bool translate_names(struct writer *writer, struct error *error)
{
    size_t count = writer->items.names.count;
    bool any_foreign = false;

    writer->translations.count = 0;
    for (uint32_t number = 0; number < count; number++) {
        struct translation name = identify(writer, number);
        if (!(writer->plan->layout->has_sections ? spell_for_sections(writer, &name, error)
                                                 : spell_for_flat(writer, &name, error))) {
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

static uint32_t translate(const struct writer *writer, uint32_t type)
{
    if (type_is_named(type)) {
        assert(type - TYPE_NAMED < writer->translations.count);
        return writer->translations.at[type - TYPE_NAMED].type;
    }
    return type < limit_of(writer->group->dex.type_ids, TYPE_INDEX_LIMIT) ? type : TYPE_LOST;
}

static void convert_classes(struct writer *writer, enum fact_list list, enum loss loss)
{
    struct facts *classes = &writer->items.facts[list];
    bool sections = writer->plan->layout->has_sections;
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

/* Leaves one spelling of each class at a call site, as far as that can change how it settles. */
static void drop_synonyms(struct writer *writer)
{
    struct facts *calls = &writer->items.facts[FACTS_CALLS];
    uint32_t seen[MAX_RECEIVERS + 1];
    size_t distinct = 0;
    size_t kept = 0;

    for (size_t i = 0; i < calls->count; i++) {
        uint64_t fact = calls->at[i];
        uint32_t type = fact_type(fact);
        uint32_t identity =
            type_is_named(type) ? writer->translations.at[type - TYPE_NAMED].identity : type;
        distinct = kept > 0 && fact_site(calls->at[kept - 1]) == fact_site(fact) ? distinct : 0;
        size_t at = 0;
        while (at < distinct && seen[at] != identity) {
            at++;
        }
        if (at == distinct) {
            calls->at[kept++] = fact;
            seen[MIN(distinct, MAX_RECEIVERS)] = identity;
            distinct += distinct <= MAX_RECEIVERS;
        } else if (at < MAX_RECEIVERS && translate(writer, type) != TYPE_LOST) {
            /* Of two spellings, one that can be written is the better. */
            uint64_t *earlier = &calls->at[kept - distinct + at];
            if (distinct <= MAX_RECEIVERS && translate(writer, fact_type(*earlier)) == TYPE_LOST) {
                *earlier = fact;
            }
        }
    }
    calls->count = kept;
}

/* Puts a settled call site at `out`, in no more facts than it came from, and returns their end. */
static uint64_t *convert_call_site(struct writer *writer, const struct call_site *site,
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

static void convert_calls(struct writer *writer)
{
    struct items *items = &writer->items;
    struct facts *calls = &items->facts[FACTS_CALLS];
    size_t room = writer->plan->layout->has_call_sites ? UINT16_MAX : 0;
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
        if (method < items->methods.count && items->methods.at[method].index == site.method &&
            items->methods.at[method].flags & METHOD_HOT && sites++ < room) {
            kept = (size_t)(convert_call_site(writer, &site, calls->at + kept) - calls->at);
        } else {
            writer->summary.lost[LOSS_CALL_SITES]++;
        }
    }
    calls->count = kept;
}

static bool load_members(struct writer *writer, struct target target, struct error *error)
{
    const struct profile *profile = writer->plan->profile;
    struct items *items = &writer->items;
    bool ok = profile_load(profile, target.members[0].group, items, error);
    size_t united = items->methods.count;

    for (size_t i = 1; ok && i < target.count; i++) {
        ok = profile_load(profile, target.members[i].group, &writer->scratch, error) &&
             items_append(items, &writer->scratch, error);
        /* Whenever they have doubled, so that neither repeats nor sorting cost too much. */
        if (ok && items->methods.count > 2 * united) {
            ok = items_normalize_methods(items, error);
            united = items->methods.count;
        }
    }
    return ok && (target.count == 1 || items_normalize(items, error));
}

bool writer_load(struct writer *writer, size_t target, struct error *error)
{
    writer->group = writer->plan->targets[target].members;
    arena_fini(&writer->names);
    if (!load_members(writer, writer->plan->targets[target], error) ||
        !translate_names(writer, error)) {
        return false;
    }
    convert_methods(writer);
    convert_classes(writer, FACTS_CLASSES, LOSS_CLASSES);
    convert_classes(writer, FACTS_NO_PRELOAD, LOSS_NO_PRELOAD_CLASSES);
    if (writer->translations.count > 0) {
        drop_synonyms(writer);
    }
    convert_calls(writer);
    return writer->translations.count == 0 || items_normalize(&writer->items, error);
}
