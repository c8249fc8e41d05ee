/*
 * Writes the versions with sections, from 015 on.
 *
 * After the signature: a u32 count of sections, and for each a u32 type, offset in the file, size
 * in the file and inflated size (0 if stored plain). Like ART, this writes them in the order below,
 * leaves out the empty ones and compresses all but the first.
 *
 *   0 groups       u16 count; each: u32 checksum, u32 type ids, u32 method ids, u16 size, key
 *   1 descriptors  u16 count; each: u16 size, text
 *   2 classes      records: u16 group number, u16 count, types
 *   5 no preload   the same
 *   3 methods      records: u16 group number, u32 size of the rest, u16 flags used, a bitmap for
 *                  each of those, the hot methods (see profile_write.c)
 *
 * Types are u16 differences between sorted indexes, also after a call site's count. Extra
 * descriptor n has the index "type ids + n", which must stay below 65,535.
 *
 * Descriptors are numbered in sorted order, which is known only after the last group. So their
 * places are patched at the end, and each group is loaded once. Only if an index then turns out
 * too large are the groups written again, without those types.
 */
#include "art/writer.h"

#include "archive/compress.h"
#include "art/bitmap.h"
#include "base/intern_table.h"

enum section_part {
    PART_GROUPS,
    PART_DESCRIPTORS,
    PART_CLASSES,
    PART_NO_PRELOAD,
    PART_METHODS,
    PART_COUNT
};

static const enum section_type part_types[PART_COUNT] = {
    SECTION_GROUPS, SECTION_DESCRIPTORS, SECTION_CLASSES, SECTION_NO_PRELOAD, SECTION_METHODS};

struct extra_descriptor {
    const char *text;
    uint32_t number; /* in the file; zero until all are known */
    bool written;
    uint32_t least_type_ids; /* among the groups that wrote it */
    uint32_t most_type_ids;
};

/* A u16 that becomes `bias` plus an extra's number, less the previous patch's if it `follows`. */
struct type_patch {
    struct buffer *part;
    uint32_t extra; /* its place in `extras` */
    uint32_t offset;
    uint16_t bias;
    bool follows;
};

struct sections_writer {
    struct profile_writer *writer;
    struct buffer parts[PART_COUNT];
    VEC(struct type_patch) patches;

    struct intern_table texts; /* gives each descriptor its place in `extras` */
    VEC(struct extra_descriptor) extras;
    VEC(struct extra_descriptor *) sorted; /* filled by number_extras() */
    VEC(uint32_t) names; /* for each name of the loaded group, its place in `extras` */
};

static uint32_t type_ids_of(const struct sections_writer *sections)
{
    return (uint32_t)MIN(sections->writer->group->dex.type_ids, TYPE_INDEX_LIMIT);
}

static bool find_names(struct sections_writer *sections, struct error *error)
{
    const struct strings *names = &sections->writer->items.names;

    sections->names.count = 0;
    for (size_t i = 0; i < names->count; i++) {
        size_t place;
        if (!intern_table_add(&sections->texts, span_of_text(names->at[i]), &place, error)) {
            return false;
        }
        struct extra_descriptor extra = {.text = intern_table_text(&sections->texts, place),
                                         .least_type_ids = TYPE_INDEX_LIMIT};
        if (place == sections->extras.count && !vec_push(&sections->extras, extra)) {
            return error_no_memory(error);
        }
        if (!vec_push(&sections->names, (uint32_t)place)) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool type_fits(const struct sections_writer *sections, uint32_t type)
{
    if (!type_is_named(type)) {
        return true;
    }
    uint32_t number = sections->extras.at[sections->names.at[type - TYPE_NAMED]].number;
    return type_ids_of(sections) + number < TYPE_INDEX_LIMIT;
}

/* Appends the next of some sorted types. `previous` is zero for the first. */
static void write_type(struct sections_writer *sections, uint32_t type, uint32_t previous,
                       struct buffer *out)
{
    if (type_is_named(type)) {
        uint32_t place = sections->names.at[type - TYPE_NAMED];
        struct extra_descriptor *extra = &sections->extras.at[place];
        uint32_t type_ids = type_ids_of(sections);
        bool follows = type_is_named(previous);
        struct type_patch patch = {out, place, (uint32_t)out->size,
                                   (uint16_t)(follows ? 0 : type_ids - previous), follows};
        out->failed |= !vec_push(&sections->patches, patch);
        extra->written = true;
        extra->least_type_ids = MIN(extra->least_type_ids, type_ids);
        extra->most_type_ids = MAX(extra->most_type_ids, type_ids);
    }
    buffer_u16(out, (uint16_t)(type - previous));
}

static void write_receivers(void *context, const struct call_site *site, struct buffer *out)
{
    struct sections_writer *sections = context;

    for (size_t i = 0; i < site->count; i++) {
        if (!type_fits(sections, site->types[i])) {
            sections->writer->summary.lost[LOSS_RECEIVERS]++;
            buffer_u8(out, CODE_MISSING_TYPES);
            return;
        }
    }
    buffer_u8(out, (uint8_t)site->count);
    for (size_t i = 0; i < site->count; i++) {
        write_type(sections, site->types[i], i > 0 ? site->types[i - 1] : 0, out);
    }
}

/* Returns how many were written. */
static size_t write_classes(struct sections_writer *sections, enum fact_list list, enum loss loss,
                            struct buffer *out)
{
    struct profile_writer *writer = sections->writer;
    const struct facts *classes = &writer->items.facts[list];
    uint32_t previous = 0;
    size_t count = 0;

    for (size_t i = 0; i < classes->count; i++) {
        count += type_fits(sections, fact_type(classes->at[i]));
    }
    writer->summary.lost[loss] += classes->count - count;
    if (count == 0) {
        return 0;
    }
    buffer_u16(out, (uint16_t)writer->group->target);
    buffer_u16(out, (uint16_t)count);
    for (size_t i = 0; i < classes->count; i++) {
        uint32_t type = fact_type(classes->at[i]);
        if (type_fits(sections, type)) {
            write_type(sections, type, previous, out);
            previous = type;
        }
    }
    return count;
}

static struct bitmaps bitmaps_of(const struct profile_writer *writer)
{
    return (struct bitmaps){writer->flags, (uint32_t)writer->group->dex.method_ids};
}

static void write_methods(struct sections_writer *sections, struct buffer *out)
{
    const struct profile_writer *writer = sections->writer;

    buffer_u16(out, (uint16_t)writer->group->target);
    buffer_u32(out, 0);
    size_t start = out->size;
    buffer_u16(out, (uint16_t)writer->flags);
    bitmaps_write(bitmaps_of(writer), &writer->items, out);
    write_hot_methods(writer, write_receivers, sections, out);
    patch_integer(out, start - sizeof(uint32_t), out->size - start, sizeof(uint32_t));
}

static void write_listing(const struct plan_member *group, struct buffer *out)
{
    buffer_u32(out, group->dex.checksum);
    buffer_u32(out, (uint32_t)group->dex.type_ids);
    buffer_u32(out, (uint32_t)group->dex.method_ids);
    buffer_u16(out, (uint16_t)strlen(group->spelled));
    buffer_text(out, group->spelled);
}

/* As ART counts it: the header, the table and the inflated sections. */
static size_t plain_size(const struct sections_writer *sections)
{
    size_t size = SIGNATURE_BYTES + sizeof(uint32_t);
    for (int part = 0; part < PART_COUNT; part++) {
        size += sections->parts[part].size ? SECTION_ENTRY_BYTES + sections->parts[part].size : 0;
    }
    return size;
}

static bool write_group(struct sections_writer *sections, size_t target, struct error *error)
{
    struct profile_writer *writer = sections->writer;
    struct buffer *parts = sections->parts;

    if (!writer_load(writer, target, error)) {
        return false;
    }
    if (!find_names(sections, error)) {
        return false;
    }
    write_listing(writer->group, &parts[PART_GROUPS]);
    writer->summary.classes +=
        write_classes(sections, FACTS_CLASSES, LOSS_CLASSES, &parts[PART_CLASSES]);
    write_classes(sections, FACTS_NO_PRELOAD, LOSS_NO_PRELOAD_CLASSES, &parts[PART_NO_PRELOAD]);
    /* A group may claim billions of methods, so check before its bitmaps take memory. */
    if (!writer_check_size(writer, plain_size(sections) + bitmaps_size(bitmaps_of(writer)),
                           error)) {
        return false;
    }
    if (writer->flags) {
        write_methods(sections, &parts[PART_METHODS]);
    }
    return true;
}

static bool write_groups(struct sections_writer *sections, struct error *error)
{
    size_t count = sections->writer->plan->count;

    /* This may be the second pass, so forget what the first wrote. */
    sections->writer->summary = (struct write_summary){0};
    sections->patches.count = 0;
    for (int part = 0; part < PART_COUNT; part++) {
        sections->parts[part].size = 0;
    }
    for (size_t i = 0; i < sections->extras.count; i++) {
        sections->extras.at[i].written = false;
    }
    buffer_u16(&sections->parts[PART_GROUPS], (uint16_t)count);
    for (size_t i = 0; i < count; i++) {
        if (!write_group(sections, i, error)) {
            return false;
        }
    }
    return true;
}

static int compare_extras(const void *left, const void *right)
{
    const struct extra_descriptor *const *a = left;
    const struct extra_descriptor *const *b = right;
    return strcmp((*a)->text, (*b)->text);
}

/*
 * Numbers, in sorted order, the written descriptors that at least one of their groups has an index
 * left for. `*all_fit` tells whether every group has one for each of its descriptors.
 */
static bool number_extras(struct sections_writer *sections, bool *all_fit, struct error *error)
{
    uint32_t next = 0;

    if (!vec_zeroed(&sections->sorted, sections->extras.count)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < sections->extras.count; i++) {
        sections->sorted.at[i] = &sections->extras.at[i];
    }
    vec_sort(&sections->sorted, compare_extras);
    *all_fit = true;
    for (size_t i = 0; i < sections->sorted.count; i++) {
        struct extra_descriptor *extra = sections->sorted.at[i];
        *all_fit &= !extra->written || extra->most_type_ids + next < TYPE_INDEX_LIMIT;
        extra->written &= extra->least_type_ids + next < TYPE_INDEX_LIMIT;
        extra->number = extra->written ? next++ : TYPE_INDEX_LIMIT;
    }
    return true;
}

static bool write_descriptors(struct sections_writer *sections, struct error *error)
{
    struct buffer *out = &sections->parts[PART_DESCRIPTORS];

    for (size_t i = 0; i < sections->sorted.count; i++) {
        const struct extra_descriptor *extra = sections->sorted.at[i];
        if (!extra->written) {
            continue;
        }
        /* The count comes with the first descriptor, so that a section without any stays empty. */
        if (out->size == 0) {
            buffer_u16(out, 0);
        }
        patch_integer(out, 0, extra->number + 1, sizeof(uint16_t));
        buffer_u16(out, (uint16_t)strlen(extra->text));
        buffer_text(out, extra->text);
        if (!writer_check_size(sections->writer, plain_size(sections), error)) {
            return false;
        }
    }
    return writer_check_size(sections->writer, plain_size(sections), error);
}

static void apply_patches(const struct sections_writer *sections)
{
    uint32_t previous = 0;

    for (size_t i = 0; i < sections->patches.count; i++) {
        const struct type_patch *patch = &sections->patches.at[i];
        uint32_t number = sections->extras.at[patch->extra].number;
        uint32_t value = patch->bias + number - (patch->follows ? previous : 0);
        patch_integer(patch->part, patch->offset, value, sizeof(uint16_t));
        previous = number;
    }
}

static bool write_file(const struct sections_writer *sections, struct buffer *out,
                       struct error *error)
{
    static const uint8_t blank_table[PART_COUNT * SECTION_ENTRY_BYTES];
    size_t start = out->size;
    size_t count = 0;

    for (int part = 0; part < PART_COUNT; part++) {
        if (!buffer_check(&sections->parts[part], error)) {
            return false;
        }
        count += sections->parts[part].size > 0;
    }
    write_signature(sections->writer->plan->version, out);
    buffer_u32(out, (uint32_t)count);
    size_t entry = out->size;
    buffer_append(out, blank_table, count * SECTION_ENTRY_BYTES);

    for (int part = 0; part < PART_COUNT; part++) {
        struct span plain = buffer_span(&sections->parts[part]);
        size_t offset = out->size;
        if (plain.size == 0) {
            continue;
        }
        if (part == PART_GROUPS) {
            buffer_append(out, plain.data, plain.size);
        } else if (!compress_append(plain, out, error)) {
            return false;
        }
        size_t fields[] = {part_types[part], offset - start, out->size - offset,
                           part == PART_GROUPS ? 0 : plain.size};
        for (size_t i = 0; i < COUNT_OF(fields); i++, entry += sizeof(uint32_t)) {
            patch_integer(out, entry, fields[i], sizeof(uint32_t));
        }
    }
    return true;
}

static bool write_parts(struct sections_writer *sections, struct error *error)
{
    bool all_fit = false;

    /*
     * A second pass knows the numbers, and leaves out the types that do not fit. Numbering what it
     * wrote can only make numbers smaller, so no third is needed.
     */
    for (int pass = 0; pass < 2 && !all_fit; pass++) {
        if (!write_groups(sections, error)) {
            return false;
        }
        if (!number_extras(sections, &all_fit, error)) {
            return false;
        }
    }
    apply_patches(sections);
    return write_descriptors(sections, error);
}

bool write_sections(struct profile_writer *writer, struct buffer *out, struct error *error)
{
    struct sections_writer sections = {.writer = writer};

    bool ok = write_parts(&sections, error);
    if (ok) {
        ok = write_file(&sections, out, error);
    }
    writer->summary.plain_bytes = plain_size(&sections);

    for (int part = 0; part < PART_COUNT; part++) {
        buffer_fini(&sections.parts[part]);
    }
    vec_free(&sections.patches);
    intern_table_fini(&sections.texts);
    vec_free(&sections.extras);
    vec_free(&sections.sorted);
    vec_free(&sections.names);
    return ok;
}

uint64_t measure_sections(const struct profile_writer *writer)
{
    enum {
        FIXED_BYTES = 14 + 4 + 4 + 8 /* its listing, and the start of each record */
    };
    const struct items *items = &writer->items;
    size_t classes = items->facts[FACTS_CLASSES].count + items->facts[FACTS_NO_PRELOAD].count;
    uint64_t size = FIXED_BYTES + strlen(writer->group->spelled) + classes * sizeof(uint16_t) +
                    bitmaps_size(bitmaps_of(writer)) +
                    measure_hot_methods(writer, sizeof(uint16_t));

    for (size_t i = 0; i < items->names.count; i++) {
        size += sizeof(uint16_t) + strlen(items->names.at[i]);
    }
    return size;
}
