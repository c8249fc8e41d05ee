/*
 * Finds the dex files in what a build produces: a bare dex file, a jar or APK, or an archive of
 * those such as boot.zip. One jar is in memory at a time. Any thread.
 */
#ifndef FLEETPROF_DEX_JARS_H
#define FLEETPROF_DEX_JARS_H

#include <stdio.h>

#include "dex/dex_set.h"
#include "dex/jar_role.h"

struct jar_limits {
    size_t entries;       /* in one archive */
    size_t jar_bytes;     /* of one inner jar, and of one jar's dex files together */
    uint64_t total_bytes; /* inflated from the whole file */
};

#define JAR_LIMITS_DEFAULT                                                                         \
    {                                                                                              \
        .entries = 200000, .jar_bytes = 512 << 20, .total_bytes = UINT64_C(4) << 30                \
    }

struct jar_dex {
    struct span entry; /* the whole classesN.dex, which version 041 shares between dex files */
    size_t offset;
    struct dex dex;
};

struct jar {
    const char *name;   /* without folders */
    enum jar_role role; /* by its name and place; it means something only for a platform */
    bool is_apk;
    bool has_manifest; /* only that of an APK with code is read */
    struct span manifest;
    VEC(struct jar_dex) dex_files; /* in order; none if the jar was stripped */
};

/* `jar` and all in it last until this returns. */
typedef bool jar_visitor(void *context, const struct jar *jar, struct error *error);

/*
 * Visits each jar of the seekable `file`, which stays the caller's. `name` names the file if it is
 * itself a jar or a dex file. Any other file is refused, with advice on what to send.
 *
 * An archive's jars come sorted by name, each name once: a repeat with the same code is passed
 * over, and one with other code is refused. Only APKs with a manifest may share a name. Archives do
 * not nest. A failure can follow visits.
 */
bool jars_scan(FILE *file, const char *name, const struct jar_limits *limits, jar_visitor *visit,
               void *context, struct error *error);

/* A visitor that copies the jar's dex files into the struct dex_set at `set`. */
bool jar_add_to_set(void *set, const struct jar *jar, struct error *error);
/* The same with source names, unless `mapping` is NULL. It must outlive the set. */
bool jar_add_with_mapping(struct dex_set *set, const struct jar *jar, const struct mapping *mapping,
                          struct error *error);

#endif
