/*
 * What an app's mapping.txt says about its classes and methods, in the reduced form that
 * mapping_read() makes and the store keeps. A "raw" name is the dex file's, and a "source" name the
 * programmer's. All are descriptors in modified UTF-8. A name that the mapping lacks is both.
 *
 * mapping_open() checks all that the other functions rely on. An open mapping borrows its bytes,
 * and threads may share it.
 */
#ifndef FLEETPROF_DEX_MAPPING_H
#define FLEETPROF_DEX_MAPPING_H

#include "base/cursor.h"

/*
 * The reduced form, in which each text ends in a NUL:
 *
 *   MAPPING_MAGIC, a byte of MAPPING_* flags, the id, and then the classes
 *   class   raw descriptor, source descriptor, the size of its methods in 32 bits, the methods
 *   method  a byte of MAPPED_* flags, and the texts of struct mapped_method, sorted by them
 */
#define MAPPING_MAGIC "fleetprof mapping 1"

enum {
    /* R8 has always changed signatures, but says so only from version 2.2 of its format. */
    MAPPING_HIDES_SIGNATURES = 1 << 0,
};

enum {
    MAPPED_SYNTHESIZED = 1 << 0,
    MAPPED_DOUBTFUL = 1 << 1, /* the line may be an inlined call rather than a method */
};

enum {
    MAPPING_MAX_DIMENSIONS = 8
};

struct mapped_method {
    uint8_t flags;
    const char *raw_name;
    const char *owner; /* the source class that it moved from; empty if it did not move */
    const char *name;
    const char *signature;     /* "(I)V" */
    const char *raw_signature; /* empty if that is `signature` with raw types */
};

struct mapping;

/* ERROR_CORRUPT for damaged bytes. The caller frees the mapping. */
bool mapping_open(struct span reduced, struct mapping **mapping, struct error *error);
/* Also takes NULL. */
void mapping_free(struct mapping *mapping);

/* R8's pg_map_id; empty if the file had none. */
const char *mapping_id(const struct mapping *mapping);
bool mapping_hides_signatures(const struct mapping *mapping);
size_t mapping_class_count(const struct mapping *mapping);
bool mapping_lists_class(const struct mapping *mapping, const char *raw);

/*
 * These return their argument or text of the mapping's. They return NULL for an array of a listed
 * class with over MAPPING_MAX_DIMENSIONS, and for a source name that is another class's raw name.
 */
const char *mapping_source_type(const struct mapping *mapping, const char *raw);
const char *mapping_raw_type(const struct mapping *mapping, const char *source);

/* These append a well-formed descriptor or signature with each class in it renamed. */
void mapping_append_source(const struct mapping *mapping, const char *raw, struct buffer *out);
void mapping_append_raw(const struct mapping *mapping, const char *source, struct buffer *out);

/* Starts a walk over the methods of a class, which are none if it is not listed. */
struct cursor mapping_methods(const struct mapping *mapping, const char *raw_class);
/* False after the last. */
bool mapping_next_method(struct cursor *methods, struct mapped_method *method);

/* Whether the source has the method in another class than the dex file does. */
static inline bool mapped_method_moved(const struct mapped_method *method)
{
    /* R8 gives what it made itself an owner in a minified package, which no source has. */
    return *method->owner && !(method->flags & MAPPED_SYNTHESIZED);
}

/*
 * Appends the source name of a simpleperf frame such as "a.b.c". The caller checks `out`.
 *
 * A frame has no parameters, so it stands for all methods that share its raw name. If their source
 * names differ, they are joined by "|", as in "com.example.Cart.add|com.example.Cart.clear".
 */
void mapping_append_frame(const struct mapping *mapping, const char *frame, struct buffer *out);

#endif
