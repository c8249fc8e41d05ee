#include "art/read_lists.h"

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

bool read_classes(struct load *load, struct facts *classes)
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

struct foreign_type load_foreign_type(const struct load *load, uint32_t code)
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

bool read_hot_methods(struct load *load)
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
