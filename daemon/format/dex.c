/* Answers questions about names and definitions from the tables that dex_open() made. */
#include "format/dex.h"

#include "base/vec.h"
#include "format/dex_names.h"
#include "format/dex_tables.h"

size_t dex_next_offset(const struct dex *dex)
{
    return dex->tables->next_offset;
}

const char *dex_type(const struct dex *dex, uint32_t type)
{
    return (const char *)dex_descriptor(dex->tables, type).data;
}

/* Compares the item at `index` with the one wanted. */
typedef int item_order(const struct dex *dex, uint32_t index, const void *wanted);

static uint32_t search(const struct dex *dex, uint32_t first, uint32_t end, item_order *compare,
                       const void *wanted)
{
    while (first < end) {
        uint32_t middle = first + (end - first) / 2;
        int order = compare(dex, middle, wanted);
        if (order == 0) {
            return middle;
        }
        if (order < 0) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return DEX_NO_INDEX;
}

static int compare_type(const struct dex *dex, uint32_t type, const void *wanted)
{
    return strcmp(dex_type(dex, type), wanted);
}

static uint32_t find_type(const struct dex *dex, struct span descriptor)
{
    struct dex_spelling wanted;
    return dex_spell(descriptor, &wanted)
               ? search(dex, 0, (uint32_t)dex->id.type_ids, compare_type, wanted.text)
               : DEX_NO_INDEX;
}

uint32_t dex_find_type(const struct dex *dex, const char *descriptor)
{
    return find_type(dex, span_of_text(descriptor));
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
    wanted->result = dex_find_type(dex, at + 1);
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

uint32_t dex_find_method(const struct dex *dex, uint32_t type, const char *name_and_signature)
{
    uint32_t first;
    uint32_t end;
    struct wanted_method wanted;
    dex_class_methods(dex, type, &first, &end);
    return first < end && parse_method(dex, name_and_signature, &wanted)
               ? search(dex, first, end, compare_method, &wanted)
               : DEX_NO_INDEX;
}

bool dex_defines_method(const struct dex *dex, uint32_t method)
{
    return dex->tables->code_offsets[method] != CODE_NOT_DEFINED;
}
