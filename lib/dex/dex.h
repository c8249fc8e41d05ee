/*
 * Reads names and definitions from one dex file, versions 035 to 041.
 *
 * dex_open() checks all that the other functions rely on, so they cannot fail, given indexes below
 * the id counts. An open dex borrows its bytes, and threads may share it.
 *
 * Names are the source's if a mapping was applied (dex_source.h). The file's own are called raw.
 */
#ifndef FLEETPROF_DEX_DEX_H
#define FLEETPROF_DEX_DEX_H

#include "base/buffer.h"
#include "dex/dex_id.h"

#define DEX_NO_INDEX UINT32_MAX

enum {
    DEX_MAX_NAME_BYTES = 4096, /* of a descriptor or a method's name */
    DEX_MAX_PARAMETERS = 255,
    DEX_MAX_TYPES = (1 << 16) - 1, /* also of prototypes and of classes, as in ART */
    DEX_MAX_METHODS = 1 << 20,
    DEX_MAX_EXPANSION = 64, /* all methods' text and code, as a multiple of the file's size */
};

enum {
    ACCESS_PUBLIC = 0x1,
    ACCESS_PRIVATE = 0x2,
    ACCESS_STATIC = 0x8,
    ACCESS_FINAL = 0x10,
    ACCESS_NATIVE = 0x100,
    ACCESS_ABSTRACT = 0x400,
    ACCESS_CONSTRUCTOR = 0x10000,
};

struct mapping;

struct dex {
    struct dex_id id;
    /* For a bare dex file, the CRC-32 that it would have in a jar. For others, `id.checksum`. */
    uint32_t other_checksum;
    struct dex_tables *tables;
};

/* Opens the dex file whose header is at `offset`. Only version 041 has several in one entry. */
bool dex_open(struct dex *dex, struct span entry, size_t offset, uint32_t checksum,
              uint32_t other_checksum, struct error *error);
/* Also safe on a zeroed dex. */
void dex_close(struct dex *dex);
/* The offset of the next dex file in the same entry; zero after the last. */
size_t dex_next_offset(const struct dex *dex);

/* The descriptor, in modified UTF-8. */
const char *dex_type(const struct dex *dex, uint32_t type);
/* DEX_NO_INDEX if the dex file does not mention it. Look-ups also take plain UTF-8. */
uint32_t dex_find_type(const struct dex *dex, const char *descriptor);
bool dex_defines_type(const struct dex *dex, uint32_t type);
/* Defined here, with only final static fields, no native method and no static initializer. */
bool dex_class_is_clean(const struct dex *dex, uint32_t type);
/* DEX_NO_INDEX unless the class is defined here and has one. */
uint32_t dex_superclass(const struct dex *dex, uint32_t type);

/* Appends "Lclass;->name(arguments)result". */
void dex_append_method(const struct dex *dex, uint32_t method, struct buffer *out);
/* The type whose code it is in the dex file. Only a moved method is named after another class. */
uint32_t dex_method_class(const struct dex *dex, uint32_t method);
/* The methods that name `type` as their class are those from `*first` up to `*end`. */
void dex_class_methods(const struct dex *dex, uint32_t type, uint32_t *first, uint32_t *end);
/* Takes "name(arguments)result". Logarithmic; DEX_NO_INDEX if there is none. */
uint32_t dex_find_method(const struct dex *dex, uint32_t type, const char *name_and_signature);
/* Whether a class defined here declares it, with or without code. */
bool dex_defines_method(const struct dex *dex, uint32_t method);
/* The method's instructions; empty if it has none here. */
struct span dex_method_code(const struct dex *dex, uint32_t method);

/* The method that an invoke-virtual or invoke-interface at `pc` names, or DEX_NO_INDEX. */
uint32_t dex_call_target(const struct dex *dex, uint32_t method, uint32_t pc);
/* The pc of the next such call after the one at `pc`. DEX_NO_INDEX starts and ends the walk. */
uint32_t dex_next_call(const struct dex *dex, uint32_t method, uint32_t pc);

/* NULL if none was applied. */
const struct mapping *dex_mapping(const struct dex *dex);
/* The two parts of a method's source name. Both need a mapping. */
const char *dex_source_owner(const struct dex *dex, uint32_t method);
const char *dex_source_member(const struct dex *dex, uint32_t method);
/* Takes modified UTF-8. The file may lack the class. DEX_NO_INDEX without a mapping. */
uint32_t dex_find_source_method(const struct dex *dex, const char *owner, const char *member);
/* Whether the compiler moved it here from another class. */
bool dex_method_moved(const struct dex *dex, uint32_t method);
/* Whether it keeps its raw name because no source name fits. That name differs in each build. */
bool dex_method_is_stand_in(const struct dex *dex, uint32_t method);

/* Devices know only raw names, so binary profiles and samples hold those. */
const char *dex_raw_type(const struct dex *dex, uint32_t type);
uint32_t dex_find_raw_type(const struct dex *dex, const char *descriptor);
const char *dex_raw_method_name(const struct dex *dex, uint32_t method);
uint32_t dex_find_raw_method(const struct dex *dex, uint32_t type, const char *name_and_signature);
/* The methods of `type` with that raw name are those from `*first` up to `*end`. */
void dex_raw_overloads(const struct dex *dex, uint32_t type, const char *name, uint32_t *first,
                       uint32_t *end);
/*
 * These translate any descriptor, whether or not the file mentions it. They return their argument,
 * text that lasts as long as the mapping, or NULL if the type has no such name.
 */
const char *dex_source_descriptor(const struct dex *dex, const char *raw);
const char *dex_raw_descriptor(const struct dex *dex, const char *source);

#endif
