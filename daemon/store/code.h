/*
 * The code that is registered for one stream, opened. A zeroed struct code is empty. It owns all
 * that it points to; once open, threads may share it.
 */
#ifndef FLEETPROF_STORE_CODE_H
#define FLEETPROF_STORE_CODE_H

#include "dex/dex_set.h"
#include "dex/mapping.h"
#include "store/store.h"

struct code {
    struct dex_file_rows files; /* those of `own`, and then those of `updates`, in their order */
    struct dex_set own;
    struct dex_set updates;
    VEC(struct opened_mapping) mappings; /* that those sets point to */
    struct arena arena;
};

void code_fini(struct code *code);

/* The build's jars, without the APKs that name no package. */
bool code_list_platform(struct tx *tx, int64_t build, struct arena *arena,
                        struct dex_file_rows *files, struct error *error);
/* Whether any of the files has it, as either of its two checksums. */
bool code_has_checksum(struct dex_file_rows files, int64_t checksum);
/* Inflates one dex entry into `arena`. */
bool code_load_entry(struct tx *tx, const char *sha256, struct arena *arena, struct span *bytes,
                     struct error *error);
/* Opens a stored mapping, whose bytes go into `arena`. The caller calls mapping_free(). */
bool code_load_mapping(struct tx *tx, const char *sha256, struct arena *arena,
                       struct mapping **mapping, struct error *error);
/* Opens the listed files, with source names where they have a mapping. */
bool code_open(struct tx *tx, struct code *code, struct error *error);

#endif
