#include "art/read_group.h"

#include "art/bitmap.h"
#include "art/read_lists.h"

static bool unite_methods(struct load *load)
{
    size_t before = load->items->methods.count;
    bool ok = items_normalize_methods(load->items, load->error);
    load->spent_elsewhere += before - load->items->methods.count;
    return ok;
}

static bool read_methods(struct load *load, const struct record *record)
{
    struct bitmaps shape = {record->flags, (uint32_t)load->source->group.dex.method_ids};
    size_t first = load->items->methods.count;

    if (!read_hot_methods(load) || !load_check_spent(load)) {
        return false;
    }
    return bitmaps_read(shape, record->bitmaps, load->items, first, load->error) ||
           error_at(load->error, load->region, record->bitmaps);
}

static bool read_record(struct load *load, const struct record *record)
{
    int64_t type_ids = load->source->group.dex.type_ids;

    load->region = record->region;
    load->in = cursor_over(record->list);
    load->own_types = type_ids == COUNT_UNKNOWN ? TYPE_INDEX_LIMIT : (uint32_t)type_ids;
    load->type_limit =
        (uint32_t)MIN(load->own_types + record->region->descriptors, TYPE_INDEX_LIMIT);
    if (record->type == SECTION_METHODS) {
        return read_methods(load, record);
    }
    enum fact_list list = record->type == SECTION_CLASSES ? FACTS_CLASSES : FACTS_NO_PRELOAD;
    return read_classes(load, &load->items->facts[list]);
}

static bool add_name(struct load *load, const char *name, uint32_t *type)
{
    load->spent_elsewhere += strlen(name);
    return load_check_spent(load) && items_add_name(load->items, name, type, load->error);
}

/* Names are added in the order of their ranks, so sorted facts stay sorted. */
static bool name_descriptors(struct load *load)
{
    const struct reader *reader = load->reader;

    for (size_t word = 0; word * 64 < reader->descriptors.count; word++) {
        for (uint64_t used = reader->used_ranks[word]; used; used &= used - 1) {
            size_t rank = word * 64 + (size_t)__builtin_ctzll(used);
            if (!add_name(load, reader->descriptors.at[rank], &reader->type_of_rank[rank])) {
                return false;
            }
        }
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        struct facts facts = load->items->facts[list];
        for (size_t i = 0; i < facts.count; i++) {
            uint32_t type = fact_type(facts.at[i]);
            if (type_is_named(type)) {
                facts.at[i] = fact_with_type(facts.at[i], reader->type_of_rank[type - TYPE_NAMED]);
            }
        }
    }
    return true;
}

/* `uses` has each foreign receiver's code above its place among the calls, sorted. */
static bool name_foreign_uses(struct load *load, const struct facts *uses)
{
    struct group_source *source = load->source;
    uint64_t *calls = load->items->facts[FACTS_CALLS].at;
    uint32_t type = 0;

    for (size_t i = 0; i < uses->count; i++) {
        uint32_t code = (uint32_t)(uses->at[i] >> 32);
        if (i == 0 || code != uses->at[i - 1] >> 32) {
            size_t number = load->items->names.count;
            const char *name =
                number < source->foreign_names.count
                    ? source->foreign_names.at[number]
                    : foreign_type_name(&load->reader->arena, load_foreign_type(load, code));
            if (!name || (number == source->foreign_names.count &&
                          !vec_push(&source->foreign_names, name))) {
                return error_no_memory(load->error);
            }
            if (!add_name(load, name, &type)) {
                return false;
            }
        }
        uint64_t *call = &calls[(uint32_t)uses->at[i]];
        *call = fact_with_type(*call, type);
    }
    return true;
}

static bool name_foreign_types(struct load *load)
{
    const struct facts *calls = &load->items->facts[FACTS_CALLS];
    struct facts uses = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < calls->count; i++) {
        uint32_t type = fact_type(calls->at[i]);
        ok = !type_is_named(type) || vec_push(&uses, (uint64_t)type << 32 | i) ||
             error_no_memory(load->error);
    }
    ok = ok && facts_normalize(&uses, load->error) && name_foreign_uses(load, &uses) &&
         items_normalize(load->items, load->error);
    vec_free(&uses);
    return ok;
}

static bool read_records(struct load *load)
{
    const struct reader *reader = load->reader;
    size_t next = load->source->first_record;
    size_t method_records = 0;
    bool ok = true;

    for (size_t left = load->source->records; ok && left > 0; left--) {
        const struct record *record = &reader->records.at[next];
        ok = read_record(load, record) && load_check_spent(load);
        method_records += record->type == SECTION_METHODS;
        next = record->next;
    }
    /* One record with deltas gives its methods in order. */
    return ok && ((method_records <= 1 && reader->layout->is_packed) || unite_methods(load));
}

bool read_group(struct reader *reader, size_t group, struct items *items, struct error *error)
{
    struct group_source *source = &reader->groups.at[group];
    struct load load = {.reader = reader,
                        .group = group,
                        .source = source,
                        .items = items,
                        .error = error,
                        .items_allowed = source->counted ? SIZE_MAX : reader->items_left};
    bool sections = reader->layout->has_sections;

    vec_zero(reader->used_ranks, (reader->descriptors.count + 63) / 64, sizeof(uint64_t));
    bool ok = read_records(&load);
    for (int list = 0; ok && list < FACT_LIST_COUNT; list++) {
        size_t before = items->facts[list].count;
        ok = facts_normalize(&items->facts[list], error);
        load.spent_elsewhere += before - items->facts[list].count;
    }
    if (!ok ||
        (load.has_codes && !(sections ? name_descriptors(&load) : name_foreign_types(&load)))) {
        return error_in_group(error, source->group.key);
    }
    reader->items_left -= source->counted ? 0 : load_items_spent(&load);
    source->counted = true;
    return true;
}
