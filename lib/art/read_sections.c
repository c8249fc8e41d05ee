/*
 * Opens a profile with sections, whose layout write_sections.c describes. It checks the whole table
 * first, then inflates each section of a known type and skips the others.
 */
#include "art/reader.h"

#include "art/bitmap.h"
#include "dex/descriptor.h"

enum {
    MAX_SECTIONS = 1 << 16,
    MAX_DESCRIPTORS = 65535
};

struct section_entry {
    uint32_t type;
    uint32_t offset;
    uint32_t stored_size;
    uint32_t inflated_size; /* 0 if stored plain */
};

struct numbered_descriptor {
    const char *text; /* first, for strings_compare() */
    size_t number;
};

struct sections_reader {
    struct profile_reader *reader;
    const struct file_region *file;
    VEC(struct numbered_descriptor) descriptors;

    /* The section being read. */
    enum section_type type;
    const struct file_region *region;
    struct cursor in; /* its last view */
};

static bool check_end(const struct sections_reader *sections, struct error *error)
{
    const struct cursor *in = &sections->in;

    if (in->overrun) {
        return reader_fault(error, sections->region, in->at, "the section is cut short");
    }
    if (cursor_left(in) > 0) {
        return reader_fault(error, sections->region, in->at, "%zu stray bytes end the section",
                            cursor_left(in));
    }
    return true;
}

static bool read_groups(struct sections_reader *sections, struct error *error)
{
    struct cursor *in = &sections->in;
    size_t count = cursor_u16(in);

    if (!reader_check_group_count(sections->reader, count, error)) {
        return false;
    }
    for (size_t i = 0; i < count && !in->overrun; i++) {
        const uint8_t *start = in->at;
        struct dex_id dex = {.checksum = cursor_u32(in)};
        dex.type_ids = cursor_u32(in);
        dex.method_ids = cursor_u32(in);
        struct span key = cursor_take(in, cursor_u16(in));
        if (!in->overrun && !reader_list_group(sections->reader, key, dex, error)) {
            return error_at(error, sections->region, start);
        }
    }
    if (!check_end(sections, error)) {
        return false;
    }
    return reader_unite_groups(sections->reader, error);
}

static bool add_descriptor(struct sections_reader *sections, struct span text, struct error *error)
{
    size_t number = sections->descriptors.count;

    if (!descriptor_is_valid((const char *)text.data, text.size)) {
        return reader_fault(error, sections->region, text.data,
                            "extra descriptor %zu is not a valid type descriptor", number);
    }
    if (number == MAX_DESCRIPTORS) {
        return reader_fault(error, sections->region, text.data,
                            "there are more than %d extra descriptors", MAX_DESCRIPTORS);
    }
    const char *copy = arena_copy(&sections->reader->arena, text.data, text.size);
    if (!copy || !vec_push(&sections->descriptors, (struct numbered_descriptor){copy, number})) {
        return error_no_memory(error);
    }
    return true;
}

static bool read_descriptors(struct sections_reader *sections, struct error *error)
{
    for (size_t left = cursor_u16(&sections->in); left > 0 && !sections->in.overrun; left--) {
        struct span text = cursor_take(&sections->in, cursor_u16(&sections->in));
        if (!sections->in.overrun && !add_descriptor(sections, text, error)) {
            return false;
        }
    }
    return check_end(sections, error);
}

/* Sorts the descriptors once, so that no group has to sort its names. */
static bool rank_descriptors(struct sections_reader *sections, struct error *error)
{
    struct profile_reader *reader = sections->reader;
    struct strings *sorted = &reader->descriptors;
    size_t count = sections->descriptors.count;

    reader->rank_of = arena_array(&reader->arena, count, sizeof *reader->rank_of);
    reader->type_of_rank = arena_array(&reader->arena, count, sizeof *reader->type_of_rank);
    reader->used_ranks = arena_array(&reader->arena, count / 64 + 1, sizeof *reader->used_ranks);
    if (!reader->rank_of || !reader->type_of_rank || !reader->used_ranks) {
        return error_no_memory(error);
    }
    if (!vec_reserve(sorted, count)) {
        return error_no_memory(error);
    }
    vec_sort(&sections->descriptors, strings_compare);
    for (size_t i = 0; i < count; i++) {
        struct numbered_descriptor descriptor = sections->descriptors.at[i];
        if (i == 0 || strcmp(*vec_last(sorted), descriptor.text) != 0) {
            sorted->at[sorted->count++] = descriptor.text;
        }
        reader->rank_of[descriptor.number] = (uint32_t)sorted->count - 1;
    }
    return true;
}

/* Divides a record of methods into its flags, bitmaps and hot methods. The view is at its start. */
static bool split_methods(struct sections_reader *sections, const struct group *group,
                          struct group_record *record, struct error *error)
{
    const uint8_t *start = sections->in.at;
    size_t size = record->whole.size;
    uint32_t flags = size >= sizeof(uint16_t) ? cursor_u16(&sections->in) : 0;
    struct bitmaps shape = {flags, (uint32_t)group->dex.method_ids};
    uint64_t used = sizeof(uint16_t) + bitmaps_size(shape);

    if (flags & ~sections->reader->version->flags) {
        return reader_fault(error, sections->region, start,
                            "a regular profile has boot-only method flags (0x%04x)", flags);
    }
    if (used > size) {
        return reader_fault(error, sections->region, start,
                            "the record is too short for its flags and their bitmaps");
    }
    record->flags = flags;
    record->bitmaps = sizeof(uint16_t);
    record->list = (struct extent){(size_t)used, size - (size_t)used};
    if (record->list.size > 0 && !(flags & METHOD_HOT)) {
        error_format(error, ERROR_BAD_FILE, "%zu stray bytes end a record without hot methods",
                     record->list.size);
        return error_at_offset(error, sections->region, record->whole.offset + record->list.offset);
    }
    return true;
}

/* Notes the record at `*offset`, and moves that past it. */
static bool read_record(struct sections_reader *sections, size_t *offset, struct error *error)
{
    enum {
        HEAD_BYTES = 2 + 4 + 2 /* at most: the group, the size and the flags */
    };
    struct profile_reader *reader = sections->reader;
    const struct file_region *region = sections->region;
    struct cursor *in = &sections->in;
    bool methods = sections->type == SECTION_METHODS;

    if (!reader_view(reader, region, (struct extent){*offset, HEAD_BYTES}, in, error)) {
        return false;
    }
    const uint8_t *start = in->at;
    size_t listed = cursor_u16(in);
    size_t size = methods ? cursor_u32(in) : cursor_u16(in) * sizeof(uint16_t);
    struct extent whole = {*offset + (size_t)(in->at - start), size};
    struct group_record record = {region, sections->type, 0, whole, .list = {0, size}};

    if (listed >= reader->listed.count) {
        return reader_fault(error, region, start,
                            "group index %zu is out of range: there are %zu groups", listed,
                            reader->listed.count);
    }
    const struct group *group = &reader->listed.at[listed];
    if (in->overrun || size > region->bytes.size - whole.offset) {
        (void)reader_fault(error, region, start, "the record is cut short");
        return error_in_group(error, group->key);
    }
    if (methods && !split_methods(sections, group, &record, error)) {
        return error_in_group(error, group->key);
    }
    *offset = whole.offset + size;
    return reader_add_record(reader, listed, record, error);
}

static bool has_records(enum section_type type)
{
    return type != SECTION_GROUPS && type != SECTION_DESCRIPTORS;
}

static bool read_content(struct sections_reader *sections, struct error *error)
{
    if (!has_records(sections->type)) {
        sections->in = cursor_over(sections->region->bytes);
        return sections->type == SECTION_GROUPS ? read_groups(sections, error)
                                                : read_descriptors(sections, error);
    }
    for (size_t offset = 0; offset < sections->region->bytes.size;) {
        if (!read_record(sections, &offset, error)) {
            return false;
        }
    }
    return reader_leave(sections->region, error);
}

/* Returns NULL for a type that is skipped. */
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

static bool read_section(struct sections_reader *sections, size_t number,
                         struct section_entry entry, struct error *error)
{
    struct arena *arena = &sections->reader->arena;
    struct file_region *region = arena_array(arena, 1, sizeof *region);
    const char *name = arena_printf(arena, "section %zu (%s)", number, section_name(entry.type));

    if (!region || !name) {
        return error_no_memory(error);
    }
    struct span stored = {sections->file->bytes.data + entry.offset, entry.stored_size};
    *region = (struct file_region){name, stored, .descriptors = sections->descriptors.count};
    if (entry.inflated_size > 0 && !reader_inflate(sections->reader, stored, entry.inflated_size,
                                                   has_records(entry.type), region, error)) {
        return error_wrap(error, "%s, at byte %u of the file", name, entry.offset);
    }
    sections->type = entry.type;
    sections->region = region;
    return read_content(sections, error);
}

static struct section_entry entry_at(struct span table, size_t number)
{
    struct section_entry entry;
    _Static_assert(sizeof entry == SECTION_ENTRY_BYTES, "an entry is copied as it lies");
    memcpy(&entry, table.data + number * sizeof entry, sizeof entry);
    return entry;
}

/* Runs before anything is inflated. Bytes that several sections share count once for each. */
static bool check_table(const struct sections_reader *sections, struct span table,
                        struct error *error)
{
    const struct file_region *file = sections->file;
    uint64_t total = (uint64_t)(table.data - file->bytes.data) + table.size;

    for (size_t i = 0; i < table.size / SECTION_ENTRY_BYTES; i++) {
        const uint8_t *at = table.data + i * SECTION_ENTRY_BYTES;
        struct section_entry entry = entry_at(table, i);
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
    return reader_check_size(sections->reader, total, error);
}

static bool read_known_sections(struct sections_reader *sections, struct span table,
                                struct error *error)
{
    for (size_t i = 0; i < table.size / SECTION_ENTRY_BYTES; i++) {
        struct section_entry entry = entry_at(table, i);
        if (section_name(entry.type) && !read_section(sections, i, entry, error)) {
            return false;
        }
    }
    return rank_descriptors(sections, error);
}

bool read_sections(struct profile_reader *reader, const struct file_region *file,
                   struct cursor rest, struct error *error)
{
    struct sections_reader sections = {.reader = reader, .file = file};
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
    if (!check_table(&sections, table, error)) {
        return false;
    }
    bool ok = read_known_sections(&sections, table, error);
    vec_free(&sections.descriptors);
    return ok;
}
