/*
 * Finds the code behind an app's samples on one build. An APK is registered once, for any build,
 * and serves wherever its checksums appear. For the caller's transaction.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_APP_CODE_H
#define FLEETPROF_KINDS_ART_COUNT_APP_CODE_H

#include "store/code.h"

struct app_code {
    /*
     * The version to write profiles for, and then the others as updates. That version is the
     * build's own if it has one, and else the one that most of its devices run.
     */
    struct dex_file_rows files;
    bool in_boot_profiles; /* the build's boot stream has samples of the app */
};

/* The rows live in `arena`. An empty package is the unnamed app, which may be any. */
bool app_code_find(struct tx *tx, int64_t build, const char *package, struct arena *arena,
                   struct app_code *code, struct error *error);

/* Lists the app's files, or the platform's for a NULL package, but does not open them. */
bool code_list(struct tx *tx, int64_t build, const char *package, struct code *code,
               struct error *error);

/* Whether a slot of a boot stream holds samples of the app's own code. */
bool app_owns_boot_slot(const char *package, struct dex_file_rows files,
                        const struct slot_row *slot);

#endif
