/*
 * Writes dex files from descriptions of their classes, for the simulator and for tests. The files
 * pass ART's structural checks, but their code is not meant to run. Any thread.
 *
 *     dex_build(CLASSES({"La/Main;", .methods = METHODS(
 *                           {"<clinit>()V", .access = ACCESS_STATIC},
 *                           {"run(I)V", .calls = CALLS("Ljava/util/List;->size()I")})},
 *                       {"La/Sub;", .superclass = "La/Main;", .mutable_statics = 1}),
 *               &out, &error);
 */
#ifndef FLEETPROF_TOOL_DEX_BUILD_H
#define FLEETPROF_TOOL_DEX_BUILD_H

#include "dex/dex_set.h"

/* Each list ends with a zeroed element. NULL is an empty list. */
#define CLASSES(...) ((const struct class_spec[]){__VA_ARGS__, {0}})
#define METHODS(...) ((const struct method_spec[]){__VA_ARGS__, {0}})
#define CALLS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The n-th call of a method, from 0, is at n times this pc. */
enum {
    DEX_BUILD_CALL_UNITS = 3
};

struct method_spec {
    const char *name;         /* "run(I)V" */
    uint32_t access;          /* native and abstract methods get no code */
    uint32_t filler;          /* 16-bit units of code after the calls, less a last one */
    const char *const *calls; /* each "Lclass;->name(arguments)result", called virtually */
};

struct class_spec {
    const char *descriptor;
    const char *superclass; /* Object if NULL. ART wants it listed first, if it is in the file */
    uint16_t final_statics;
    uint16_t mutable_statics;
    const struct method_spec *methods;
};

/* Fills the empty `out` with a dex file of version 039. ERROR_INVALID for a misspelt name. */
bool dex_build(const struct class_spec *classes, struct buffer *out, struct error *error);

/* Fills the empty `out` with a version 041 container of `count` dex files. */
bool dex_build_container(const struct class_spec *const *files, size_t count, struct buffer *out,
                         struct error *error);

/* Appends a jar of `count` dex files. With none it is a stripped jar. */
bool dex_build_jar(const struct class_spec *const *files, size_t count, struct buffer *out,
                   struct error *error);

/* Adds a dex file to `set`, with the checksum that it has in a jar. */
bool dex_build_into_set(struct dex_set *set, const char *jar, size_t position,
                        const struct class_spec *classes, struct error *error);

#endif
