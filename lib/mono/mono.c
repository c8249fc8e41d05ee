/*
 * Reads and writes the file. The reader spells out each record as a key, within limits, since
 * nested references can make a small file very large. The writer turns keys back into records.
 *
 * After the header, a record is a u8 kind, an i32 id and a body. A string has an i32 size.
 *
 *   IMAGE   name, MVID
 *   TYPE    u8 tag, IMAGE id, GINST id or -1, name
 *   GINST   i32 n, n TYPE ids
 *   METHOD  TYPE id, GINST id or -1, i32 parameter count, name, signature
 */
#include "mono/mono.h"

#include <assert.h>

#include "base/cursor.h"
#include "mono/key.h"

enum {
    SMALL_FILE_ALLOWANCE = 1 << 20,
    MAX_MVID_BYTES = 255
};

/* What a record contributes to the keys that refer to it. */
struct mono_node {
    enum mono_record kind;
    int depth;
    struct span key;
};

struct mono_reader {
    struct mono_profile *profile;
    struct cursor in;
    struct intern_table ids;
    VEC(struct mono_node) nodes; /* by the id's number */
    struct buffer key;           /* of the record being read */
    int depth;                   /* of that record's generic arguments */
    size_t spent;
    size_t allowance;
};

static const char *const kind_names[] = {"end", "module", "type", "generic instance", "method"};

void mono_profile_fini(struct mono_profile *profile)
{
    vec_free(&profile->modules);
    vec_free(&profile->types);
    vec_free(&profile->methods);
    arena_fini(&profile->arena);
}

static bool check_whole(const struct mono_reader *reader, struct error *error)
{
    if (reader->in.overrun) {
        return error_set(error, ERROR_BAD_FILE, "the file is cut short");
    }
    return true;
}

static bool read_count(struct mono_reader *reader, uint32_t *count, struct error *error)
{
    *count = cursor_u32(&reader->in);
    if (!check_whole(reader, error)) {
        return false;
    }
    if (*count > INT32_MAX) {
        return error_set(error, ERROR_BAD_FILE, "the size or count %d is negative",
                         (int32_t)*count);
    }
    return true;
}

static bool spend(struct mono_reader *reader, uint64_t bytes, struct error *error)
{
    if (bytes > reader->allowance - reader->spent) {
        return error_set(error, ERROR_TOO_LARGE,
                         "with their generic arguments spelled out, the names pass %zu bytes, the "
                         "limit for a file of this size",
                         reader->allowance);
    }
    reader->spent += bytes;
    return true;
}

static bool extend_key(struct mono_reader *reader, struct span part, struct error *error)
{
    if (reader->key.size + part.size > MONO_MAX_KEY_BYTES) {
        return error_set(error, ERROR_TOO_LARGE,
                         "with its generic arguments spelled out, a name passes the limit of %d "
                         "bytes",
                         MONO_MAX_KEY_BYTES);
    }
    buffer_append(&reader->key, part.data, part.size);
    return spend(reader, part.size, error);
}

static bool read_string(struct mono_reader *reader, struct span *text, struct error *error)
{
    uint32_t size;

    if (!read_count(reader, &size, error)) {
        return false;
    }
    *text = cursor_take(&reader->in, size);
    if (!check_whole(reader, error)) {
        return false;
    }
    if (text->size > 0 && memchr(text->data, '\0', text->size)) {
        return error_set(error, ERROR_BAD_FILE, "a name has a zero byte in it");
    }
    return true;
}

static bool add_string(struct mono_reader *reader, struct span *text, struct error *error)
{
    if (!read_string(reader, text, error)) {
        return false;
    }
    if (!extend_key(reader, *text, error)) {
        return false;
    }
    return extend_key(reader, (struct span){(const uint8_t *)"", 1}, error);
}

static bool add_reference(struct mono_reader *reader, uint32_t id, enum mono_record kind,
                          struct error *error)
{
    size_t number;

    if (!check_whole(reader, error)) {
        return false;
    }
    if (kind == MONO_GINST && (int32_t)id == MONO_NO_ID) {
        buffer_varint(&reader->key, 0);
        return true;
    }
    bool known = intern_table_find(&reader->ids, SPAN_OF(id), &number);
    if (!known || reader->nodes.at[number].kind != kind) {
        return error_set(error, ERROR_BAD_FILE, "it refers to %s %d, which no earlier record is",
                         kind_names[kind], (int32_t)id);
    }
    reader->depth = MAX(reader->depth, reader->nodes.at[number].depth);
    return extend_key(reader, reader->nodes.at[number].key, error);
}

static bool read_image(struct mono_reader *reader, struct error *error)
{
    struct mono_profile *profile = reader->profile;
    struct span name;
    struct span mvid;

    if (!add_string(reader, &name, error)) {
        return false;
    }
    if (!read_string(reader, &mvid, error)) {
        return false;
    }
    if (mvid.size > MAX_MVID_BYTES) {
        return error_set(error, ERROR_BAD_FILE, "its MVID has %zu bytes, and should have 36",
                         mvid.size);
    }
    struct mono_module module = {arena_copy(&profile->arena, name.data, name.size),
                                 arena_copy(&profile->arena, mvid.data, mvid.size)};
    if (!module.name || !module.mvid || !vec_push(&profile->modules, module)) {
        return error_no_memory(error);
    }
    return true;
}

static bool read_type(struct mono_reader *reader, struct error *error)
{
    uint8_t tag = cursor_u8(&reader->in);
    uint32_t image = cursor_u32(&reader->in);
    uint32_t arguments = cursor_u32(&reader->in);
    struct span name;

    if (!check_whole(reader, error)) {
        return false;
    }
    if (tag != MONO_TYPE_TAG) {
        return error_set(error, ERROR_BAD_FILE, "the type tag 0x%02x is unknown", tag);
    }
    if (!add_reference(reader, image, MONO_IMAGE, error)) {
        return false;
    }
    if (!add_string(reader, &name, error)) {
        return false;
    }
    if (!memchr(name.data, '.', name.size)) {
        return error_set(error, ERROR_BAD_FILE,
                         "a type's name has no dot, which would abort Mono's compiler");
    }
    return add_reference(reader, arguments, MONO_GINST, error);
}

static bool read_arguments(struct mono_reader *reader, struct error *error)
{
    uint32_t count;

    if (!read_count(reader, &count, error)) {
        return false;
    }
    buffer_varint(&reader->key, (uint64_t)count + 1);
    for (uint32_t i = 0; i < count; i++) {
        if (!add_reference(reader, cursor_u32(&reader->in), MONO_TYPE, error)) {
            return false;
        }
    }
    reader->depth++;
    if (reader->depth > MONO_MAX_DEPTH) {
        return error_set(error, ERROR_TOO_LARGE,
                         "generic arguments nest deeper than the limit of %d", MONO_MAX_DEPTH);
    }
    return true;
}

static bool read_method(struct mono_reader *reader, struct error *error)
{
    uint32_t type = cursor_u32(&reader->in);
    uint32_t arguments = cursor_u32(&reader->in);
    uint32_t parameters;
    struct span name;
    struct span signature;

    if (!read_count(reader, &parameters, error)) {
        return false;
    }
    if (!add_reference(reader, type, MONO_TYPE, error)) {
        return false;
    }
    if (!add_string(reader, &name, error)) {
        return false;
    }
    if (!add_string(reader, &signature, error)) {
        return false;
    }
    /* A method's text repeats its type and name at each bracket. */
    uint64_t brackets = 0;
    for (size_t i = 0; i < signature.size; i++) {
        brackets += signature.data[i] == '(';
    }
    buffer_varint(&reader->key, parameters);
    if (!spend(reader, brackets > 1 ? (brackets - 1) * reader->key.size : 0, error)) {
        return false;
    }
    return add_reference(reader, arguments, MONO_GINST, error);
}

static bool keep_record(struct mono_reader *reader, enum mono_record kind, uint32_t id,
                        struct error *error)
{
    struct mono_profile *profile = reader->profile;
    struct mono_node node = {kind, reader->depth, buffer_span(&reader->key)};
    struct spans *list = kind == MONO_TYPE ? &profile->types : &profile->methods;
    size_t number;

    if (!buffer_check(&reader->key, error)) {
        return false;
    }
    if (!arena_keep(&profile->arena, &node.key, error)) {
        return false;
    }
    if (!intern_table_add(&reader->ids, SPAN_OF(id), &number, error)) {
        return false;
    }
    if (number < reader->nodes.count) {
        return error_set(error, ERROR_BAD_FILE, "the id %d is taken", (int32_t)id);
    }
    if (!vec_push(&reader->nodes, node)) {
        return error_no_memory(error);
    }
    if ((kind == MONO_TYPE || kind == MONO_METHOD) && !vec_push(list, node.key)) {
        return error_no_memory(error);
    }
    return true;
}

static bool read_records(struct mono_reader *reader, struct span file, struct error *error)
{
    static bool (*const bodies[])(struct mono_reader *, struct error *) = {
        NULL, read_image, read_type, read_arguments, read_method};

    for (;;) {
        size_t offset = (size_t)(reader->in.at - file.data);
        uint8_t kind = cursor_u8(&reader->in);
        uint32_t id = cursor_u32(&reader->in);
        if (reader->in.overrun) {
            return error_set(error, ERROR_BAD_FILE, "the file is cut short before its end record");
        }
        if (kind == MONO_END) {
            return true;
        }
        if (kind >= COUNT_OF(bodies)) {
            return error_set(error, ERROR_BAD_FILE,
                             "the record at byte %zu has the unknown kind %d (old tools damage a "
                             "profile whose names are not all ASCII)",
                             offset, kind);
        }
        reader->key.size = 0;
        reader->depth = 0;
        bool ok = bodies[kind](reader, error);
        if (ok) {
            ok = keep_record(reader, kind, id, error);
        }
        if (!ok) {
            return error_wrap(error, "the %s at byte %zu", kind_names[kind], offset);
        }
    }
}

static bool read_header(struct mono_reader *reader, struct error *error)
{
    struct span magic = cursor_take(&reader->in, strlen(MONO_MAGIC));
    uint32_t version = cursor_u32(&reader->in);

    if (!check_whole(reader, error)) {
        return false;
    }
    if (!span_equal(magic, span_of_text(MONO_MAGIC))) {
        return error_set(error, ERROR_BAD_FILE, "the file does not start with " MONO_MAGIC);
    }
    if (version != MONO_VERSION) {
        return error_set(error, ERROR_BAD_FILE, "version %u.%u is unknown; only 1.0 is",
                         version >> 16, version & 0xffff);
    }
    return true;
}

bool mono_read(struct mono_profile *profile, struct span file, size_t max_bytes,
               struct error *error)
{
    uint64_t in_proportion = SMALL_FILE_ALLOWANCE + (uint64_t)file.size * MONO_MAX_EXPANSION;
    struct mono_reader reader = {
        .profile = profile,
        .in = cursor_over(file),
        .allowance = max_bytes == MONO_TRUSTED ? max_bytes : MIN(max_bytes, in_proportion),
    };

    *profile = (struct mono_profile){0};
    bool ok = read_header(&reader, error);
    if (ok) {
        ok = read_records(&reader, file, error);
    }
    intern_table_fini(&reader.ids);
    vec_free(&reader.nodes);
    buffer_fini(&reader.key);
    if (!ok) {
        return error_wrap(error, "Mono profile");
    }
    return true;
}

#define UNKNOWN_MVID "00000000-0000-0000-0000-000000000000"

struct mono_ids {
    VEC_FIELDS(uint32_t);
};

/* Writes each record when it is first needed, as Mono's own writers do. */
struct mono_writer {
    struct buffer *out;
    uint32_t next_id;
    struct intern_table names; /* of the listed modules */
    struct strings mvids;      /* by the same numbers */
    /* The modules and types written so far. A type's key has a NUL, which no module's name has. */
    struct intern_table written;
    struct mono_ids ids; /* by the same numbers */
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

    assert(writer->ids.count == writer->written.words.count);
    if (!vec_push(&writer->ids, id)) {
        return error_no_memory(error);
    }
    return intern_table_add(&writer->written, key, &number, error);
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
    struct mono_ids types = {0};
    bool ok = true;

    for (struct span type; ok && mono_arguments_next(&list, &type);) {
        uint32_t type_id;
        ok = write_type(writer, type, &type_id, error);
        if (ok && !vec_push(&types, type_id)) {
            ok = error_no_memory(error);
        }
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
    if (!mono_type_parse(key, &type)) {
        return damaged(error);
    }
    if (!write_module(writer, type.module, &module, error)) {
        return false;
    }
    if (!write_arguments(writer, type.arguments, &arguments, error)) {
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

    if (!mono_method_parse(key, &method)) {
        return damaged(error);
    }
    if (!write_type(writer, method.type, &type, error)) {
        return false;
    }
    if (!write_arguments(writer, method.arguments, &arguments, error)) {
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

    if (!intern_table_add(&writer->names, span_of_text(module.name), &number, error)) {
        return false;
    }
    if (number == writer->mvids.count && !vec_push(&writer->mvids, module.mvid)) {
        return error_no_memory(error);
    }
    return true;
}

static bool write_records(struct mono_writer *writer, const struct mono_profile *profile,
                          struct error *error)
{
    uint32_t id;

    for (size_t i = 0; i < profile->modules.count; i++) {
        if (!list_module(writer, profile->modules.at[i], error)) {
            return false;
        }
    }
    for (size_t i = 0; i < profile->methods.count; i++) {
        if (!write_method(writer, profile->methods.at[i], error)) {
            return false;
        }
    }
    if (profile->methods_only) {
        return true;
    }
    for (size_t i = 0; i < profile->types.count; i++) {
        if (!write_type(writer, profile->types.at[i], &id, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < profile->modules.count; i++) {
        if (!write_module(writer, profile->modules.at[i].name, &id, error)) {
            return false;
        }
    }
    return true;
}

bool mono_write(const struct mono_profile *profile, struct buffer *out, struct error *error)
{
    struct mono_writer writer = {.out = out};

    buffer_text(out, MONO_MAGIC);
    buffer_u32(out, MONO_VERSION);
    bool ok = write_records(&writer, profile, error);
    buffer_u8(out, MONO_END);
    buffer_u32(out, 0);
    intern_table_fini(&writer.names);
    vec_free(&writer.mvids);
    intern_table_fini(&writer.written);
    vec_free(&writer.ids);
    if (!ok) {
        return false;
    }
    return buffer_check(out, error);
}
