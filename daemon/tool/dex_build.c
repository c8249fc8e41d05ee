/*
 * Building takes two steps. The first lists all that the file will name and define, in the file's
 * order. The second lays it out as: header, id tables, parameter lists, strings, code, class data,
 * map. The header and the tables are reserved first, and filled in as what they point at is
 * written.
 */
#include "tool/dex_build.h"

#include <assert.h>
#include <gnutls/crypto.h>
#include <stdio.h>
#include <zlib.h>

#include "archive/zip.h"
#include "dex/dex_tables.h"
#include "tool/dex_pools.h"

/* A field or method that a class defines. */
struct built_member {
    const struct pool_item *id;
    uint32_t access;
    const struct method_spec *method; /* NULL for a field */
    uint32_t code;
    size_t class;
};

enum member_list {
    STATIC_FIELDS,
    INSTANCE_FIELDS,
    DIRECT_METHODS,
    VIRTUAL_METHODS,
    MEMBER_LISTS,
};

struct dex_contents {
    const struct class_spec *classes;
    size_t class_count;
    struct dex_pools pools;
    VEC(struct built_member) members; /* by class, then as its data lists them */
    struct buffer text;
};

static const char object[] = "Ljava/lang/Object;";

/* Returns NULL for Object itself. */
static const char *class_spec_superclass(const struct class_spec *class)
{
    if (class->superclass) {
        return class->superclass;
    }
    return strcmp(class->descriptor, object) == 0 ? NULL : object;
}

/* These return false if memory runs out. A misspelt name is kept by the pools, and fails later. */
static bool add_member(struct dex_contents *contents, struct built_member member, const char *name)
{
    contents->text.size = 0;
    buffer_printf(&contents->text, "%s->%s", contents->classes[member.class].descriptor, name);
    const char *text = buffer_string(&contents->text);
    if (!text) {
        return false;
    }
    member.id =
        member.method ? pools_method(&contents->pools, text) : pools_field(&contents->pools, text);
    return vec_push(&contents->members, member);
}

static bool add_method(struct dex_contents *contents, size_t class,
                       const struct method_spec *method)
{
    uint32_t access = method->access | (method->name[0] == '<' ? ACCESS_CONSTRUCTOR : 0);
    for (const char *const *call = method->calls; call && *call; call++) {
        pools_method(&contents->pools, *call);
    }
    return add_member(contents,
                      (struct built_member){.access = access, .method = method, .class = class},
                      method->name);
}

static bool add_class(struct dex_contents *contents, size_t class)
{
    const struct class_spec *spec = &contents->classes[class];
    pools_type(&contents->pools, spec->descriptor);
    if (class_spec_superclass(spec)) {
        pools_type(&contents->pools, class_spec_superclass(spec));
    }

    for (int i = 0; i < spec->final_statics + spec->mutable_statics; i++) {
        char name[32];
        snprintf(name, sizeof name, "field%d", i);
        uint32_t access = ACCESS_STATIC | (i < spec->final_statics ? ACCESS_FINAL : 0);
        if (!add_member(contents, (struct built_member){.access = access, .class = class}, name)) {
            return false;
        }
    }
    for (const struct method_spec *method = spec->methods; method && method->name; method++) {
        if (!add_method(contents, class, method)) {
            return false;
        }
    }
    return true;
}

static enum member_list member_list_of(const struct built_member *member)
{
    if (!member->method) {
        return STATIC_FIELDS;
    }
    return member->access & (ACCESS_STATIC | ACCESS_PRIVATE | ACCESS_CONSTRUCTOR) ? DIRECT_METHODS
                                                                                  : VIRTUAL_METHODS;
}

static int compare_members(const void *left, const void *right)
{
    const struct built_member *a = left;
    const struct built_member *b = right;
    int order = COMPARE(a->class, b->class);
    if (order == 0) {
        order = COMPARE(member_list_of(a), member_list_of(b));
    }
    return order ? order : COMPARE(a->id->index, b->id->index);
}

/* Borrows `classes`. Call contents_fini() even after a failure. */
static bool contents_init(struct dex_contents *contents, const struct class_spec *classes,
                          struct error *error)
{
    *contents = (struct dex_contents){.classes = classes};
    for (; contents->classes && contents->classes[contents->class_count].descriptor;
         contents->class_count++) {
        if (!add_class(contents, contents->class_count)) {
            return error_no_memory(error);
        }
    }
    if (!pools_number(&contents->pools, error)) {
        return false;
    }
    vec_sort(&contents->members, compare_members);
    return true;
}

static void contents_fini(struct dex_contents *contents)
{
    pools_fini(&contents->pools);
    vec_free(&contents->members);
    buffer_fini(&contents->text);
}

enum map_type {
    MAP_HEADER,
    MAP_FIRST_POOL, /* the pools follow in their order */
    MAP_CLASS_DEFS = MAP_FIRST_POOL + POOL_COUNT,
    MAP_MAP = 0x1000,
    MAP_TYPE_LISTS,
    MAP_CLASS_DATA = 0x2000,
    MAP_CODE,
    MAP_STRING_DATA,
};

enum {
    MAP_MAX_ITEMS = 12,
    PLAIN_VERSION = 39,
    OP_MOVE = 0x01,
    OP_THROW = 0x27,
};

struct map_item {
    uint32_t type;
    struct dex_section section;
};

struct dex_builder {
    struct dex_contents contents;
    struct buffer *out;
    struct dex_header header;
    struct map_item map[MAP_MAX_ITEMS];
    uint32_t map_count;
};

static void put_zeros(struct buffer *out, size_t size)
{
    uint8_t *room = buffer_reserve(out, size);
    if (room) {
        memset(room, 0, size);
        out->size += size;
    }
}

static void align(struct buffer *out)
{
    put_zeros(out, -out->size % sizeof(uint32_t));
}

/* Enters an item that starts here in the map, and returns its offset. */
static uint32_t start_item(struct dex_builder *builder, enum map_type type)
{
    uint32_t offset = (uint32_t)builder->out->size;
    if (builder->map_count == 0 || builder->map[builder->map_count - 1].type != type) {
        assert(builder->map_count < MAP_MAX_ITEMS);
        builder->map[builder->map_count++] = (struct map_item){type, {0, offset}};
    }
    builder->map[builder->map_count - 1].section.count++;
    return offset;
}

static struct dex_section reserve_table(struct dex_builder *builder, enum map_type type,
                                        size_t count, size_t size)
{
    struct dex_section section = {(uint32_t)count, count ? (uint32_t)builder->out->size : 0};
    if (count > 0) {
        builder->map[builder->map_count++] = (struct map_item){type, section};
    }
    put_zeros(builder->out, count * size);
    return section;
}

static struct dex_section reserve_pool(struct dex_builder *builder, enum pool_kind kind,
                                       size_t size)
{
    return reserve_table(builder, MAP_FIRST_POOL + kind, builder->contents.pools.of[kind].count,
                         size);
}

static void fill(struct dex_builder *builder, struct dex_section table, size_t index,
                 const void *item, size_t size)
{
    if (!builder->out->failed) {
        memcpy(builder->out->data + table.offset + index * size, item, size);
    }
}

/* A field's id has the layout of a method's, with its type in place of the prototype. */
static void put_member_ids(struct dex_builder *builder, enum pool_kind kind,
                           struct dex_section table)
{
    for (size_t i = 0; i < table.count; i++) {
        struct pool_item *const *parts = builder->contents.pools.of[kind].at[i]->parts;
        struct dex_method_id id = {parts[0]->index, parts[2]->index, parts[1]->index};
        fill(builder, table, i, &id, sizeof id);
    }
}

static void put_types(struct dex_builder *builder)
{
    for (size_t i = 0; i < builder->header.types.count; i++) {
        struct dex_type_id id = {builder->contents.pools.of[POOL_TYPES].at[i]->parts[0]->index};
        fill(builder, builder->header.types, i, &id, sizeof id);
    }
}

static void put_protos(struct dex_builder *builder)
{
    for (size_t i = 0; i < builder->header.protos.count; i++) {
        const struct pool_item *proto = builder->contents.pools.of[POOL_PROTOS].at[i];
        struct dex_proto_id id = {proto->shorty->index, proto->parts[0]->index, 0};
        if (proto->part_count > 1) {
            align(builder->out);
            id.parameters = start_item(builder, MAP_TYPE_LISTS);
            buffer_u32(builder->out, (uint32_t)proto->part_count - 1);
        }
        for (size_t part = 1; part < proto->part_count; part++) {
            buffer_u16(builder->out, (uint16_t)proto->parts[part]->index);
        }
        fill(builder, builder->header.protos, i, &id, sizeof id);
    }
}

static void put_strings(struct dex_builder *builder)
{
    for (size_t i = 0; i < builder->header.strings.count; i++) {
        const char *text = builder->contents.pools.of[POOL_STRINGS].at[i]->text;
        struct dex_string_id id = {start_item(builder, MAP_STRING_DATA)};
        size_t units = 0;
        for (const char *at = text; *at; at++) {
            units += (*at & 0xc0) != 0x80;
        }
        buffer_varint(builder->out, units);
        buffer_append(builder->out, text, strlen(text) + 1);
        fill(builder, builder->header.strings, i, &id, sizeof id);
    }
}

/* The registers that the arguments take, "this" included. */
static uint16_t argument_words(const struct pool_item *method, uint32_t access)
{
    uint16_t words = !(access & ACCESS_STATIC);
    for (const char *letter = method->parts[2]->shorty->text + 1; *letter; letter++) {
        words += *letter == 'J' || *letter == 'D' ? 2 : 1;
    }
    return words;
}

static void put_code(struct dex_builder *builder, struct built_member *member)
{
    struct buffer *out = builder->out;
    struct dex_code_item code = {.ins = argument_words(member->id, member->access)};
    align(out);
    member->code = start_item(builder, MAP_CODE);
    put_zeros(out, sizeof code);
    for (const char *const *call = member->method->calls; call && *call; call++) {
        const struct pool_item *target = pools_method(&builder->contents.pools, *call);
        uint16_t words = argument_words(target, 0);
        buffer_u16(out, (uint16_t)(words << 8 | OP_INVOKE_VIRTUAL_RANGE));
        buffer_u16(out, (uint16_t)target->index);
        buffer_u16(out, 0);
        code.outs = MAX(code.outs, words);
    }
    for (uint32_t i = 0; i < member->method->filler; i++) {
        buffer_u16(out, OP_MOVE);
    }
    buffer_u16(out, OP_THROW);
    code.registers = code.ins + code.outs + 1;
    code.units = (uint32_t)((out->size - member->code - sizeof code) / sizeof(uint16_t));
    fill(builder, (struct dex_section){1, member->code}, 0, &code, sizeof code);
}

static uint32_t put_class_data(struct dex_builder *builder, const struct built_member *members,
                               size_t count)
{
    uint32_t offset = start_item(builder, MAP_CLASS_DATA);
    uint32_t sizes[MEMBER_LISTS] = {0};
    uint32_t previous[MEMBER_LISTS] = {0};
    for (size_t i = 0; i < count; i++) {
        sizes[member_list_of(&members[i])]++;
    }
    for (size_t list = 0; list < MEMBER_LISTS; list++) {
        buffer_varint(builder->out, sizes[list]);
    }
    for (const struct built_member *member = members; member < members + count; member++) {
        buffer_varint(builder->out, member->id->index - previous[member_list_of(member)]);
        previous[member_list_of(member)] = member->id->index;
        buffer_varint(builder->out, member->access);
        if (member->method) {
            buffer_varint(builder->out, member->code);
        }
    }
    return offset;
}

static void put_classes(struct dex_builder *builder)
{
    struct dex_contents *contents = &builder->contents;
    const struct built_member *members = contents->members.at;

    for (size_t i = 0, end = 0; i < contents->class_count; i++) {
        const char *superclass = class_spec_superclass(&contents->classes[i]);
        struct dex_class_def def = {
            .type = pools_type(&contents->pools, contents->classes[i].descriptor)->index,
            .access = ACCESS_PUBLIC,
            .superclass =
                superclass ? pools_type(&contents->pools, superclass)->index : DEX_NO_INDEX,
            .source_file = DEX_NO_INDEX,
        };
        /* A class with an abstract method is itself abstract. */
        size_t first = end;
        for (; end < contents->members.count && members[end].class == i; end++) {
            def.access |= members[end].access & ACCESS_ABSTRACT;
        }
        if (end > first) {
            def.data = put_class_data(builder, &members[first], end - first);
        }
        fill(builder, builder->header.classes, i, &def, sizeof def);
    }
}

static void put_data(struct dex_builder *builder)
{
    put_protos(builder);
    put_strings(builder);
    for (size_t i = 0; i < builder->contents.members.count; i++) {
        struct built_member *member = &builder->contents.members.at[i];
        if (member->method && !(member->access & (ACCESS_NATIVE | ACCESS_ABSTRACT))) {
            put_code(builder, member);
        }
    }
    put_classes(builder);
    align(builder->out);
    builder->header.map_offset = start_item(builder, MAP_MAP);
    buffer_u32(builder->out, builder->map_count);
    buffer_append(builder->out, builder->map, builder->map_count * sizeof *builder->map);
}

static void put_file(struct dex_builder *builder, int version)
{
    struct dex_header *header = &builder->header;
    bool contained = version == DEX_CONTAINER_VERSION;
    memcpy(header->magic, contained ? "dex\n041" : "dex\n039", sizeof header->magic);
    header->endian_tag = DEX_ENDIAN_TAG;
    header->header_size = sizeof *header + (contained ? sizeof(struct dex_container) : 0);
    struct dex_section start = reserve_table(builder, MAP_HEADER, 1, header->header_size);
    header->strings = reserve_pool(builder, POOL_STRINGS, sizeof(struct dex_string_id));
    header->types = reserve_pool(builder, POOL_TYPES, sizeof(struct dex_type_id));
    header->protos = reserve_pool(builder, POOL_PROTOS, sizeof(struct dex_proto_id));
    header->fields = reserve_pool(builder, POOL_FIELDS, sizeof(struct dex_method_id));
    header->methods = reserve_pool(builder, POOL_METHODS, sizeof(struct dex_method_id));
    header->classes = reserve_table(builder, MAP_CLASS_DEFS, builder->contents.class_count,
                                    sizeof(struct dex_class_def));
    put_types(builder);
    put_member_ids(builder, POOL_FIELDS, header->fields);
    put_member_ids(builder, POOL_METHODS, header->methods);

    uint32_t data = (uint32_t)builder->out->size;
    put_data(builder);
    uint32_t end = (uint32_t)builder->out->size;
    header->data = contained ? (struct dex_section){0} : (struct dex_section){end - data, data};
    header->file_size = end - start.offset;
    fill(builder, start, 0, header, sizeof *header);
}

/* Fills in what depends on all the bytes. */
static bool seal(struct buffer *out, struct error *error)
{
    const size_t signed_from = offsetof(struct dex_header, file_size);
    const size_t summed_from = offsetof(struct dex_header, sha1);
    for (size_t offset = 0; offset < out->size;) {
        uint8_t *start = out->data + offset;
        struct dex_header *header = (struct dex_header *)start;
        if (header->header_size > sizeof *header) {
            *(struct dex_container *)(header + 1) = (struct dex_container){out->size, offset};
        }
        if (gnutls_hash_fast(GNUTLS_DIG_SHA1, start + signed_from, header->file_size - signed_from,
                             header->sha1) != 0) {
            return error_no_memory(error);
        }
        header->adler32 = adler32_z(1, start + summed_from, header->file_size - summed_from);
        offset += header->file_size;
    }
    return true;
}

static bool append_file(const struct class_spec *classes, int version, struct buffer *out,
                        struct error *error)
{
    struct dex_builder builder = {.out = out};
    bool ok = contents_init(&builder.contents, classes, error);
    if (ok) {
        put_file(&builder, version);
    }
    contents_fini(&builder.contents);
    if (!ok) {
        return false;
    }
    return buffer_check(out, error);
}

bool dex_build(const struct class_spec *classes, struct buffer *out, struct error *error)
{
    if (!append_file(classes, PLAIN_VERSION, out, error)) {
        return false;
    }
    return seal(out, error);
}

bool dex_build_container(const struct class_spec *const *files, size_t count, struct buffer *out,
                         struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (!append_file(files[i], DEX_CONTAINER_VERSION, out, error)) {
            return false;
        }
    }
    return seal(out, error);
}

static bool build_in_arena(const struct class_spec *classes, struct arena *arena,
                           struct span *bytes, struct error *error)
{
    struct buffer built = {0};
    bool ok = dex_build(classes, &built, error);
    *bytes = buffer_span(&built);
    if (ok) {
        ok = arena_keep(arena, bytes, error);
    }
    buffer_fini(&built);
    return ok;
}

static bool list_entries(const struct class_spec *const *files, size_t count, struct arena *arena,
                         struct zip_item *items, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        items[i].name = i == 0 ? "classes.dex" : arena_printf(arena, "classes%zu.dex", i + 1);
        if (!items[i].name) {
            return error_no_memory(error);
        }
        if (!build_in_arena(files[i], arena, &items[i].bytes, error)) {
            return false;
        }
    }
    items[count].name = "META-INF/MANIFEST.MF";
    items[count].bytes = span_of_text("Manifest-Version: 1.0\r\n\r\n");
    return true;
}

bool dex_build_jar(const struct class_spec *const *files, size_t count, struct buffer *out,
                   struct error *error)
{
    struct arena arena = {0};
    struct zip_item *items = arena_array(&arena, count + 1, sizeof *items);
    if (!items) {
        return error_no_memory(error);
    }
    bool ok = list_entries(files, count, &arena, items, error);
    if (ok) {
        ok = zip_write(items, count + 1, out, error);
    }
    arena_fini(&arena);
    return ok;
}

bool dex_build_into_set(struct dex_set *set, const char *jar, size_t position,
                        const struct class_spec *classes, struct error *error)
{
    struct span bytes;
    struct dex dex;
    if (!build_in_arena(classes, &set->arena, &bytes, error)) {
        return false;
    }
    uint32_t checksum = (uint32_t)crc32_z(0, bytes.data, bytes.size);
    if (!dex_open(&dex, bytes, 0, checksum, checksum, error)) {
        return false;
    }
    return dex_set_add(set, jar, position, &dex, error);
}
