/*
 * Makes and inspects profiles for tests. Whatever these return lasts until the test ends, and
 * whatever must work is asserted.
 *
 * A group's items are written as words: "c5" is a class, "n5" one not to preload, "m7:3" a method
 * with its flags in hexadecimal, and "i7@4=5" a receiver at pc 4 of method 7. A type is an index or
 * a name; a receiver may also be "none", "mega" or "missing".
 */
#ifndef FLEETPROF_TESTS_LIB_ART_PROFILE_KIT_H
#define FLEETPROF_TESTS_LIB_ART_PROFILE_KIT_H

#include "archive/zip.h"
#include "art/layout.h"
#include "art/profile_read.h"
#include "art/profile_write.h"
#include "support/suite.h"

#define BYTES(...) ((struct span){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})
#define LITERAL(text) ((struct span){(const uint8_t *)(text), sizeof(text) - 1})
#define U16(value) (uint8_t)(value), (uint8_t)((value) >> 8)
#define U32(value) U16(value), U16((uint32_t)(value) >> 16)

/* Each list ends with a zeroed element. */
#define GROUPS(...) ((const struct group_spec[]){__VA_ARGS__, {0}})
#define SECTIONS(...) ((const struct section_spec[]){__VA_ARGS__, {0}})
#define ZIP(...) zip_file((const struct zip_item[]){__VA_ARGS__, {0}})
#define ENTRY(name, bytes) ((struct zip_item){(name), (bytes), false})

struct group_spec {
    const char *key;
    struct dex_id dex;
    const char *items;
};

struct section_spec {
    uint32_t type;
    struct span content;
};

extern const struct profile_limits default_limits;
extern const struct dex_set no_code;

/* Ends `buffer`, and gives its content with a NUL after it. */
struct span kept(struct buffer *buffer);
/* A copy in which `bytes` stand at `offset`. */
struct span patched(struct span file, size_t offset, struct span bytes);
struct span joined(struct span first, struct span second);
struct span zeros(size_t size);

/* Files from their parts, sound or not. All sections but the first are compressed. */
struct span sections_file(int version, const struct section_spec *sections);
struct span flat_file(int version, size_t groups, struct span content);
struct span zip_file(const struct zip_item *items);

/* The caller ends the profile. */
void make_profile(struct profile *profile, const struct group_spec *groups);
struct span write_groups(int version, const struct group_spec *groups, const struct dex_set *code,
                         struct write_summary *summary);

/* Reads the file and loads every group. */
bool read_all(struct span file, const struct profile_limits *limits, struct error *error);
/* "key: items" for each group, joined by " | ". */
const char *list_profile(const struct profile *profile);
const char *list_file(struct span file);

#endif
