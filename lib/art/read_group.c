#include "art/reader.h"

#include "art/bitmap.h"

/*
 * Decodes the lists in a group's records: classes, and hot methods with their call sites.
 *
 * A type from outside the dex file comes out as TYPE_NAMED plus a code: an extra descriptor's rank,
 * or a foreign type's group and index. read_group.c turns the codes into names.
 */

/* One group while it is loaded. */
struct load {
    struct reader *reader;
    size_t group;
    struct group_source *source;
    struct items *items;
    struct error *error;
    size_t items_allowed;
    size_t spent_elsewhere; /* on names, and on repeated methods that are united already */
    bool has_codes;

    /* The record being read. */
    const struct region *region;
    struct cursor in;
    uint32_t own_types; /* an index from here on is an extra descriptor */
    uint32_t type_limit;
};

static inline size_t load_items_spent(const struct load *load)
{
    const struct items *items = load->items;
    return load->spent_elsewhere + items->methods.count + items->facts[FACTS_CLASSES].count +
           items->facts[FACTS_NO_PRELOAD].count + items->facts[FACTS_CALLS].count;
}

/* ERROR_TOO_LARGE past the limit on the items of the profile, or of one group. */
static inline bool load_check_spent(const struct load *load)
{
    size_t spent = load_items_spent(load);
    bool all = spent > load->items_allowed;
    return (!all && spent <= GROUP_ITEM_LIMIT) ||
           error_set(load->error, ERROR_TOO_LARGE,
                     "the %s is past the limit of %zu methods, classes and receivers",
                     all ? "profile" : "group",
                     all ? load->reader->limits.items : (size_t)GROUP_ITEM_LIMIT);
}

#define fault(load, at, ...) reader_fault((load)->error, (load)->region, (at), __VA_ARGS__)

/* Lists grow only here, so a file past the limit on items stops before it has cost much more. */
static bool make_room(const struct load *load, struct facts *facts, size_t more)
{
    return facts->count + more <= facts->capacity ||
           (load_check_spent(load) &&
            (vec_reserve(facts, facts->count + more) || error_no_memory(load->error)));
}

static bool cut_short(const struct load *load)
{
    return fault(load, load->in.at, "the hot methods do not end at their stated size");
}

/* Explains why the index just read was refused. */
static bool bad_index(const struct load *load, const char *what, uint32_t index, uint32_t limit)
{
    if (load->in.overrun) {
        return cut_short(load);
    }
    const uint8_t *at = load->in.at - sizeof(uint16_t);
    if (index < limit) {
        return fault(load, at, "%s index %u is listed twice", what, index);
    }
    return fault(load, at, "%s index %u is out of range: it must be below %u", what, index, limit);
}

static uint32_t type_of_index(struct load *load, uint32_t index)
{
    if (index < load->own_types) {
        return index;
    }
    uint32_t rank = load->reader->rank_of[index - load->own_types];
    load->reader->used_ranks[rank / 64] |= UINT64_C(1) << rank % 64;
    load->has_codes = true;
    return TYPE_NAMED + rank;
}

/* A list of indexes, each given from 009 on as its difference from the one before. */
struct series {
    uint32_t index;
    bool started;
};

static bool read_index(struct load *load, struct series *series, const char *what, uint32_t limit)
{
    const struct profile_version *layout = load->reader->layout;
    uint32_t step = cursor_u16(&load->in);
    bool repeated = step == 0 && series->started && layout->has_sections;

    *series = (struct series){layout->is_packed ? series->index + step : step, true};
    return (series->index < limit && !repeated) || bad_index(load, what, series->index, limit);
}

/* Adds a type, joined to `base`, where there is room for it. */
static bool read_type(struct load *load, struct series *series, uint64_t base, struct facts *facts)
{
    if (!read_index(load, series, "type", load->type_limit)) {
        return false;
    }
    facts->at[facts->count++] = base | type_of_index(load, series->index);
    return true;
}

/* Ranks are not in the file's order. Mending that here spares a sort of the whole list. */
static void sort_last_facts(uint64_t *end, size_t count)
{
    uint64_t *last = end - count;
    for (size_t i = 1; i < count; i++) {
        for (size_t at = i; at > 0 && last[at - 1] > last[at]; at--) {
            uint64_t larger = last[at - 1];
            last[at - 1] = last[at];
            last[at] = larger;
        }
    }
}

static uint32_t u16_at(const uint8_t *at)
{
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* Takes the classes that rise within the dex file's own types. Returns the last one's index. */
static uint32_t skim_classes(struct load *load, struct facts *classes)
{
    const uint8_t *at = load->in.at;
    const uint8_t *end = load->in.end;
    uint64_t *out = classes->at + classes->count;
    uint32_t own_types = load->own_types;
    uint32_t index = (uint32_t)out[-1];

    for (; at < end && u16_at(at) > 0 && index + u16_at(at) < own_types; at += sizeof(uint16_t)) {
        index += u16_at(at);
        *out++ = index;
    }
    load->in.at = at;
    classes->count = (size_t)(out - classes->at);
    return index;
}

/* Each appends the whole of `load->in`. */
static bool read_classes(struct load *load, struct facts *classes)
{
    enum {
        FEW = 64
    };
    struct series series = {0};

    if (!make_room(load, classes, cursor_left(&load->in) / sizeof(uint16_t))) {
        return false;
    }
    size_t careful = 0; /* since the last skim */
    while (cursor_left(&load->in) > 0) {
        if (!read_type(load, &series, 0, classes)) {
            return false;
        }
        careful++;
        if (load->reader->layout->is_packed && series.index < load->own_types) {
            series.index = skim_classes(load, classes);
            careful = 0;
        }
    }
    if (careful > 0 && careful <= FEW) {
        sort_last_facts(classes->at + classes->count, careful);
    }
    return true;
}

static bool read_receivers(struct load *load, size_t count, uint64_t site, struct facts *calls)
{
    if (count > MAX_RECEIVERS) {
        return fault(load, load->in.at - 1, "a call site has %zu receivers, but at most %d fit",
                     count, MAX_RECEIVERS);
    }
    struct series series = {0};
    for (size_t i = 0; i < count; i++) {
        if (!read_type(load, &series, site, calls)) {
            return false;
        }
    }
    sort_last_facts(calls->at + calls->count, count);
    return true;
}

/* A foreign type's code leaves out the group being loaded, which keeps it below the markers. */
static uint32_t first_type_of_group(const struct load *load, size_t group)
{
    return group == load->group ? 0 : (uint32_t)(group + (group < load->group)) << 16;
}

/* What a code stands for, in versions up to 012. */
static struct foreign_type load_foreign_type(const struct load *load, uint32_t code)
{
    size_t number = (code >> 16) - (code >> 16 <= load->group);
    const struct group *group = &load->reader->groups.at[number].group;
    return (struct foreign_type){group->key, group->dex.checksum, (uint16_t)code};
}

/* The receivers at one call site of a flat file that belong to one dex file. */
static bool read_flat_receivers(struct load *load, uint64_t site, struct facts *calls)
{
    const struct reader *reader = load->reader;
    const uint8_t *start = load->in.at;
    size_t listed = cursor_integer(&load->in, reader->layout->group_bytes);
    size_t count = cursor_u8(&load->in);

    if (listed >= reader->listed.count) {
        return fault(load, start, "group index %zu is out of range: there are %zu groups", listed,
                     reader->listed.count);
    }
    uint32_t first = first_type_of_group(load, reader->group_of[listed]);
    load->has_codes |= first > 0;
    if (!make_room(load, calls, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t index = cursor_u16(&load->in);
        if (index >= TYPE_INDEX_LIMIT) {
            return bad_index(load, "type", index, TYPE_INDEX_LIMIT);
        }
        calls->at[calls->count++] = site | (first + index);
    }
    return !load->in.overrun || cut_short(load);
}

static bool read_call_site(struct load *load, uint32_t method)
{
    struct facts *calls = &load->items->facts[FACTS_CALLS];
    uint64_t site = call_fact(method, cursor_u16(&load->in), 0);
    size_t code = cursor_u8(&load->in);
    size_t first = calls->count;

    if (load->in.overrun) {
        return cut_short(load);
    }
    bool ok = make_room(load, calls, MAX_RECEIVERS);
    uint32_t marker = RECEIVER_NONE;
    if (code == CODE_MISSING_TYPES || code == CODE_MEGAMORPHIC) {
        marker = code == CODE_MEGAMORPHIC ? RECEIVER_MEGAMORPHIC : RECEIVER_MISSING_TYPES;
    } else if (load->reader->layout->has_sections) {
        ok = ok && read_receivers(load, code, site, calls);
    } else {
        for (size_t i = 0; ok && i < code; i++) {
            ok = read_flat_receivers(load, site, calls);
        }
        sort_last_facts(calls->at + calls->count, MIN(calls->count - first, MAX_RECEIVERS));
    }
    if (ok && calls->count == first) {
        calls->at[calls->count++] = site | marker;
    }
    return ok;
}

static bool add_hot_method(struct load *load, uint32_t index)
{
    struct items *items = load->items;
    return (items->methods.count < items->methods.capacity || load_check_spent(load)) &&
           (vec_push(&items->methods, (struct method){index, METHOD_HOT}) ||
            error_no_memory(load->error));
}

/* The place in the record and in the call facts, kept apart so that it stays in registers. */
struct skim {
    const uint8_t *at;
    uint64_t *out;
};

static inline bool skim_call_site(struct load *load, uint32_t own_types, uint32_t method,
                                  struct skim *skim)
{
    uint64_t site = call_fact(method, u16_at(skim->at), 0);
    uint32_t code = skim->at[2];
    uint32_t index = u16_at(skim->at + 3);

    skim->at += 3;
    if (code == 1 && index < own_types) {
        skim->at += sizeof(uint16_t);
        *skim->out++ = site | index;
        return true;
    }
    if (code > MAX_RECEIVERS) {
        *skim->out++ = site | (RECEIVER_MISSING_TYPES - (code - CODE_MISSING_TYPES));
        return code == CODE_MISSING_TYPES || code == CODE_MEGAMORPHIC;
    }
    index = 0;
    for (uint32_t i = 0; i < code; i++, skim->at += sizeof(uint16_t)) {
        index += u16_at(skim->at);
        if (index >= load->type_limit || (u16_at(skim->at) == 0 && i > 0)) {
            return false;
        }
        *skim->out++ = site | type_of_index(load, index);
    }
    if (index >= own_types) {
        sort_last_facts(skim->out, code);
    }
    return code > 0;
}

/*
 * The fast path: takes methods while each is sure to fit the record and the lists, so that no
 * single read or write needs a check. It leaves whatever is unusual or wrong to its caller.
 */
static void skim_hot_methods(struct load *load, struct series *series, uint32_t limit)
{
    enum {
        METHOD_BYTES = 4,
        MOST_SITE_BYTES = 3 + 2 * MAX_RECEIVERS
    };
    struct items *items = load->items;
    struct facts *calls = &items->facts[FACTS_CALLS];
    struct method *method = items->methods.at + items->methods.count;
    const struct method *methods_end = items->methods.at + items->methods.capacity;
    const uint64_t *calls_end = calls->at + calls->capacity;
    const uint8_t *end = load->in.end;
    struct skim done = {load->in.at, calls->at + calls->count};
    uint32_t own_types = load->own_types;
    uint32_t index = series->index;

    while (end - done.at >= METHOD_BYTES && method < methods_end) {
        uint32_t next = index + u16_at(done.at);
        ptrdiff_t sites = u16_at(done.at + 2);
        struct skim skim = {done.at + METHOD_BYTES, done.out};
        if (sites > 0 && load->reader->layout->has_sections &&
            sites * MOST_SITE_BYTES <= end - skim.at &&
            sites * MAX_RECEIVERS <= calls_end - skim.out) {
            while (sites > 0 && skim_call_site(load, own_types, next, &skim)) {
                sites--;
            }
        }
        if (sites > 0 || next == index || next >= limit) {
            break;
        }
        *method++ = (struct method){next, METHOD_HOT};
        index = next;
        done = skim;
    }
    series->index = index;
    load->in.at = done.at;
    items->methods.count = (size_t)(method - items->methods.at);
    calls->count = (size_t)(done.out - calls->at);
}

static bool read_hot_methods(struct load *load)
{
    const struct profile_version *layout = load->reader->layout;
    int64_t method_ids = layout->is_packed ? load->source->group.dex.method_ids : HOT_METHOD_LIMIT;
    uint32_t limit = (uint32_t)MIN(method_ids, HOT_METHOD_LIMIT);
    struct series series = {0};

    if (!make_room(load, &load->items->facts[FACTS_CALLS], 1)) {
        return false;
    }
    while (cursor_left(&load->in) > 0) {
        if (!read_index(load, &series, "method", limit) || !add_hot_method(load, series.index)) {
            return false;
        }
        for (size_t left = layout->has_call_sites ? cursor_u16(&load->in) : 0; left > 0; left--) {
            if (!read_call_site(load, series.index)) {
                return false;
            }
        }
        if (layout->is_packed) {
            skim_hot_methods(load, &series, limit);
        }
    }
    return !load->in.overrun || cut_short(load);
}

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
