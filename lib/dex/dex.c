/* Looks up names, definitions and calls in the tables that dex_open() made and checked. */
#include "dex/dex.h"

#include "base/cursor.h"
#include "base/vec.h"
#include "dex/dex_names.h"
#include "dex/dex_tables.h"
#include "dex/mapping.h"

size_t dex_next_offset(const struct dex *dex)
{
    return dex->tables->next_offset;
}

const char *dex_raw_type(const struct dex *dex, uint32_t type)
{
    return (const char *)dex_descriptor(dex->tables, type).data;
}

const char *dex_type(const struct dex *dex, uint32_t type)
{
    const struct source_names *source = dex->tables->source;
    return source ? source->types[type] : dex_raw_type(dex, type);
}

/* Compares the item at `index` with the one wanted. */
typedef int item_order(const struct dex *dex, uint32_t index, const void *wanted);

/* The first item that is not below the one wanted, or `end`. */
static uint32_t lower_bound(const struct dex *dex, uint32_t first, uint32_t end,
                            item_order *compare, const void *wanted)
{
    while (first < end) {
        uint32_t middle = first + (end - first) / 2;
        if (compare(dex, middle, wanted) < 0) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return first;
}

/* The first item that equals the one wanted, or DEX_NO_INDEX. */
static uint32_t search(const struct dex *dex, uint32_t first, uint32_t end, item_order *compare,
                       const void *wanted)
{
    uint32_t found = lower_bound(dex, first, end, compare, wanted);
    return found < end && compare(dex, found, wanted) == 0 ? found : DEX_NO_INDEX;
}

static int compare_type(const struct dex *dex, uint32_t type, const void *wanted)
{
    return strcmp(dex_raw_type(dex, type), wanted);
}

static uint32_t find_type(const struct dex *dex, struct span descriptor)
{
    struct dex_spelling wanted;

    if (!dex_spell(descriptor, &wanted)) {
        return DEX_NO_INDEX;
    }
    return search(dex, 0, (uint32_t)dex->id.type_ids, compare_type, wanted.text);
}

uint32_t dex_find_raw_type(const struct dex *dex, const char *descriptor)
{
    return find_type(dex, span_of_text(descriptor));
}

static int compare_source_type(const struct dex *dex, uint32_t place, const void *wanted)
{
    return strcmp(dex_type(dex, dex->tables->source->types_by_name[place]), wanted);
}

uint32_t dex_find_type(const struct dex *dex, const char *descriptor)
{
    const struct source_names *source = dex->tables->source;
    struct dex_spelling wanted;

    if (!source) {
        return dex_find_raw_type(dex, descriptor);
    }
    if (!dex_spell(span_of_text(descriptor), &wanted)) {
        return DEX_NO_INDEX;
    }
    uint32_t place = search(dex, 0, (uint32_t)dex->id.type_ids, compare_source_type, wanted.text);
    return place == DEX_NO_INDEX ? place : source->types_by_name[place];
}

bool dex_defines_type(const struct dex *dex, uint32_t type)
{
    return dex->tables->classes[type].defined;
}

bool dex_class_is_clean(const struct dex *dex, uint32_t type)
{
    return dex->tables->classes[type].clean;
}

uint32_t dex_superclass(const struct dex *dex, uint32_t type)
{
    return dex_defines_type(dex, type) ? dex->tables->classes[type].superclass : DEX_NO_INDEX;
}

static uint8_t *put(uint8_t *out, struct span text)
{
    memcpy(out, text.data, text.size);
    return out + text.size;
}

void dex_append_method(const struct dex *dex, uint32_t method, struct buffer *out)
{
    const struct dex_tables *tables = dex->tables;
    if (tables->source) {
        buffer_text(out, dex_source_owner(dex, method));
        buffer_text(out, "->");
        buffer_text(out, dex_source_member(dex, method));
        return;
    }
    size_t size = dex_method_text_size(tables, method);
    uint8_t *at = buffer_reserve(out, size);
    if (!at) {
        return;
    }
    const struct dex_method_id *id = &tables->methods[method];
    const struct dex_type_list *parameters = dex_parameters(tables, id->proto);
    at = put(at, dex_descriptor(tables, id->owner));
    at = put(at, span_of_text("->"));
    at = put(at, dex_name(tables, id->name));
    *at++ = '(';
    for (uint32_t i = 0; i < parameters->count; i++) {
        at = put(at, dex_descriptor(tables, parameters->types[i]));
    }
    *at++ = ')';
    put(at, dex_descriptor(tables, tables->protos[id->proto].result));
    out->size += size;
}

uint32_t dex_method_class(const struct dex *dex, uint32_t method)
{
    return dex->tables->methods[method].owner;
}

void dex_class_methods(const struct dex *dex, uint32_t type, uint32_t *first, uint32_t *end)
{
    *first = dex->tables->classes[type].first_method;
    *end = dex->tables->classes[type + 1].first_method;
}

struct wanted_method {
    struct dex_spelling name;
    uint32_t result;
    uint32_t count;
    uint32_t parameters[DEX_MAX_PARAMETERS];
};

/* False if no method of this dex file can be written so. */
static bool parse_method(const struct dex *dex, const char *text, struct wanted_method *wanted)
{
    const char *at = strchr(text, '(');
    if (!at || !dex_spell((struct span){(const uint8_t *)text, at - text}, &wanted->name)) {
        return false;
    }
    wanted->count = 0;
    for (at++; *at != ')';) {
        size_t size = dex_descriptor_size(at);
        uint32_t type = find_type(dex, (struct span){(const uint8_t *)at, size});
        if (type == DEX_NO_INDEX || wanted->count == DEX_MAX_PARAMETERS) {
            return false;
        }
        wanted->parameters[wanted->count++] = type;
        at += size;
    }
    wanted->result = dex_find_raw_type(dex, at + 1);
    return wanted->result != DEX_NO_INDEX;
}

/* A class's methods are sorted by name, then result, then parameters. */
static int compare_method(const struct dex *dex, uint32_t method, const void *context)
{
    const struct wanted_method *wanted = context;
    const struct dex_tables *tables = dex->tables;
    const struct dex_method_id *id = &tables->methods[method];
    int order = strcmp((const char *)dex_name(tables, id->name).data, wanted->name.text);
    if (order != 0) {
        return order;
    }
    const struct dex_type_list *parameters = dex_parameters(tables, id->proto);
    order = COMPARE(tables->protos[id->proto].result, wanted->result);
    for (uint32_t i = 0; order == 0 && i < MIN(parameters->count, wanted->count); i++) {
        order = COMPARE(parameters->types[i], wanted->parameters[i]);
    }
    return order != 0 ? order : COMPARE(parameters->count, wanted->count);
}

uint32_t dex_find_raw_method(const struct dex *dex, uint32_t type, const char *name_and_signature)
{
    uint32_t first;
    uint32_t end;
    struct wanted_method wanted;
    dex_class_methods(dex, type, &first, &end);
    if (first == end || !parse_method(dex, name_and_signature, &wanted)) {
        return DEX_NO_INDEX;
    }
    return search(dex, first, end, compare_method, &wanted);
}

uint32_t dex_find_method(const struct dex *dex, uint32_t type, const char *name_and_signature)
{
    if (dex->tables->source) {
        return dex_find_source_method(dex, dex_type(dex, type), name_and_signature);
    }
    return dex_find_raw_method(dex, type, name_and_signature);
}

bool dex_defines_method(const struct dex *dex, uint32_t method)
{
    return dex->tables->code_offsets[method] != CODE_NOT_DEFINED;
}

const char *dex_raw_method_name(const struct dex *dex, uint32_t method)
{
    return (const char *)dex_name(dex->tables, dex->tables->methods[method].name).data;
}

static int compare_raw_name(const struct dex *dex, uint32_t method, const void *wanted)
{
    return strcmp(dex_raw_method_name(dex, method), wanted);
}

void dex_raw_overloads(const struct dex *dex, uint32_t type, const char *name, uint32_t *first,
                       uint32_t *end)
{
    uint32_t class_end;

    dex_class_methods(dex, type, first, &class_end);
    *first = lower_bound(dex, *first, class_end, compare_raw_name, name);
    *end = *first;
    while (*end < class_end && compare_raw_name(dex, *end, name) == 0) {
        ++*end;
    }
}

const struct mapping *dex_mapping(const struct dex *dex)
{
    return dex->tables->source ? dex->tables->source->mapping : NULL;
}

const char *dex_source_owner(const struct dex *dex, uint32_t method)
{
    return dex->tables->source->methods[method].owner;
}

const char *dex_source_member(const struct dex *dex, uint32_t method)
{
    return dex->tables->source->methods[method].member;
}

static int compare_source_method(const struct dex *dex, uint32_t place, const void *wanted)
{
    const struct source_names *source = dex->tables->source;
    return source_methods_compare(&source->methods[source->methods_by_name[place]], wanted);
}

uint32_t dex_find_source_method(const struct dex *dex, const char *owner, const char *member)
{
    const struct source_names *source = dex->tables->source;
    struct source_method wanted = {.owner = owner, .member = member};

    if (!source) {
        return DEX_NO_INDEX;
    }
    uint32_t place = search(dex, 0, (uint32_t)dex->id.method_ids, compare_source_method, &wanted);
    return place == DEX_NO_INDEX ? place : source->methods_by_name[place];
}

bool dex_method_moved(const struct dex *dex, uint32_t method)
{
    return dex->tables->source && dex->tables->source->methods[method].moved;
}

bool dex_method_is_stand_in(const struct dex *dex, uint32_t method)
{
    return dex->tables->source && dex->tables->source->methods[method].is_stand_in;
}

const char *dex_source_descriptor(const struct dex *dex, const char *raw)
{
    return dex_mapping(dex) ? mapping_source_type(dex_mapping(dex), raw) : raw;
}

const char *dex_raw_descriptor(const struct dex *dex, const char *source)
{
    return dex_mapping(dex) ? mapping_raw_type(dex_mapping(dex), source) : source;
}

/* From here on: instructions. dex_open() checked only where they lie, so cursors read them. */

/* A table in the code starts as a nop, with its kind in the high byte. */
enum {
    PAYLOAD_PACKED_SWITCH = 0x0100,
    PAYLOAD_SPARSE_SWITCH = 0x0200,
    PAYLOAD_ARRAY_DATA = 0x0300,
};

/* The 16-bit units in each instruction, by opcode. An unused opcode has one. */
static const char widths[] = "1123123123111111" /* 00 */
                             "1112322352232112" /* 10 */
                             "2122333112333222" /* 20 */
                             "2222222222222211" /* 30 */
                             "1111222222222222" /* 40 */
                             "2222222222222222" /* 50 */
                             "2222222222222233" /* 60 */
                             "3331333331111111" /* 70 */
                             "1111111111111111" /* 80 */
                             "2222222222222222" /* 90 */
                             "2222222222222222" /* a0 */
                             "1111111111111111" /* b0 */
                             "1111111111111111" /* c0 */
                             "2222222222222222" /* d0 */
                             "2221111111111111" /* e0 */
                             "1111111111443322" /* f0 */;

struct span dex_method_code(const struct dex *dex, uint32_t method)
{
    uint32_t offset = dex->tables->code_offsets[method];
    if (offset == CODE_NOT_DEFINED || offset == CODE_NONE) {
        return (struct span){0};
    }
    const struct dex_code_item *code = (const void *)(dex->tables->entry + offset);
    return (struct span){(const uint8_t *)(code + 1), code->units * sizeof(uint16_t)};
}

static struct cursor instruction_at(struct span code, uint64_t pc)
{
    return cursor_from(code, pc * sizeof(uint16_t));
}

static uint64_t width_at(struct span code, uint64_t pc)
{
    struct cursor cursor = instruction_at(code, pc);
    uint16_t first = cursor_u16(&cursor);
    uint64_t size = cursor_u16(&cursor);
    switch (first) {
    case PAYLOAD_PACKED_SWITCH:
        return 4 + size * 2;
    case PAYLOAD_SPARSE_SWITCH:
        return 2 + size * 4;
    case PAYLOAD_ARRAY_DATA:
        return 4 + (size * cursor_u32(&cursor) + 1) / 2;
    default:
        return (uint64_t)(widths[first & 0xff] - '0');
    }
}

static uint32_t target_at(const struct dex *dex, struct span code, uint64_t pc)
{
    struct cursor cursor = instruction_at(code, pc);
    uint8_t opcode = (uint8_t)cursor_u16(&cursor);
    uint32_t target = cursor_u16(&cursor);
    bool is_virtual = opcode == OP_INVOKE_VIRTUAL || opcode == OP_INVOKE_VIRTUAL_RANGE;
    bool is_interface = opcode == OP_INVOKE_INTERFACE || opcode == OP_INVOKE_INTERFACE_RANGE;

    if (!is_virtual && !is_interface) {
        return DEX_NO_INDEX;
    }
    return !cursor.overrun && target < dex->id.method_ids ? target : DEX_NO_INDEX;
}

uint32_t dex_call_target(const struct dex *dex, uint32_t method, uint32_t pc)
{
    return target_at(dex, dex_method_code(dex, method), pc);
}

uint32_t dex_next_call(const struct dex *dex, uint32_t method, uint32_t pc)
{
    struct span code = dex_method_code(dex, method);
    uint64_t at = pc == DEX_NO_INDEX ? 0 : pc + width_at(code, pc);
    for (; at < code.size / sizeof(uint16_t); at += width_at(code, at)) {
        if (target_at(dex, code, at) != DEX_NO_INDEX) {
            return (uint32_t)at;
        }
    }
    return DEX_NO_INDEX;
}
