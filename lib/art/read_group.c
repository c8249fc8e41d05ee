/*
 * Decodes one group's records: classes, and hot methods with their call sites. Each list has a
 * careful path, which checks every read and explains a fault, and a fast "skim" for the usual case,
 * which stops at anything else and leaves it to the careful path.
 *
 * A type from outside the dex file first becomes TYPE_NAMED plus a code: an extra descriptor's
 * rank, or a foreign type's group and index. After the last record, the codes become names.
 */
#include "art/reader.h"

#include <assert.h>

#include "art/bitmap.h"

/* One group while it is loaded. */
struct group_load {
    struct profile_reader *reader;
    size_t group;
    struct group_source *source;
    struct items *items;
    struct error *error;
    size_t items_allowed;   /* what is left of the profile's limit */
    size_t spent_elsewhere; /* on names, on a set that is kept, and on repeats that were dropped */
    bool has_codes;
    struct method_bits *set; /* for the methods of a record with bitmaps */
    bool keeps_set;          /* they are all of the group's, and stay there */

    /* The record being read. */
    const struct file_region *region;
    struct cursor in;
    uint32_t own_types; /* an index from here on is an extra descriptor */
    uint32_t type_limit;
};

static size_t load_items_spent(const struct group_load *load)
{
    return load->spent_elsewhere + items_count(load->items);
}

/* ERROR_TOO_LARGE past the limit on the items of the profile, or of one group. */
static bool load_check_spent(const struct group_load *load)
{
    size_t spent = load_items_spent(load);
    bool of_profile = spent > load->items_allowed;

    if (of_profile || spent > GROUP_ITEM_LIMIT) {
        return error_set(load->error, ERROR_TOO_LARGE,
                         "the %s is past the limit of %zu methods, classes and receivers",
                         of_profile ? "profile" : "group",
                         of_profile ? load->reader->limits.items : (size_t)GROUP_ITEM_LIMIT);
    }
    return true;
}

#define fault(load, at, ...) reader_fault((load)->error, (load)->region, (at), __VA_ARGS__)

/* Lists grow only here, so a file past the limit on items stops before it has cost much more. */
static bool make_room(const struct group_load *load, struct facts *facts, size_t more)
{
    if (facts->count + more <= facts->capacity) {
        return true;
    }
    if (!load_check_spent(load)) {
        return false;
    }
    if (!vec_reserve(facts, facts->count + more)) {
        return error_no_memory(load->error);
    }
    return true;
}

static bool cut_short(const struct group_load *load)
{
    return fault(load, load->in.at, "the hot methods do not end at their stated size");
}

/* Explains why the index just read was refused. */
static bool bad_index(const struct group_load *load, const char *what, uint32_t index,
                      uint32_t limit)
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

static inline uint32_t type_of_index(struct group_load *load, uint32_t index)
{
    if (index < load->own_types) {
        return index;
    }
    uint32_t rank = load->reader->rank_of[index - load->own_types];
    bit_set(load->reader->used_ranks, rank);
    load->has_codes = true;
    return TYPE_NAMED + rank;
}

/* A list of indexes, each given from 009 on as its difference from the one before. */
struct index_series {
    uint32_t index;
    bool started;
};

static bool read_index(struct group_load *load, struct index_series *series, const char *what,
                       uint32_t limit)
{
    const struct profile_version *version = load->reader->version;
    uint32_t step = cursor_u16(&load->in);
    bool repeated = step == 0 && series->started && version->has_sections;

    *series = (struct index_series){version->is_packed ? series->index + step : step, true};
    if (series->index >= limit || repeated) {
        return bad_index(load, what, series->index, limit);
    }
    return true;
}

/* Appends `base` with the next type. The caller has made room. */
static bool read_type(struct group_load *load, struct index_series *series, uint64_t base,
                      struct facts *facts)
{
    if (!read_index(load, series, "type", load->type_limit)) {
        return false;
    }
    facts->at[facts->count++] = base | type_of_index(load, series->index);
    return true;
}

/* Ranks are not in the file's order. Sorting the last few here saves sorting the whole list. */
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
static uint32_t skim_classes(struct group_load *load, struct facts *classes)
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

static bool read_classes(struct group_load *load, struct facts *classes)
{
    enum {
        FEW = 64
    };
    struct index_series series = {0};

    if (!make_room(load, classes, cursor_left(&load->in) / sizeof(uint16_t))) {
        return false;
    }
    size_t careful = 0; /* since the last skim */
    while (cursor_left(&load->in) > 0) {
        if (!read_type(load, &series, 0, classes)) {
            return false;
        }
        careful++;
        if (load->reader->version->is_packed && series.index < load->own_types) {
            series.index = skim_classes(load, classes);
            careful = 0;
        }
    }
    if (careful > 0 && careful <= FEW) {
        sort_last_facts(classes->at + classes->count, careful);
    }
    return true;
}

static bool read_receivers(struct group_load *load, size_t count, uint64_t site,
                           struct facts *calls)
{
    if (count > MAX_RECEIVERS) {
        return fault(load, load->in.at - 1, "a call site has %zu receivers, but at most %d fit",
                     count, MAX_RECEIVERS);
    }
    struct index_series series = {0};
    for (size_t i = 0; i < count; i++) {
        if (!read_type(load, &series, site, calls)) {
            return false;
        }
    }
    sort_last_facts(calls->at + calls->count, count);
    return true;
}

/* The other groups are numbered from 1 without the one being loaded, so no code reaches a marker.
 */
static uint32_t first_type_of_group(const struct group_load *load, size_t group)
{
    return group == load->group ? 0 : (uint32_t)(group + (group < load->group)) << 16;
}

/* What a code stands for in a flat file. */
static struct foreign_type load_foreign_type(const struct group_load *load, uint32_t code)
{
    size_t number = (code >> 16) - (code >> 16 <= load->group);
    const struct group *group = &load->reader->groups.at[number].group;
    return (struct foreign_type){group->key, group->dex.checksum, (uint16_t)code};
}

/* The receivers at one call site of a flat file that belong to one dex file. */
static bool read_flat_receivers(struct group_load *load, uint64_t site, struct facts *calls)
{
    const struct profile_reader *reader = load->reader;
    const uint8_t *start = load->in.at;
    size_t listed = cursor_integer(&load->in, reader->version->group_bytes);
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
    if (load->in.overrun) {
        return cut_short(load);
    }
    return true;
}

static bool read_call_site(struct group_load *load, uint32_t method)
{
    struct facts *calls = &load->items->facts[FACTS_CALLS];
    uint64_t site = call_fact(method, cursor_u16(&load->in), 0);
    size_t code = cursor_u8(&load->in);
    size_t first = calls->count;
    uint32_t marker = RECEIVER_NONE;

    if (load->in.overrun) {
        return cut_short(load);
    }
    if (!make_room(load, calls, MAX_RECEIVERS)) {
        return false;
    }
    if (code == CODE_MISSING_TYPES || code == CODE_MEGAMORPHIC) {
        marker = code == CODE_MEGAMORPHIC ? RECEIVER_MEGAMORPHIC : RECEIVER_MISSING_TYPES;
    } else if (load->reader->version->has_sections) {
        if (!read_receivers(load, code, site, calls)) {
            return false;
        }
    } else {
        /* In a flat file the code counts dex files, each with its own receivers. */
        for (size_t i = 0; i < code; i++) {
            if (!read_flat_receivers(load, site, calls)) {
                return false;
            }
        }
        sort_last_facts(calls->at + calls->count, MIN(calls->count - first, MAX_RECEIVERS));
    }
    if (calls->count == first) {
        calls->at[calls->count++] = site | marker;
    }
    return true;
}

static bool add_hot_method(struct group_load *load, uint32_t index)
{
    struct items *items = load->items;

    if (items->methods.count == items->methods.capacity && !load_check_spent(load)) {
        return false;
    }
    if (!vec_push(&items->methods, (struct method){index, METHOD_HOT})) {
        return error_no_memory(load->error);
    }
    return true;
}

/* The place in the record and in the call facts, kept apart so that it stays in registers. */
struct skim_position {
    const uint8_t *at;
    uint64_t *out;
};

/* Returns false for a call site that needs the careful path. */
static inline bool skim_call_site(struct group_load *load, uint32_t own_types, uint64_t caller,
                                  struct skim_position *skim)
{
    uint64_t site = caller | call_fact(0, u16_at(skim->at), 0);
    uint32_t code = skim->at[2];
    uint32_t index = u16_at(skim->at + 3);

    skim->at += 3;
    if (__builtin_expect(code == 1 && index < own_types, 1)) {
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
 * single read or write needs a check. It leaves whatever is unusual or wrong to its caller, in
 * which its loop would run short of registers.
 */
static __attribute__((noinline)) void skim_hot_methods(struct group_load *load,
                                                       struct index_series *series, uint32_t limit)
{
    enum {
        METHOD_BYTES = 4,
        MOST_SITE_BYTES = 3 + 2 * MAX_RECEIVERS,
        LEAST_RECEIVER_BYTES = 2,
    };
    struct items *items = load->items;
    struct facts *calls = &items->facts[FACTS_CALLS];
    struct method *method = items->methods.at + items->methods.count;
    struct skim_position done = {load->in.at, calls->at + calls->count};
    uint32_t own_types = load->own_types;
    uint32_t index = series->index;
    /* However these bytes are divided, what they hold fits the lists. */
    size_t safe = MIN((items->methods.capacity - items->methods.count) * METHOD_BYTES,
                      (calls->capacity - calls->count) * LEAST_RECEIVER_BYTES);
    const uint8_t *end = done.at + MIN(safe, cursor_left(&load->in));
    bool has_sections = load->reader->version->has_sections;

    while (end - done.at >= METHOD_BYTES) {
        uint32_t next = index + u16_at(done.at);
        ptrdiff_t sites = u16_at(done.at + 2);
        struct skim_position skim = {done.at + METHOD_BYTES, done.out};
        if (next == index || next >= limit) {
            break;
        }
        if (sites > 0) {
            if (!has_sections || sites * MOST_SITE_BYTES > end - skim.at) {
                break;
            }
            while (sites > 0 && skim_call_site(load, own_types, call_fact(next, 0, 0), &skim)) {
                sites--;
            }
            if (sites > 0) {
                break;
            }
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

static bool read_hot_methods(struct group_load *load)
{
    enum {
        SKIMMED_CALLS = 256
    };
    const struct profile_version *version = load->reader->version;
    int64_t method_ids = version->is_packed ? load->source->group.dex.method_ids : HOT_METHOD_LIMIT;
    uint32_t limit = (uint32_t)MIN(method_ids, HOT_METHOD_LIMIT);
    struct index_series series = {0};

    /* A skim goes only as far as there is room for calls, even if it meets none. */
    if (!make_room(load, &load->items->facts[FACTS_CALLS], SKIMMED_CALLS)) {
        return false;
    }
    while (cursor_left(&load->in) > 0) {
        if (!read_index(load, &series, "method", limit)) {
            return false;
        }
        if (!add_hot_method(load, series.index)) {
            return false;
        }
        for (size_t left = version->has_call_sites ? cursor_u16(&load->in) : 0; left > 0; left--) {
            if (!read_call_site(load, series.index)) {
                return false;
            }
        }
        if (version->is_packed) {
            skim_hot_methods(load, &series, limit);
        }
    }
    if (load->in.overrun) {
        return cut_short(load);
    }
    return true;
}

static bool read_methods(struct group_load *load, uint32_t flags, const uint8_t *bitmaps)
{
    struct bitmaps shape = {flags, (uint32_t)load->source->group.dex.method_ids};
    struct items *items = load->items;
    size_t first = items->methods.count;

    if (!read_hot_methods(load)) {
        return false;
    }
    if (!load_check_spent(load)) {
        return false;
    }
    if (bitmaps_size(shape) == 0) {
        return true;
    }
    size_t hot_count = items->methods.count - first;
    const struct method *hot = hot_count > 0 ? &items->methods.at[first] : NULL;
    if (!bitmaps_read(shape, bitmaps, hot, hot_count, load->set, load->error)) {
        return error_at(load->error, load->region, bitmaps);
    }
    items->methods.count = first;
    if (load->keeps_set) {
        load->spent_elsewhere += load->set->indexes.size;
        return true;
    }
    if (!method_bits_to_items(load->set, items)) {
        return error_no_memory(load->error);
    }
    return true;
}

static bool read_record(struct group_load *load, const struct group_record *record)
{
    int64_t type_ids = load->source->group.dex.type_ids;
    struct cursor whole;

    if (!reader_view(load->reader, record->region, record->whole, &whole, load->error)) {
        return false;
    }
    load->region = record->region;
    load->in = cursor_over((struct span){whole.at + record->list.offset, record->list.size});
    load->own_types = type_ids == COUNT_UNKNOWN ? TYPE_INDEX_LIMIT : (uint32_t)type_ids;
    load->type_limit =
        (uint32_t)MIN(load->own_types + record->region->descriptors, TYPE_INDEX_LIMIT);
    if (record->type == SECTION_METHODS) {
        return read_methods(load, record->flags, whole.at + record->bitmaps);
    }
    enum fact_list list = record->type == SECTION_CLASSES ? FACTS_CLASSES : FACTS_NO_PRELOAD;
    return read_classes(load, &load->items->facts[list]);
}

static bool add_name(struct group_load *load, const char *name, uint32_t *type)
{
    load->spent_elsewhere += strlen(name);
    if (!load_check_spent(load)) {
        return false;
    }
    return items_add_name(load->items, name, type, load->error);
}

/* Names are added in the order of their ranks, so sorted facts stay sorted. */
static bool name_descriptors(struct group_load *load)
{
    const struct profile_reader *reader = load->reader;

    for (size_t word = 0; word * 64 < reader->descriptors.count; word++) {
        for (uint64_t used = reader->used_ranks[word]; used; used &= used - 1) {
            size_t rank = word * 64 + (size_t)__builtin_ctzll(used);
            if (!add_name(load, reader->descriptors.at[rank], &reader->type_of_rank[rank])) {
                return false;
            }
        }
    }
    items_renumber_names(load->items, reader->type_of_rank);
    return true;
}

/* Every load of a group names the same types in the same order, so later ones reuse the text. */
static bool add_foreign_name(struct group_load *load, uint32_t code, uint32_t *type)
{
    struct strings *kept = &load->source->foreign_names;
    size_t number = load->items->names.count;

    if (number == kept->count) {
        const char *name =
            foreign_type_name(&load->reader->foreign_names, load_foreign_type(load, code));
        if (!name || !vec_push(kept, name)) {
            return error_no_memory(load->error);
        }
    }
    assert(number < kept->count);
    return add_name(load, kept->at[number], type);
}

/* `uses` is scratch. It gets each foreign receiver's code above its place among the calls. */
static bool name_foreign_uses(struct group_load *load, struct facts *uses)
{
    struct facts *calls = &load->items->facts[FACTS_CALLS];
    uint32_t type = 0;

    for (size_t i = 0; i < calls->count; i++) {
        uint32_t code = fact_type(calls->at[i]);
        if (type_is_named(code) && !vec_push(uses, (uint64_t)code << 32 | i)) {
            return error_no_memory(load->error);
        }
    }
    if (!facts_normalize(uses, load->error)) {
        return false;
    }
    for (size_t i = 0; i < uses->count; i++) {
        uint32_t code = (uint32_t)(uses->at[i] >> 32);
        bool is_new = i == 0 || code != uses->at[i - 1] >> 32;
        if (is_new && !add_foreign_name(load, code, &type)) {
            return false;
        }
        uint64_t *call = &calls->at[(uint32_t)uses->at[i]];
        *call = fact_with_type(*call, type);
    }
    return items_normalize(load->items, load->error);
}

static bool name_foreign_types(struct group_load *load)
{
    struct facts uses = {0};
    bool ok = name_foreign_uses(load, &uses);

    vec_free(&uses);
    return ok;
}

/* Repeats still count against the limit, since they have cost the time to read them. */
static bool drop_repeats(struct group_load *load, bool methods_are_sorted)
{
    struct items *items = load->items;
    size_t before = items_count(items);

    if (!methods_are_sorted && !items_normalize_methods(items, load->error)) {
        return false;
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        if (!facts_normalize(&items->facts[list], load->error)) {
            return false;
        }
    }
    load->spent_elsewhere += before - items_count(items);
    return true;
}

static bool read_records(struct group_load *load)
{
    const struct profile_reader *reader = load->reader;
    size_t next = load->source->first_record;

    for (size_t left = load->source->records; left > 0; left--) {
        const struct group_record *record = &reader->records.at[next];
        if (!read_record(load, record)) {
            return false;
        }
        if (!load_check_spent(load)) {
            return false;
        }
        next = record->next;
    }
    /* One record with deltas gives its methods in order. */
    if (!drop_repeats(load, load->source->method_records <= 1 && reader->version->is_packed)) {
        return false;
    }
    if (!load->has_codes) {
        return true;
    }
    return reader->version->has_sections ? name_descriptors(load) : name_foreign_types(load);
}

bool read_group(void *source, size_t group, struct items *items, struct method_bits *set,
                struct error *error)
{
    struct profile_reader *reader = source;
    struct group_load load = {.reader = reader,
                              .group = group,
                              .source = &reader->groups.at[group],
                              .items = items,
                              .error = error};

    load.keeps_set = set && load.source->method_records == 1;
    load.set = load.keeps_set ? set : &reader->methods;
    /* A group counts against the profile's limit once, however often it is loaded. */
    load.items_allowed = load.source->counted ? SIZE_MAX : reader->items_left;
    vec_zero(reader->used_ranks, (reader->descriptors.count + 63) / 64, sizeof(uint64_t));
    /* The names of all groups together can be larger than the file's content. */
    if (reader->limits.held_bytes) {
        arena_fini(&reader->foreign_names);
    }
    bool ok = read_records(&load);
    if (reader->limits.held_bytes) {
        vec_free(&load.source->foreign_names);
    }
    if (!ok) {
        return error_in_group(error, load.source->group.key);
    }
    if (!load.source->counted) {
        reader->items_left -= load_items_spent(&load);
        load.source->counted = true;
    }
    return true;
}
