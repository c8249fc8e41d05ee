#include "dex/mapping.h"

#include "base/intern_table.h"
#include "dex/descriptor.h"
#include "dex/dex_names.h"

struct mapped_class {
    /* MAPPING_MAX_DIMENSIONS brackets precede each, so an array's name needs no memory. */
    const char *raw;
    const char *source;
    struct span methods;
};

struct mapping {
    const char *id;
    uint8_t flags;
    VEC(struct mapped_class) classes;
    struct intern_table raw_names; /* numbered as the classes are */
    struct intern_table source_names;
    VEC(size_t) class_of_source; /* by number in `source_names` */
    struct arena arena;
};

void mapping_free(struct mapping *mapping)
{
    if (mapping) {
        vec_free(&mapping->classes);
        intern_table_fini(&mapping->raw_names);
        intern_table_fini(&mapping->source_names);
        vec_free(&mapping->class_of_source);
        arena_fini(&mapping->arena);
        free(mapping);
    }
}

static bool damaged(struct error *error)
{
    return error_set(error, ERROR_CORRUPT, "the stored mapping is damaged");
}

bool mapping_next_method(struct cursor *methods, struct mapped_method *method)
{
    if (cursor_left(methods) == 0) {
        return false;
    }
    method->flags = cursor_u8(methods);
    method->raw_name = cursor_string(methods);
    method->owner = cursor_string(methods);
    method->name = cursor_string(methods);
    method->signature = cursor_string(methods);
    method->raw_signature = cursor_string(methods);
    return !methods->overrun;
}

static bool is_class(const char *text)
{
    struct span name = span_of_text(text);

    if (text[0] != 'L' || name.size > DEX_MAX_NAME_BYTES) {
        return false;
    }
    return dex_is_descriptor(name);
}

static bool methods_are_sound(struct span bytes)
{
    struct cursor in = cursor_over(bytes);

    for (struct mapped_method method; mapping_next_method(&in, &method);) {
        if (*method.owner && !is_class(method.owner)) {
            return false;
        }
        if (!dex_is_method_name(span_of_text(method.name)) || !dex_is_signature(method.signature)) {
            return false;
        }
    }
    return !in.overrun;
}

/* Returns NULL if memory runs out. */
static const char *copy_behind_brackets(struct arena *arena, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = arena_array(arena, MAPPING_MAX_DIMENSIONS + size, 1);

    if (!copy) {
        return NULL;
    }
    memset(copy, '[', MAPPING_MAX_DIMENSIONS);
    return memcpy(copy + MAPPING_MAX_DIMENSIONS, text, size);
}

static bool index_class(struct mapping *mapping, struct mapped_class class, struct error *error)
{
    size_t place = mapping->classes.count;
    size_t number;

    if (!intern_table_add(&mapping->raw_names, span_of_text(class.raw), &number, error)) {
        return false;
    }
    if (number != place) {
        return damaged(error); /* two classes have one raw name */
    }
    if (!intern_table_add(&mapping->source_names, span_of_text(class.source), &number, error)) {
        return false;
    }
    if (number == mapping->class_of_source.count && !vec_push(&mapping->class_of_source, place)) {
        return error_no_memory(error);
    }
    if (!vec_push(&mapping->classes, class)) {
        return error_no_memory(error);
    }
    return true;
}

static bool read_class(struct mapping *mapping, struct cursor *in, struct error *error)
{
    const char *raw = cursor_string(in);
    const char *source = cursor_string(in);
    struct mapped_class class = {.methods = cursor_take(in, cursor_u32(in))};

    if (in->overrun || !methods_are_sound(class.methods)) {
        return damaged(error);
    }
    if (!is_class(raw) || !is_class(source)) {
        return damaged(error);
    }
    class.raw = copy_behind_brackets(&mapping->arena, raw);
    class.source = copy_behind_brackets(&mapping->arena, source);
    if (!class.raw || !class.source) {
        return error_no_memory(error);
    }
    return index_class(mapping, class, error);
}

static bool read_all(struct mapping *mapping, struct span reduced, struct error *error)
{
    struct cursor in = cursor_over(reduced);
    const char *magic = cursor_string(&in);

    mapping->flags = cursor_u8(&in);
    mapping->id = cursor_string(&in);
    if (in.overrun || strcmp(magic, MAPPING_MAGIC) != 0) {
        return damaged(error);
    }
    while (cursor_left(&in) > 0) {
        if (!read_class(mapping, &in, error)) {
            return false;
        }
    }
    return true;
}

bool mapping_open(struct span reduced, struct mapping **mapping, struct error *error)
{
    *mapping = calloc(1, sizeof **mapping);
    if (!*mapping) {
        return error_no_memory(error);
    }
    if (!read_all(*mapping, reduced, error)) {
        mapping_free(*mapping);
        *mapping = NULL;
        return false;
    }
    return true;
}

const char *mapping_id(const struct mapping *mapping)
{
    return mapping->id;
}

bool mapping_hides_signatures(const struct mapping *mapping)
{
    return mapping->flags & MAPPING_HIDES_SIGNATURES;
}

static const struct mapped_class *find_raw(const struct mapping *mapping, struct span raw)
{
    size_t number;

    if (!intern_table_find(&mapping->raw_names, raw, &number)) {
        return NULL;
    }
    return &mapping->classes.at[number];
}

/* These two give a listed class's other name, or NULL. */
typedef const char *class_renamer(const struct mapping *mapping, struct span name);

static const char *source_of(const struct mapping *mapping, struct span raw)
{
    const struct mapped_class *class = find_raw(mapping, raw);
    return class ? class->source : NULL;
}

static const char *raw_of(const struct mapping *mapping, struct span source)
{
    size_t number;

    if (!intern_table_find(&mapping->source_names, source, &number)) {
        return NULL;
    }
    return mapping->classes.at[mapping->class_of_source.at[number]].raw;
}

size_t mapping_class_count(const struct mapping *mapping)
{
    return mapping->classes.count;
}

bool mapping_lists_class(const struct mapping *mapping, const char *raw)
{
    return find_raw(mapping, span_of_text(raw)) != NULL;
}

static const char *array_of(const char *listed, size_t dimensions)
{
    return dimensions <= MAPPING_MAX_DIMENSIONS ? listed - dimensions : NULL;
}

const char *mapping_source_type(const struct mapping *mapping, const char *raw)
{
    size_t dimensions = strspn(raw, "[");
    const char *source = source_of(mapping, span_of_text(raw + dimensions));

    return source ? array_of(source, dimensions) : raw;
}

const char *mapping_raw_type(const struct mapping *mapping, const char *source)
{
    size_t dimensions = strspn(source, "[");
    const char *raw = raw_of(mapping, span_of_text(source + dimensions));

    if (raw) {
        return array_of(raw, dimensions);
    }
    return mapping_lists_class(mapping, source + dimensions) ? NULL : source;
}

static void append_renamed(const struct mapping *mapping, class_renamer *rename_class,
                           const char *text, struct buffer *out)
{
    while (*text) {
        struct span part = {(const uint8_t *)text, *text == 'L' ? strcspn(text, ";") + 1 : 1};
        const char *renamed = *text == 'L' ? rename_class(mapping, part) : NULL;
        if (renamed) {
            buffer_text(out, renamed);
        } else {
            buffer_append(out, part.data, part.size);
        }
        text += part.size;
    }
}

void mapping_append_source(const struct mapping *mapping, const char *raw, struct buffer *out)
{
    append_renamed(mapping, source_of, raw, out);
}

void mapping_append_raw(const struct mapping *mapping, const char *source, struct buffer *out)
{
    append_renamed(mapping, raw_of, source, out);
}

struct cursor mapping_methods(const struct mapping *mapping, const char *raw_class)
{
    const struct mapped_class *class = find_raw(mapping, span_of_text(raw_class));
    return cursor_over(class ? class->methods : (struct span){0});
}

enum {
    MAX_ALTERNATIVES = 8
};

struct frame_name {
    const char *owner;
    const char *name;
};

struct frame_names {
    struct frame_name at[MAX_ALTERNATIVES];
    size_t count;
    bool has_more;
};

/* The frame's class, or NULL if it is not listed. Uses the room past the end of `scratch`. */
static const struct mapped_class *find_frame(const struct mapping *mapping, const char *frame,
                                             struct buffer *scratch, struct dex_spelling *name)
{
    const char *dot = strrchr(frame, '.');
    struct dex_spelling class;
    size_t start = scratch->size;

    if (!dot || !dex_spell(span_of_text(dot + 1), name)) {
        return NULL;
    }
    struct span dotted = {(const uint8_t *)frame, (size_t)(dot - frame)};
    /* A frame never spells its class as a descriptor. */
    if (!dex_spell(dotted, &class) || strchr(class.text, ';')) {
        return NULL;
    }
    append_class_descriptor(scratch, class.text);
    if (scratch->failed) {
        return NULL;
    }
    struct span descriptor = {scratch->data + start, scratch->size - start};
    scratch->size = start;
    return find_raw(mapping, descriptor);
}

static void add_alternative(struct frame_names *list, struct frame_name added)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!strcmp(list->at[i].owner, added.owner) && !strcmp(list->at[i].name, added.name)) {
            return;
        }
    }
    if (list->count == MAX_ALTERNATIVES) {
        list->has_more = true;
    } else {
        list->at[list->count++] = added;
    }
}

void mapping_append_frame(const struct mapping *mapping, const char *frame, struct buffer *out)
{
    struct dex_spelling raw_name;
    struct frame_names list = {0};

    const struct mapped_class *listed = find_frame(mapping, frame, out, &raw_name);
    if (!listed) {
        buffer_text(out, frame);
        return;
    }
    const char *class = listed->source;
    struct cursor methods = cursor_over(listed->methods);
    for (struct mapped_method method; mapping_next_method(&methods, &method);) {
        int order = strcmp(method.raw_name, raw_name.text);
        if (order > 0) {
            break; /* they are sorted by raw name */
        }
        if (order == 0) {
            const char *owner = mapped_method_moved(&method) ? method.owner : class;
            add_alternative(&list, (struct frame_name){owner, method.name});
        }
    }
    /* A method without an entry kept its name. */
    if (list.count == 0) {
        add_alternative(&list, (struct frame_name){class, raw_name.text});
    }
    for (size_t i = 0; i < list.count; i++) {
        buffer_text(out, i > 0 ? "|" : "");
        append_dotted_name(out, list.at[i].owner);
        buffer_u8(out, '.');
        buffer_text(out, list.at[i].name);
    }
    buffer_text(out, list.has_more ? "|..." : "");
}
