/* Checks the class definitions, and notes which classes are clean and where their code lies. */
#include "dex/dex_reader.h"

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
    struct cursor cursor = cursor_at(reader, offset);
    uint64_t static_fields = cursor_varint(&cursor);
    uint64_t instance_fields = cursor_varint(&cursor);
    uint64_t direct_methods = cursor_varint(&cursor);
    uint64_t virtual_methods = cursor_varint(&cursor);
    class->clean = read_fields(&cursor, static_fields);
    read_fields(&cursor, instance_fields);
    if (!read_definitions(reader, class, &cursor, direct_methods) ||
        !read_definitions(reader, class, &cursor, virtual_methods)) {
        return false;
    }
    return cursor.overrun ? damaged(reader, "its data runs past the end")
                          : count_read(reader, offset, cursor.at);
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
    return def->data == 0 || read_class_data(reader, class, def->data);
}

bool dex_read_classes(struct dex_reader *reader, const struct dex_class_def *defs)
{
    for (uint32_t i = 0; i < reader->header->classes.count; i++) {
        if (!read_class(reader, &defs[i])) {
            return error_wrap(reader->error, "class %" PRIu32, i);
        }
    }
    return true;
}
