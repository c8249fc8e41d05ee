/*
 * Hot methods follow each other in index order:
 *
 *   u16  the index; from 009 on, its difference from the one before
 *   u16  count of call sites (not in 001), and for each:
 *     u16  dex pc
 *     u8   6 for missing types, 7 for megamorphic, or a count that the receivers follow
 */
#include "art/write_methods.h"

void patch_integer(struct buffer *out, size_t offset, uint64_t value, size_t size)
{
    if (!out->failed) {
        memcpy(out->data + offset, &value, size);
    }
}

void write_signature(const struct profile_version *layout, struct buffer *out)
{
    buffer_printf(out, PROFILE_MAGIC "%c%03d%c", '\0', layout->number, '\0');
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

void write_hot_methods(const struct writer *writer, receivers_writer *write_receivers,
                       void *context, struct buffer *out)
{
    const struct profile_version *layout = writer->plan->layout;
    const struct items *items = &writer->items;
    uint32_t previous = 0;
    size_t call = 0;

    for (size_t i = 0; i < items->methods.count; i++) {
        struct method method = items->methods.at[i];
        if (!(method.flags & METHOD_HOT)) {
            continue;
        }
        buffer_u16(out, (uint16_t)(method.index - previous));
        previous = layout->is_packed ? method.index : 0;
        if (layout->has_call_sites) {
            call = write_call_sites(items, method.index, call, write_receivers, context, out);
        }
    }
}

uint64_t measure_hot_methods(const struct writer *writer, size_t receiver_bytes)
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
