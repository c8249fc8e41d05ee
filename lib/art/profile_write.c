/*
 * The entry points for writing, the list of hot methods that all versions share, and the flat
 * versions, 001 to 012. A flat file has, after the signature:
 *
 *   u8   count of groups (u16 in 001 and 012)
 *   u32  inflated size, u32 compressed size, and the rest as one zlib stream (from 009 on)
 *   each group's header and then its body; in 010 and 012 all headers and then all bodies
 *
 * A header:                                  A body:
 *   u16  size of the key                       the hot methods (see below)
 *   u16  count of methods (001 only)           u16 for each class; differences from 009 on
 *   u16  count of classes                      a bitmap for every flag (from 009 on)
 *   u32  size of the hot methods (not 001)
 *   u32  checksum
 *   u32  method ids (from 009 on)
 *   the key
 *
 * A call site's count is of groups. Each has its number (u8; u16 in 012), a u8 count, and that
 * many u16 type indexes.
 *
 * Hot methods follow each other in index order:
 *
 *   u16  the index; from 009 on, its difference from the one before
 *   u16  count of call sites (not in 001), and for each:
 *     u16  dex pc
 *     u8   6 for missing types, 7 for megamorphic, or a count that the receivers follow
 */
#include "art/profile_write.h"

#include <assert.h>

#include "archive/compress.h"
#include "art/bitmap.h"
#include "art/writer.h"

void patch_integer(struct buffer *out, size_t offset, uint64_t value, size_t size)
{
    if (!out->failed) {
        assert(offset + size <= out->size);
        memcpy(out->data + offset, &value, size);
    }
}

void write_signature(const struct profile_version *version, struct buffer *out)
{
    buffer_printf(out, PROFILE_MAGIC "%c%03d%c", '\0', version->number, '\0');
}

/* Appends the count and the call sites of `method`, from call fact `at`. Returns the next fact. */
static size_t write_call_sites(const struct items *items, uint32_t method, size_t at,
                               receivers_writer *write_receivers, void *context, struct buffer *out)
{
    const struct facts *calls = &items->facts[FACTS_CALLS];
    size_t count_offset = out->size;
    size_t count = 0;

    buffer_u16(out, 0);
    for (; at < calls->count && fact_method(calls->at[at]) == method; count++) {
        struct call_site site;
        at = items_call_site(items, at, &site);
        buffer_u16(out, (uint16_t)site.pc);
        if (site.state == CALL_TYPES) {
            write_receivers(context, &site, out);
        } else {
            buffer_u8(out, site.state == CALL_MEGAMORPHIC ? CODE_MEGAMORPHIC : CODE_MISSING_TYPES);
        }
    }
    patch_integer(out, count_offset, count, sizeof(uint16_t));
    return at;
}

void write_hot_methods(const struct profile_writer *writer, receivers_writer *write_receivers,
                       void *context, struct buffer *out)
{
    const struct profile_version *version = writer->plan->version;
    const struct items *items = &writer->items;
    uint32_t previous = 0;
    size_t call = 0;

    for (size_t i = 0; i < items->methods.count; i++) {
        struct method method = items->methods.at[i];
        if (!(method.flags & METHOD_HOT)) {
            continue;
        }
        buffer_u16(out, (uint16_t)(method.index - previous));
        previous = version->is_packed ? method.index : 0;
        if (version->has_call_sites) {
            call = write_call_sites(items, method.index, call, write_receivers, context, out);
        }
    }
}

uint64_t measure_hot_methods(const struct profile_writer *writer, size_t receiver_bytes)
{
    const struct items *items = &writer->items;
    uint64_t size = 0;

    for (size_t i = 0; i < items->methods.count; i++) {
        size += (items->methods.at[i].flags & METHOD_HOT) * 2 * sizeof(uint16_t);
    }
    for (size_t at = 0; at < items->facts[FACTS_CALLS].count;) {
        struct call_site site;
        at = items_call_site(items, at, &site);
        size += sizeof(uint16_t) + sizeof(uint8_t) + site.count * receiver_bytes;
    }
    return size;
}

/* Writes versions 001 to 012. */

struct flat_writer {
    struct profile_writer *writer;
    const struct profile_version *version;
    struct buffer plain;
    VEC(size_t) headers;  /* where each starts */
    VEC(uint32_t) places; /* of the loaded group's names: a group's number above a type index */
};

static struct bitmaps bitmaps_of(const struct profile_writer *writer)
{
    return (struct bitmaps){writer->plan->version->flags, (uint32_t)writer->group->dex.method_ids};
}

static bool write_header(struct flat_writer *flat, size_t target, struct error *error)
{
    const struct plan_member *group = flat->writer->plan->targets[target].members;
    struct buffer *out = &flat->plain;

    if (!vec_push(&flat->headers, out->size)) {
        return error_no_memory(error);
    }
    buffer_u16(out, (uint16_t)strlen(group->spelled));
    buffer_integer(out, 0, flat->version->has_call_sites ? 6 : 4); /* for finish_header() */
    buffer_u32(out, group->dex.checksum);
    if (flat->version->is_packed) {
        buffer_u32(out, (uint32_t)group->dex.method_ids);
    }
    buffer_text(out, group->spelled);
    return writer_check_size(flat->writer, out->size, error);
}

static void finish_header(struct flat_writer *flat, size_t target, uint64_t hot_bytes,
                          uint64_t classes)
{
    size_t offset = flat->headers.at[target] + sizeof(uint16_t);

    if (flat->version->has_call_sites) {
        patch_integer(&flat->plain, offset, classes | hot_bytes << 16, 6);
    } else {
        patch_integer(&flat->plain, offset, hot_bytes / sizeof(uint16_t) | classes << 16, 4);
    }
}

static bool place_names(struct flat_writer *flat, struct error *error)
{
    const struct strings *names = &flat->writer->items.names;

    flat->places.count = 0;
    for (size_t i = 0; i < names->count; i++) {
        struct foreign_type type;
        bool is_foreign = foreign_type_parse(names->at[i], &type);
        assert(is_foreign);
        const struct plan_member *owner = plan_find_owner(flat->writer->plan, type);
        assert(owner);
        if (!vec_push(&flat->places, (uint32_t)owner->target << 16 | type.index)) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* Sorts the receivers by group and index, then writes each group's together. */
static void write_receivers(void *context, const struct call_site *site, struct buffer *out)
{
    const struct flat_writer *flat = context;
    uint32_t own = (uint32_t)flat->writer->group->target << 16;
    uint32_t places[MAX_RECEIVERS];
    uint8_t groups = 0;

    for (size_t i = 0; i < site->count; i++) {
        uint32_t type = site->types[i];
        uint32_t place = type_is_named(type) ? flat->places.at[type - TYPE_NAMED] : own | type;
        size_t at = i;
        for (; at > 0 && places[at - 1] > place; at--) {
            places[at] = places[at - 1];
        }
        places[at] = place;
    }
    for (size_t i = 0; i < site->count; i++) {
        groups += i == 0 || places[i] >> 16 != places[i - 1] >> 16;
    }
    buffer_u8(out, groups);
    for (size_t first = 0, end = 0; first < site->count;) {
        while (end < site->count && places[end] >> 16 == places[first] >> 16) {
            end++;
        }
        buffer_integer(out, places[first] >> 16, flat->version->group_bytes);
        buffer_u8(out, (uint8_t)(end - first));
        for (; first < end; first++) {
            buffer_u16(out, (uint16_t)places[first]);
        }
    }
}

static bool write_body(struct flat_writer *flat, size_t target, struct error *error)
{
    struct profile_writer *writer = flat->writer;
    const struct facts *classes = &writer->items.facts[FACTS_CLASSES];
    struct buffer *out = &flat->plain;
    size_t start = out->size;

    if (!writer_load(writer, target, error)) {
        return false;
    }
    if (!place_names(flat, error)) {
        return false;
    }
    write_hot_methods(writer, write_receivers, flat, out);
    finish_header(flat, target, out->size - start, classes->count);
    for (size_t i = 0; i < classes->count; i++) {
        uint64_t previous = i > 0 && flat->version->is_packed ? classes->at[i - 1] : 0;
        buffer_u16(out, (uint16_t)(classes->at[i] - previous));
    }
    writer->summary.classes += classes->count;
    /* A group may claim billions of methods, so check before its bitmaps take memory. */
    if (!writer_check_size(writer, out->size + bitmaps_size(bitmaps_of(writer)), error)) {
        return false;
    }
    bitmaps_write(bitmaps_of(writer), &writer->items, out);
    return true;
}

static bool write_file(const struct flat_writer *flat, struct buffer *out, struct error *error)
{
    if (!buffer_check(&flat->plain, error)) {
        return false;
    }
    write_signature(flat->version, out);
    buffer_integer(out, flat->headers.count, flat->version->group_bytes);
    if (!flat->version->is_packed) {
        buffer_append(out, flat->plain.data, flat->plain.size);
        return true;
    }
    buffer_u32(out, (uint32_t)flat->plain.size);
    buffer_u32(out, 0);
    size_t start = out->size;
    if (!compress_append(buffer_span(&flat->plain), out, error)) {
        return false;
    }
    patch_integer(out, start - sizeof(uint32_t), out->size - start, sizeof(uint32_t));
    return true;
}

static bool write_groups(struct flat_writer *flat, struct error *error)
{
    size_t count = flat->writer->plan->count;
    bool headers_first = flat->version->headers_first;

    for (size_t i = 0; i < count; i++) {
        if (!write_header(flat, i, error)) {
            return false;
        }
        if (!headers_first && !write_body(flat, i, error)) {
            return false;
        }
    }
    for (size_t i = 0; headers_first && i < count; i++) {
        if (!write_body(flat, i, error)) {
            return false;
        }
    }
    return true;
}

static bool write_flat(struct profile_writer *writer, struct buffer *out, struct error *error)
{
    struct flat_writer flat = {.writer = writer, .version = writer->plan->version};

    bool ok = write_groups(&flat, error);
    if (ok) {
        ok = write_file(&flat, out, error);
    }
    writer->summary.plain_bytes = flat.plain.size;
    buffer_fini(&flat.plain);
    vec_free(&flat.headers);
    vec_free(&flat.places);
    return ok;
}

/* The most that the loaded group takes, whichever other groups are written. */
static uint64_t measure_flat(const struct profile_writer *writer)
{
    /* At worst each receiver is from another group. */
    size_t receiver_bytes = writer->plan->version->group_bytes + sizeof(uint8_t) + sizeof(uint16_t);

    return FLAT_HEADER_BYTES + strlen(writer->group->spelled) +
           measure_hot_methods(writer, receiver_bytes) +
           writer->items.facts[FACTS_CLASSES].count * sizeof(uint16_t) +
           bitmaps_size(bitmaps_of(writer));
}

/* Sizes and offsets in a file have 32 bits, and deflate can add a little. */
#define MAX_PLAIN_BYTES ((size_t)INT32_MAX)

const char *loss_name(enum loss loss)
{
    static const char *const names[LOSS_COUNT] = {
        [LOSS_METHOD_FLAGS] = "method_flags", [LOSS_METHODS] = "methods",
        [LOSS_CLASSES] = "classes",           [LOSS_NO_PRELOAD_CLASSES] = "no_preload_classes",
        [LOSS_CALL_SITES] = "call_sites",     [LOSS_RECEIVERS] = "receivers",
        [LOSS_ANNOTATIONS] = "annotations",
    };
    return names[loss];
}

static bool write_planned(struct profile_writer *writer, struct buffer *out, struct error *error)
{
    const struct profile_version *version = writer->plan->version;

    if (writer->plan->count > version->max_groups) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the profile has %zu groups, but version %03d holds at most %zu",
                         writer->plan->count, version->number, version->max_groups);
    }
    bool written =
        version->has_sections ? write_sections(writer, out, error) : write_flat(writer, out, error);
    if (!written) {
        return false;
    }
    return buffer_check(out, error);
}

bool profile_write(const struct profile *profile, int version, const struct dex_set *code,
                   size_t max_plain_bytes, struct buffer *out, struct write_summary *summary,
                   struct error *error)
{
    struct write_plan plan;
    struct profile_writer writer = {.plan = &plan,
                                    .max_plain_bytes = MIN(max_plain_bytes, MAX_PLAIN_BYTES)};

    bool ok = plan_init(&plan, profile, version, code, true, error);
    if (ok) {
        ok = write_planned(&writer, out, error);
    }
    *summary = writer.summary;
    summary->lost[LOSS_ANNOTATIONS] = plan.lost_annotations;
    writer_fini(&writer);
    plan_fini(&plan);
    return ok;
}

bool profile_measure(const struct profile *profile, int version, const struct dex_set *code,
                     size_t *group_bytes, struct error *error)
{
    struct write_plan plan;
    struct profile_writer writer = {.plan = &plan};

    bool ok = plan_init(&plan, profile, version, code, false, error);
    for (size_t i = 0; ok && i < plan.count; i++) {
        ok = writer_load(&writer, i, error);
        if (ok) {
            group_bytes[i] =
                plan.version->has_sections ? measure_sections(&writer) : measure_flat(&writer);
        }
    }
    writer_fini(&writer);
    plan_fini(&plan);
    return ok;
}
