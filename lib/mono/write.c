/* Writes records on demand, as Mono's own writers do. mono_read.c has the layout. */
#include <assert.h>

#include "mono/key.h"
#include "mono/mono.h"

#define UNKNOWN_MVID "00000000-0000-0000-0000-000000000000"

struct ids {
    VEC_FIELDS(uint32_t);
};

struct mono_writer {
    struct buffer *out;
    uint32_t next_id;
    struct intern_table names; /* of the listed modules */
    struct strings mvids;      /* beside them */
    /* The modules and types written so far. A type's key has a NUL, which no module's name has. */
    struct intern_table written;
    struct ids ids; /* beside them */
};

static bool write_type(struct mono_writer *writer, struct span key, uint32_t *id,
                       struct error *error);

static uint32_t begin_record(struct mono_writer *writer, enum mono_record kind)
{
    buffer_u8(writer->out, kind);
    buffer_u32(writer->out, writer->next_id);
    return writer->next_id++;
}

static void put_string(struct buffer *out, const char *text)
{
    buffer_u32(out, (uint32_t)strlen(text));
    buffer_text(out, text);
}

static bool was_written(const struct mono_writer *writer, struct span key, uint32_t *id)
{
    size_t number;
    bool found = intern_table_find(&writer->written, key, &number);

    assert(!found || number < writer->ids.count);
    *id = found ? writer->ids.at[number] : 0;
    return found;
}

static bool remember(struct mono_writer *writer, struct span key, uint32_t id, struct error *error)
{
    size_t number;
    return (vec_push(&writer->ids, id) || error_no_memory(error)) &&
           intern_table_add(&writer->written, key, &number, error);
}

static bool damaged(struct error *error)
{
    return error_set(error, ERROR_CORRUPT, "a stored Mono method is damaged");
}

static bool write_module(struct mono_writer *writer, const char *name, uint32_t *id,
                         struct error *error)
{
    size_t listed;

    if (was_written(writer, span_of_text(name), id)) {
        return true;
    }
    *id = begin_record(writer, MONO_IMAGE);
    put_string(writer->out, name);
    bool known = intern_table_find(&writer->names, span_of_text(name), &listed);
    assert(!known || listed < writer->mvids.count);
    put_string(writer->out, known ? writer->mvids.at[listed] : UNKNOWN_MVID);
    return remember(writer, span_of_text(name), *id, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): a key that parses has a bounded depth */
static bool write_arguments(struct mono_writer *writer, struct span arguments, uint32_t *id,
                            struct error *error)
{
    struct mono_arguments list = mono_arguments_open(arguments);
    struct ids types = {0};
    bool ok = true;

    for (struct span type; ok && mono_arguments_next(&list, &type);) {
        ok = (vec_push(&types, 0) || error_no_memory(error)) &&
             write_type(writer, type, vec_last(&types), error);
    }
    *id = (uint32_t)MONO_NO_ID;
    if (list.present) {
        *id = begin_record(writer, MONO_GINST);
        buffer_u32(writer->out, (uint32_t)types.count);
        buffer_append(writer->out, types.at, types.count * sizeof *types.at);
    }
    vec_free(&types);
    return ok;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool write_type(struct mono_writer *writer, struct span key, uint32_t *id,
                       struct error *error)
{
    struct mono_type type;
    uint32_t module;
    uint32_t arguments;

    if (was_written(writer, key, id)) {
        return true;
    }
    if (!(mono_type_parse(key, &type) || damaged(error)) ||
        !write_module(writer, type.module, &module, error) ||
        !write_arguments(writer, type.arguments, &arguments, error)) {
        return false;
    }
    *id = begin_record(writer, MONO_TYPE);
    buffer_u8(writer->out, MONO_TYPE_TAG);
    buffer_u32(writer->out, module);
    buffer_u32(writer->out, arguments);
    put_string(writer->out, type.name);
    return remember(writer, key, *id, error);
}

static bool write_method(struct mono_writer *writer, struct span key, struct error *error)
{
    struct mono_method method;
    uint32_t type;
    uint32_t arguments;

    if (!(mono_method_parse(key, &method) || damaged(error)) ||
        !write_type(writer, method.type, &type, error) ||
        !write_arguments(writer, method.arguments, &arguments, error)) {
        return false;
    }
    begin_record(writer, MONO_METHOD);
    buffer_u32(writer->out, type);
    buffer_u32(writer->out, arguments);
    buffer_u32(writer->out, method.parameters);
    put_string(writer->out, method.name);
    put_string(writer->out, method.signature);
    return true;
}

static bool list_module(struct mono_writer *writer, struct mono_module module, struct error *error)
{
    size_t number;

    return intern_table_add(&writer->names, span_of_text(module.name), &number, error) &&
           (number < writer->mvids.count || vec_push(&writer->mvids, module.mvid) ||
            error_no_memory(error));
}

bool mono_write(const struct mono_profile *profile, struct buffer *out, struct error *error)
{
    struct mono_writer writer = {.out = out};
    uint32_t id;
    bool ok = true;

    buffer_text(out, MONO_MAGIC);
    buffer_u32(out, MONO_VERSION);
    for (size_t i = 0; ok && i < profile->modules.count; i++) {
        ok = list_module(&writer, profile->modules.at[i], error);
    }
    for (size_t i = 0; ok && i < profile->methods.count; i++) {
        ok = write_method(&writer, profile->methods.at[i], error);
    }
    for (size_t i = 0; ok && !profile->methods_only && i < profile->types.count; i++) {
        ok = write_type(&writer, profile->types.at[i], &id, error);
    }
    for (size_t i = 0; ok && !profile->methods_only && i < profile->modules.count; i++) {
        ok = write_module(&writer, profile->modules.at[i].name, &id, error);
    }
    buffer_u8(out, MONO_END);
    buffer_u32(out, 0);
    intern_table_fini(&writer.names);
    vec_free(&writer.mvids);
    intern_table_fini(&writer.written);
    vec_free(&writer.ids);
    return ok && buffer_check(out, error);
}
