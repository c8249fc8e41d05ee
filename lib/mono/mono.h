/*
 * Mono's AOT profiles. A file's ids mean nothing outside it, so here each type and method is a
 * key: bytes that spell out its whole structure, and are equal exactly when it is the same.
 *
 *   type      = module NUL name NUL arguments
 *   method    = type name NUL signature NUL varint(parameter count) arguments
 *   arguments = varint(0), or varint(n + 1) and n types
 *
 * So sorted keys go by module, type and name. A zeroed profile is empty; one thread at a time.
 */
#ifndef FLEETPROF_MONO_MONO_H
#define FLEETPROF_MONO_MONO_H

#include "base/intern_table.h"

#define MONO_MAGIC "AOTPROFILE"

enum {
    MONO_VERSION = 1 << 16,
    MONO_TYPE_TAG = 0x12,
    MONO_NO_ID = -1,
    MONO_MAX_DEPTH = 64, /* of generic arguments */
    MONO_MAX_KEY_BYTES = 1 << 16,
    MONO_MAX_EXPANSION = 32, /* of a file, once its references are spelled out */
};

enum mono_record {
    MONO_END,
    MONO_IMAGE,
    MONO_TYPE,
    MONO_GINST,
    MONO_METHOD
};

struct mono_module {
    const char *name;
    const char *mvid;
};

/* Each list has the file's order, and its repeats. */
struct mono_profile {
    VEC(struct mono_module) modules;
    struct spans types;
    struct spans methods;
    bool methods_only; /* no type or module is written unless a method reaches it */
    struct arena arena;
};

void mono_profile_fini(struct mono_profile *profile);

/* For a file that we wrote ourselves: no limit but that on one key. */
#define MONO_TRUSTED SIZE_MAX

/* The keys take `max_bytes` at most. The profile needs mono_profile_fini() even after a failure. */
bool mono_read(struct mono_profile *profile, struct span file, size_t max_bytes,
               struct error *error);

/*
 * Appends a file of the methods in order, each after what it refers to, and then the other types
 * and modules. A module takes the first MVID that is listed for its name.
 */
bool mono_write(const struct mono_profile *profile, struct buffer *out, struct error *error);

#endif
