/*
 * Checks a dex file and builds its tables, in one pass over each part that names or defines code.
 *
 * Offsets may point at the same bytes many times. So the bytes of names and of class data that are
 * read count against the size of the file, and what they expand to against a multiple of it.
 */
#include <inttypes.h>
#include <stdlib.h>

#include "base/cursor.h"
#include "base/vec.h"
#include "dex/dex_names.h"
#include "dex/dex_tables.h"

#define damaged(reader, ...) error_set((reader)->error, ERROR_BAD_FILE, __VA_ARGS__)
#define too_large(reader, ...) error_set((reader)->error, ERROR_TOO_LARGE, __VA_ARGS__)

struct dex_reader {
    struct span entry;
    const struct dex_header *header;
    struct dex_tables *tables;
    const struct dex_string_id *strings;
    const struct dex_class_def *defs;
    uint64_t bytes_read; /* of names and class data */
    uint64_t expansion;  /* the methods' text and code */
    struct error *error;
};

static bool holds(const struct dex_reader *reader, uint64_t offset, uint64_t size)
{
    return offset <= reader->entry.size && size <= reader->entry.size - offset;
}

static bool count_read(struct dex_reader *reader, uint32_t offset, const uint8_t *end)
{
    reader->bytes_read += (size_t)(end - reader->entry.data) - offset;
    if (reader->bytes_read > reader->entry.size) {
        return damaged(reader, "names or class data overlap, as at byte %" PRIu32, offset);
    }
    return true;
}

/* Zero if `magic` is not a dex file's. */
static int version_of(const char *magic)
{
    bool is_dex = memcmp(magic, "dex\n", 4) == 0 && magic[7] == '\0';
    return is_dex && strspn(magic + 4, "0123456789") == 3 ? (int)strtol(magic + 4, NULL, 10) : 0;
}

static bool read_container(struct dex_reader *reader, size_t offset)
{
    const struct dex_container *container = (const struct dex_container *)(reader->header + 1);
    uint64_t end = offset + reader->header->file_size;
    if (container->header_offset != offset || container->size < end ||
        container->size > reader->entry.size) {
        return damaged(reader, "the header at byte %zu does not fit its container", offset);
    }
    reader->tables->next_offset = end < container->size ? end : 0;
    return true;
}

static bool read_header(struct dex_reader *reader, size_t offset)
{
    if (!holds(reader, offset, sizeof *reader->header)) {
        return damaged(reader, "the dex header at byte %zu is cut short", offset);
    }
    const struct dex_header *header = (const struct dex_header *)(reader->entry.data + offset);
    reader->header = header;
    int version = version_of(header->magic);
    if (version == 0) {
        return damaged(reader, "no dex header at byte %zu", offset);
    }
    if (version < DEX_FIRST_VERSION || version > DEX_CONTAINER_VERSION) {
        return damaged(reader, "dex version %03d is not one of 035 to 041", version);
    }
    bool contained = version == DEX_CONTAINER_VERSION;
    size_t size = sizeof *header + (contained ? sizeof(struct dex_container) : 0);
    bool sizes_fit = header->header_size == size && header->file_size >= size;
    bool is_misplaced = offset > 0 && !contained;
    if (header->endian_tag != DEX_ENDIAN_TAG || !sizes_fit || is_misplaced) {
        return damaged(reader, "the dex header at byte %zu is damaged", offset);
    }
    if (!holds(reader, offset, header->file_size)) {
        return damaged(reader, "the dex file is cut short: it has %zu of its %" PRIu32 " bytes",
                       reader->entry.size - offset, header->file_size);
    }
    if (contained) {
        return read_container(reader, offset);
    }
    return true;
}

/* Checks that each table of ids lies in the file and within its limit, and then points at it. */
static bool find_sections(struct dex_reader *reader)
{
    const struct dex_header *header = reader->header;
    const uint8_t *base = reader->entry.data;
    const struct {
        const char *what;
        struct dex_section section;
        size_t item_size;
        uint32_t limit;
    } rows[] = {
        {"strings", header->strings, sizeof(struct dex_string_id), UINT32_MAX},
        {"types", header->types, sizeof(struct dex_type_id), DEX_MAX_TYPES},
        {"protos", header->protos, sizeof(struct dex_proto_id), DEX_MAX_TYPES},
        {"methods", header->methods, sizeof(struct dex_method_id), DEX_MAX_METHODS},
        {"classes", header->classes, sizeof(struct dex_class_def), DEX_MAX_TYPES},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct dex_section section = rows[i].section;
        if (!holds(reader, section.offset, (uint64_t)section.count * rows[i].item_size)) {
            return damaged(reader, "%" PRIu32 " %s at byte %" PRIu32 " run past the end",
                           section.count, rows[i].what, section.offset);
        }
        if (section.count > rows[i].limit) {
            return too_large(reader, "%" PRIu32 " %s; the limit is %" PRIu32, section.count,
                             rows[i].what, rows[i].limit);
        }
    }
    reader->strings = (const void *)(base + header->strings.offset);
    reader->tables->types = (const void *)(base + header->types.offset);
    reader->tables->protos = (const void *)(base + header->protos.offset);
    reader->tables->methods = (const void *)(base + header->methods.offset);
    reader->defs = (const void *)(base + header->classes.offset);
    return true;
}

static bool allocate_tables(struct dex_reader *reader)
{
    const struct dex_header *header = reader->header;
    struct dex_tables *tables = reader->tables;
    struct arena *arena = &tables->arena;
    tables->names = arena_array(arena, header->strings.count, sizeof *tables->names);
    tables->signature_sizes = arena_array(arena, header->protos.count, sizeof(uint32_t));
    tables->classes = arena_array(arena, header->types.count + 1, sizeof *tables->classes);
    tables->code_offsets = arena_array(arena, header->methods.count, sizeof(uint32_t));
    if (!tables->names || !tables->signature_sizes || !tables->classes || !tables->code_offsets) {
        return error_no_memory(reader->error);
    }
    return true;
}

static bool read_types(struct dex_reader *reader)
{
    const struct dex_type_id *types = reader->tables->types;
    for (uint32_t i = 0; i < reader->header->types.count; i++) {
        if (types[i].descriptor >= reader->header->strings.count) {
            return damaged(reader, "type %" PRIu32 " has an index out of range", i);
        }
        if (i > 0 && types[i].descriptor <= types[i - 1].descriptor) {
            return damaged(reader, "type %" PRIu32 " is out of order", i);
        }
        reader->tables->names[types[i].descriptor].is_type = true;
    }
    return true;
}

static uint64_t method_order(const struct dex_method_id *id)
{
    return (uint64_t)id->owner << 48 | (uint64_t)id->name << 16 | id->proto;
}

static bool read_methods(struct dex_reader *reader)
{
    const struct dex_header *header = reader->header;
    struct dex_tables *tables = reader->tables;
    uint32_t type = 0;
    for (uint32_t i = 0; i < header->methods.count; i++) {
        const struct dex_method_id *id = &tables->methods[i];
        if (id->owner >= header->types.count || id->proto >= header->protos.count ||
            id->name >= header->strings.count) {
            return damaged(reader, "method %" PRIu32 " has an index out of range", i);
        }
        if (i > 0 && method_order(id) <= method_order(id - 1)) {
            return damaged(reader, "method %" PRIu32 " is out of order", i);
        }
        tables->names[id->name].is_method = true;
        for (; type <= id->owner; type++) {
            tables->classes[type].first_method = i;
        }
    }
    for (; type <= header->types.count; type++) {
        tables->classes[type].first_method = header->methods.count;
    }
    return true;
}

static bool read_name(struct dex_reader *reader, uint32_t string, uint32_t offset)
{
    struct cursor cursor = cursor_from(reader->entry, offset);
    cursor_varint(&cursor);
    struct span text = span_of_text(cursor_string(&cursor));
    if (cursor.overrun) {
        return damaged(reader, "string %" PRIu32 " runs past the end", string);
    }
    if (text.size > DEX_MAX_NAME_BYTES) {
        return too_large(reader, "string %" PRIu32 " is a name of %zu bytes; the limit is %d",
                         string, text.size, DEX_MAX_NAME_BYTES);
    }
    struct dex_name *name = &reader->tables->names[string];
    if (name->is_type && !dex_is_descriptor(text)) {
        return damaged(reader, "string %" PRIu32 " is not a type descriptor", string);
    }
    if (name->is_method && !dex_is_method_name(text)) {
        return damaged(reader, "string %" PRIu32 " is not a method name", string);
    }
    name->offset = (uint32_t)(text.data - reader->entry.data);
    name->size = (uint16_t)text.size;
    return count_read(reader, offset, cursor.at);
}

/* Reads the strings that types and methods marked. Most of the others are literals. */
static bool read_names(struct dex_reader *reader)
{
    const char *previous = "";
    for (uint32_t i = 0; i < reader->header->strings.count; i++) {
        const struct dex_name *name = &reader->tables->names[i];
        if (!name->is_type && !name->is_method) {
            continue;
        }
        if (!read_name(reader, i, reader->strings[i].offset)) {
            return false;
        }
        const char *text = (const char *)reader->entry.data + name->offset;
        if (strcmp(previous, text) >= 0) {
            return damaged(reader, "string %" PRIu32 " is out of order", i);
        }
        previous = text;
    }
    return true;
}

static bool read_proto(struct dex_reader *reader, uint32_t proto)
{
    struct dex_tables *tables = reader->tables;
    const struct dex_proto_id *id = &tables->protos[proto];
    struct cursor cursor = cursor_from(reader->entry, id->parameters);
    uint32_t count = id->parameters ? cursor_u32(&cursor) : 0;
    if (cursor.overrun || count > cursor_left(&cursor) / sizeof(uint16_t)) {
        return damaged(reader, "the parameters of prototype %" PRIu32 " run past the end", proto);
    }
    if (count > DEX_MAX_PARAMETERS) {
        return too_large(reader,
                         "prototype %" PRIu32 " has %" PRIu32 " parameters; the limit is %d", proto,
                         count, DEX_MAX_PARAMETERS);
    }
    size_t size = strlen("()");
    for (uint32_t i = 0; i <= count; i++) {
        uint32_t type = i < count ? cursor_u16(&cursor) : id->result;
        if (type >= reader->header->types.count) {
            return damaged(reader, "prototype %" PRIu32 " has an index out of range", proto);
        }
        size += dex_descriptor(tables, type).size;
    }
    tables->signature_sizes[proto] = (uint32_t)size;
    return true;
}

static bool read_protos(struct dex_reader *reader)
{
    for (uint32_t i = 0; i < reader->header->protos.count; i++) {
        if (!read_proto(reader, i)) {
            return false;
        }
    }
    return true;
}

/* Returns whether all are final. */
static bool read_fields(struct cursor *cursor, uint64_t count)
{
    uint64_t common = ACCESS_FINAL;
    for (; count > 0 && !cursor->overrun; count--) {
        cursor_varint(cursor);
        common &= cursor_varint(cursor);
    }
    return common != 0;
}

static bool read_code(struct dex_reader *reader, uint32_t method, uint64_t offset)
{
    if (offset == 0) {
        reader->tables->code_offsets[method] = CODE_NONE;
        return true;
    }
    if (offset >= sizeof(struct dex_header) &&
        holds(reader, offset, sizeof(struct dex_code_item))) {
        const struct dex_code_item *code = (const void *)(reader->entry.data + offset);
        uint64_t size = (uint64_t)code->units * sizeof(uint16_t);
        if (holds(reader, offset + sizeof *code, size)) {
            reader->tables->code_offsets[method] = (uint32_t)offset;
            reader->expansion += size;
            return true;
        }
    }
    return damaged(reader, "the code of method %" PRIu32 " is outside the file", method);
}

static bool read_definitions(struct dex_reader *reader, struct dex_class *class,
                             struct cursor *cursor, uint64_t count)
{
    const uint32_t initializer = ACCESS_STATIC | ACCESS_CONSTRUCTOR;
    uint32_t method = 0;
    for (; count > 0; count--) {
        method += (uint32_t)cursor_varint(cursor);
        uint64_t access = cursor_varint(cursor);
        uint64_t code = cursor_varint(cursor);
        if (cursor->overrun) {
            break;
        }
        if (method < class[0].first_method || method >= class[1].first_method) {
            return damaged(reader, "method %" PRIu32 " is not its own", method);
        }
        if (!read_code(reader, method, code)) {
            return false;
        }
        if ((access & ACCESS_NATIVE) || (access & initializer) == initializer) {
            class->clean = false;
        }
    }
    return true;
}

static bool read_class_data(struct dex_reader *reader, struct dex_class *class, uint32_t offset)
{
    struct cursor cursor = cursor_from(reader->entry, offset);
    uint64_t static_fields = cursor_varint(&cursor);
    uint64_t instance_fields = cursor_varint(&cursor);
    uint64_t direct_methods = cursor_varint(&cursor);
    uint64_t virtual_methods = cursor_varint(&cursor);
    class->clean = read_fields(&cursor, static_fields);
    read_fields(&cursor, instance_fields);
    if (!read_definitions(reader, class, &cursor, direct_methods)) {
        return false;
    }
    if (!read_definitions(reader, class, &cursor, virtual_methods)) {
        return false;
    }
    if (cursor.overrun) {
        return damaged(reader, "its data runs past the end");
    }
    return count_read(reader, offset, cursor.at);
}

static bool read_class(struct dex_reader *reader, const struct dex_class_def *def)
{
    uint32_t types = reader->header->types.count;
    if (def->type >= types || (def->superclass >= types && def->superclass != DEX_NO_INDEX)) {
        return damaged(reader, "a type index is out of range");
    }
    struct dex_class *class = &reader->tables->classes[def->type];
    if (class->defined) {
        return damaged(reader, "type %" PRIu32 " is defined twice", def->type);
    }
    class->defined = true;
    class->clean = true;
    class->superclass = def->superclass;
    if (def->data == 0) {
        return true;
    }
    return read_class_data(reader, class, def->data);
}

/* Notes which classes are clean, and where their code lies. */
static bool read_classes(struct dex_reader *reader)
{
    for (uint32_t i = 0; i < reader->header->classes.count; i++) {
        if (!read_class(reader, &reader->defs[i])) {
            return error_wrap(reader->error, "class %" PRIu32, i);
        }
    }
    return true;
}

static bool check_expansion(struct dex_reader *reader)
{
    for (uint32_t i = 0; i < reader->header->methods.count; i++) {
        reader->expansion += dex_method_text_size(reader->tables, i);
    }
    if (reader->expansion > (uint64_t)reader->header->file_size * DEX_MAX_EXPANSION) {
        return too_large(reader,
                         "the methods' names and code expand to over %d times the file's size",
                         DEX_MAX_EXPANSION);
    }
    return true;
}

static bool read_dex(struct dex_reader *reader, size_t offset)
{
    /* Each step relies on what those before it checked. */
    static bool (*const steps[])(struct dex_reader *) = {
        find_sections, allocate_tables, read_types,   read_methods,
        read_names,    read_protos,     read_classes, check_expansion,
    };

    if (!read_header(reader, offset)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (!steps[i](reader)) {
            return false;
        }
    }
    return true;
}

bool dex_open(struct dex *dex, struct span entry, size_t offset, uint32_t checksum,
              uint32_t other_checksum, struct error *error)
{
    *dex = (struct dex){.tables = calloc(1, sizeof *dex->tables)};
    if (!dex->tables) {
        return error_no_memory(error);
    }
    dex->tables->entry = entry.data;
    entry.size = MIN(entry.size, UINT32_MAX); /* as far as an offset reaches */
    struct dex_reader reader = {.entry = entry, .tables = dex->tables, .error = error};
    if (!read_dex(&reader, offset)) {
        dex_close(dex);
        return false;
    }
    dex->id = (struct dex_id){checksum, reader.header->methods.count, reader.header->types.count};
    dex->other_checksum = other_checksum;
    return true;
}

void dex_close(struct dex *dex)
{
    if (dex->tables) {
        arena_fini(&dex->tables->arena);
        free(dex->tables);
    }
    *dex = (struct dex){0};
}
