/*
 * The layout of a dex file, and what dex_open() learns about one. For the dex reader and writer.
 *
 * The id tables are read in place. Their entries are declared packed, since nothing makes the
 * bytes of a file aligned.
 */
#ifndef FLEETPROF_DEX_DEX_TABLES_H
#define FLEETPROF_DEX_DEX_TABLES_H

#include "base/arena.h"
#include "dex/dex.h"

#define DEX_LAYOUT __attribute__((packed, may_alias))

enum {
    DEX_ENDIAN_TAG = 0x12345678,
    DEX_FIRST_VERSION = 35,
    DEX_CONTAINER_VERSION = 41,
};

struct DEX_LAYOUT dex_section {
    uint32_t count;
    uint32_t offset;
};

struct DEX_LAYOUT dex_header {
    char magic[8];
    uint32_t adler32;
    uint8_t sha1[20];
    uint32_t file_size;
    uint32_t header_size;
    uint32_t endian_tag;
    struct dex_section link;
    uint32_t map_offset;
    struct dex_section strings, types, protos, fields, methods, classes, data;
};

/* Follows the header in version 041. */
struct DEX_LAYOUT dex_container {
    uint32_t size;
    uint32_t header_offset;
};

struct DEX_LAYOUT dex_string_id {
    uint32_t offset; /* of the length in UTF-16 units as LEB128, the text and a NUL */
};

struct DEX_LAYOUT dex_type_id {
    uint32_t descriptor;
};

struct DEX_LAYOUT dex_proto_id {
    uint32_t shorty;
    uint32_t result;
    uint32_t parameters; /* the offset of a dex_type_list, or zero */
};

struct DEX_LAYOUT dex_type_list {
    uint32_t count;
    uint16_t types[];
};

struct DEX_LAYOUT dex_method_id {
    uint16_t owner;
    uint16_t proto;
    uint32_t name;
};

struct DEX_LAYOUT dex_class_def {
    uint32_t type;
    uint32_t access;
    uint32_t superclass;
    uint32_t interfaces;
    uint32_t source_file;
    uint32_t annotations;
    uint32_t data; /* the offset of its fields and methods, or zero */
    uint32_t static_values;
};

/* The instructions follow. */
struct DEX_LAYOUT dex_code_item {
    uint16_t registers, ins, outs, tries;
    uint32_t debug_info;
    uint32_t units; /* of 16 bits */
};

enum {
    OP_INVOKE_VIRTUAL = 0x6e,
    OP_INVOKE_INTERFACE = 0x72,
    OP_INVOKE_VIRTUAL_RANGE = 0x74,
    OP_INVOKE_INTERFACE_RANGE = 0x78,
};

/* A descriptor or a method's name. A NUL follows it. */
struct dex_name {
    uint32_t offset;
    uint16_t size;
    bool is_type;
    bool is_method;
};

struct dex_class {
    uint32_t first_method;
    uint32_t superclass; /* if defined */
    bool defined;
    bool clean;
};

/* No code item can lie at these offsets. */
enum {
    CODE_NOT_DEFINED,
    CODE_NONE,
};

struct source_method {
    const char *owner;
    const char *member; /* "name(arguments)result" */
    bool moved;
    bool is_stand_in;
};

static inline int source_methods_compare(const struct source_method *a,
                                         const struct source_method *b)
{
    int order = a->owner == b->owner ? 0 : strcmp(a->owner, b->owner);
    return order ? order : strcmp(a->member, b->member);
}

/* What dex_apply_mapping() adds. Among equal names, the one that a look-up should find is first. */
struct source_names {
    const struct mapping *mapping;
    const char **types;
    uint32_t *types_by_name;
    struct source_method *methods;
    uint32_t *methods_by_name;
};

struct dex_tables {
    const uint8_t *entry;
    size_t next_offset;
    const struct dex_type_id *types;
    const struct dex_proto_id *protos;
    const struct dex_method_id *methods;

    struct arena arena;                /* owns the arrays below */
    struct dex_name *names;            /* by string; zeroed for the strings that name nothing */
    uint32_t *signature_sizes;         /* by proto */
    struct dex_class *classes;         /* by type, and one more that ends the last one's methods */
    uint32_t *code_offsets;            /* by method */
    const struct source_names *source; /* NULL without a mapping */
};

static inline struct span dex_name(const struct dex_tables *tables, uint32_t string)
{
    return (struct span){tables->entry + tables->names[string].offset, tables->names[string].size};
}

static inline struct span dex_descriptor(const struct dex_tables *tables, uint32_t type)
{
    return dex_name(tables, tables->types[type].descriptor);
}

static inline const struct dex_type_list *dex_parameters(const struct dex_tables *tables,
                                                         uint32_t proto)
{
    static const struct dex_type_list none = {0};
    uint32_t offset = tables->protos[proto].parameters;
    return offset ? (const struct dex_type_list *)(tables->entry + offset) : &none;
}

/* The size of "Lclass;->name(arguments)result". */
static inline size_t dex_method_text_size(const struct dex_tables *tables, uint32_t method)
{
    const struct dex_method_id *id = &tables->methods[method];
    return dex_descriptor(tables, id->owner).size + strlen("->") + tables->names[id->name].size +
           tables->signature_sizes[id->proto];
}

#endif
