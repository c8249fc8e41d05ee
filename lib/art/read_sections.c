#include "art/reader.h"

#include "art/bitmap.h"
#include "dex/descriptor.h"

enum {
    MAX_SECTIONS = 1 << 16,
    MAX_DESCRIPTORS = 65535
};

struct entry {
    uint32_t type;
    uint32_t offset;
    uint32_t stored_size;
    uint32_t inflated_size; /* 0 if stored plain */
};

struct numbered_descriptor {
    const char *text; /* first, for strings_compare() */
    size_t number;
};

struct frame {
    struct reader *reader;
    const struct region *file;
    VEC(struct numbered_descriptor) descriptors;

    /* The section being read. */
    enum section_type type;
    const struct region *region;
    struct cursor in;
};

static bool check_end(const struct frame *frame, struct error *error)
{
    if (frame->in.overrun) {
        return reader_fault(error, frame->region, frame->in.at, "the section is cut short");
    }
    return cursor_left(&frame->in) == 0 ||
           reader_fault(error, frame->region, frame->in.at, "%zu stray bytes end the section",
                        cursor_left(&frame->in));
}

static bool read_groups(struct frame *frame, struct error *error)
{
    struct cursor *in = &frame->in;
    size_t count = cursor_u16(in);

    if (!reader_check_group_count(frame->reader, count, error)) {
        return false;
    }
    for (size_t i = 0; i < count && !in->overrun; i++) {
        const uint8_t *start = in->at;
        struct dex_id dex = {.checksum = cursor_u32(in)};
        dex.type_ids = cursor_u32(in);
        dex.method_ids = cursor_u32(in);
        struct span key = cursor_take(in, cursor_u16(in));
        if (!in->overrun && !reader_list_group(frame->reader, key, dex, error)) {
            return error_at(error, frame->region, start);
        }
    }
    return check_end(frame, error) && reader_unite_groups(frame->reader, error);
}

static bool add_descriptor(struct frame *frame, struct span text, struct error *error)
{
    size_t number = frame->descriptors.count;

    if (!descriptor_is_valid((const char *)text.data, text.size)) {
        return reader_fault(error, frame->region, text.data,
                            "extra descriptor %zu is not a valid type descriptor", number);
    }
    if (number == MAX_DESCRIPTORS) {
        return reader_fault(error, frame->region, text.data,
                            "there are more than %d extra descriptors", MAX_DESCRIPTORS);
    }
    const char *copy = arena_copy(&frame->reader->arena, text.data, text.size);
    return (copy && vec_push(&frame->descriptors, (struct numbered_descriptor){copy, number})) ||
           error_no_memory(error);
}

static bool read_descriptors(struct frame *frame, struct error *error)
{
    for (size_t left = cursor_u16(&frame->in); left > 0 && !frame->in.overrun; left--) {
        struct span text = cursor_take(&frame->in, cursor_u16(&frame->in));
        if (!frame->in.overrun && !add_descriptor(frame, text, error)) {
            return false;
        }
    }
    return check_end(frame, error);
}

/* Sorts the descriptors once, so that no group has to sort its names. */
static bool rank_descriptors(struct frame *frame, struct error *error)
{
    struct reader *reader = frame->reader;
    struct strings *sorted = &reader->descriptors;
    size_t count = frame->descriptors.count;

    reader->rank_of = arena_array(&reader->arena, count, sizeof *reader->rank_of);
    reader->type_of_rank = arena_array(&reader->arena, count, sizeof *reader->type_of_rank);
    reader->used_ranks = arena_array(&reader->arena, count / 64 + 1, sizeof *reader->used_ranks);
    if (!reader->rank_of || !reader->type_of_rank || !reader->used_ranks ||
        !vec_reserve(sorted, count)) {
        return error_no_memory(error);
    }
    vec_sort(&frame->descriptors, strings_compare);
    for (size_t i = 0; i < count; i++) {
        struct numbered_descriptor descriptor = frame->descriptors.at[i];
        if (i == 0 || strcmp(*vec_last(sorted), descriptor.text) != 0) {
            sorted->at[sorted->count++] = descriptor.text;
        }
        reader->rank_of[descriptor.number] = (uint32_t)sorted->count - 1;
    }
    return true;
}

/* Divides a record of methods into its flags, bitmaps and hot methods. */
static bool split_methods(const struct frame *frame, const struct group *group,
                          struct record *record, struct error *error)
{
    const uint8_t *start = record->list.data;
    struct cursor in = cursor_over(record->list);
    struct bitmaps shape = {cursor_u16(&in), (uint32_t)group->dex.method_ids};

    if (shape.flags & ~frame->reader->layout->flags) {
        return reader_fault(error, frame->region, start,
                            "a regular profile has boot-only method flags (0x%04x)", shape.flags);
    }
    record->flags = shape.flags;
    record->bitmaps = cursor_take(&in, bitmaps_size(shape)).data;
    record->list = cursor_take(&in, shape.flags & METHOD_HOT ? cursor_left(&in) : 0);
    if (in.overrun) {
        return reader_fault(error, frame->region, start,
                            "the record is too short for its flags and their bitmaps");
    }
    return cursor_left(&in) == 0 ||
           reader_fault(error, frame->region, in.at,
                        "%zu stray bytes end a record without hot methods", cursor_left(&in));
}

static bool read_record(struct frame *frame, struct error *error)
{
    struct reader *reader = frame->reader;
    struct cursor *in = &frame->in;
    const uint8_t *start = in->at;
    bool methods = frame->type == SECTION_METHODS;
    struct record record = {.region = frame->region, .type = frame->type};

    size_t listed = cursor_u16(in);
    record.list = cursor_take(in, methods ? cursor_u32(in) : cursor_u16(in) * sizeof(uint16_t));
    if (listed >= reader->listed.count) {
        return reader_fault(error, frame->region, start,
                            "group index %zu is out of range: there are %zu groups", listed,
                            reader->listed.count);
    }
    const struct group *group = &reader->listed.at[listed];
    bool ok = in->overrun ? reader_fault(error, frame->region, start, "the record is cut short")
                          : !methods || split_methods(frame, group, &record, error);
    return ok ? reader_add_record(reader, listed, record, error)
              : error_in_group(error, group->key);
}

static bool read_content(struct frame *frame, struct error *error)
{
    if (frame->type == SECTION_GROUPS) {
        return read_groups(frame, error);
    }
    if (frame->type == SECTION_DESCRIPTORS) {
        return read_descriptors(frame, error);
    }
    bool ok = true;
    while (ok && cursor_left(&frame->in) > 0) {
        ok = read_record(frame, error);
    }
    return ok;
}

/* NULL for a type that is skipped. */
static const char *section_name(uint32_t type)
{
    static const char *const names[] = {
        [SECTION_GROUPS] = "groups",
        [SECTION_DESCRIPTORS] = "extra descriptors",
        [SECTION_CLASSES] = "classes",
        [SECTION_METHODS] = "methods",
        [SECTION_NO_PRELOAD] = "classes not to preload",
    };
    return type < COUNT_OF(names) ? names[type] : NULL;
}

static bool read_section(struct frame *frame, size_t number, struct entry entry,
                         struct error *error)
{
    struct arena *arena = &frame->reader->arena;
    struct region *region = arena_array(arena, 1, sizeof *region);
    const char *name = arena_printf(arena, "section %zu (%s)", number, section_name(entry.type));

    if (!region || !name) {
        return error_no_memory(error);
    }
    struct span stored = {frame->file->bytes.data + entry.offset, entry.stored_size};
    *region = (struct region){name, stored, frame->descriptors.count};
    if (entry.inflated_size > 0 &&
        !reader_inflate(frame->reader, stored, entry.inflated_size, &region->bytes, error)) {
        return error_wrap(error, "%s, at byte %u of the file", name, entry.offset);
    }
    frame->type = entry.type;
    frame->region = region;
    frame->in = cursor_over(region->bytes);
    return read_content(frame, error);
}

static struct entry entry_at(struct span table, size_t number)
{
    struct entry entry;
    _Static_assert(sizeof entry == SECTION_ENTRY_BYTES, "an entry is copied as it lies");
    memcpy(&entry, table.data + number * sizeof entry, sizeof entry);
    return entry;
}

/* Before anything is inflated. Bytes that several sections share count for each. */
static bool check_table(const struct frame *frame, struct span table, struct error *error)
{
    const struct region *file = frame->file;
    uint64_t total = (uint64_t)(table.data - file->bytes.data) + table.size;

    for (size_t i = 0; i < table.size / SECTION_ENTRY_BYTES; i++) {
        const uint8_t *at = table.data + i * SECTION_ENTRY_BYTES;
        struct entry entry = entry_at(table, i);
        uint64_t end = (uint64_t)entry.offset + entry.stored_size;
        if ((i == 0) != (entry.type == SECTION_GROUPS)) {
            return reader_fault(error, file, at,
                                "section %zu has type %u, but the first section, and no other, "
                                "must list the groups",
                                i, entry.type);
        }
        if (section_name(entry.type) && end > file->bytes.size) {
            return reader_fault(error, file, at,
                                "section %zu (%s) ends at byte %ju, but the file is cut short at "
                                "%zu",
                                i, section_name(entry.type), (uintmax_t)end, file->bytes.size);
        }
        total += MAX(entry.inflated_size, entry.stored_size);
    }
    return reader_check_size(frame->reader, total, error);
}

bool read_sections(struct reader *reader, const struct region *file, struct cursor rest,
                   struct error *error)
{
    struct frame frame = {.reader = reader, .file = file};
    const uint8_t *start = rest.at;
    size_t count = cursor_u32(&rest);
    struct span table = cursor_take(&rest, (uint64_t)count * SECTION_ENTRY_BYTES);

    if (rest.overrun || count == 0) {
        return reader_fault(error, file, start, "the table of sections is %s",
                            rest.overrun ? "cut short" : "empty");
    }
    if (count > MAX_SECTIONS) {
        return error_set(error, ERROR_TOO_LARGE,
                         "the profile has %zu sections, past the limit of %d", count, MAX_SECTIONS);
    }
    bool ok = check_table(&frame, table, error);
    for (size_t i = 0; ok && i < count; i++) {
        struct entry entry = entry_at(table, i);
        ok = !section_name(entry.type) || read_section(&frame, i, entry, error);
    }
    ok = ok && rank_descriptors(&frame, error);
    vec_free(&frame.descriptors);
    return ok;
}
