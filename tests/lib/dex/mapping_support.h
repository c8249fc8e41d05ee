/* Mappings from text, and dex files that bear them. */
#ifndef FLEETPROF_TESTS_LIB_DEX_MAPPING_SUPPORT_H
#define FLEETPROF_TESTS_LIB_DEX_MAPPING_SUPPORT_H

#include "dex/mapping.h"
#include "tool/dex_build.h"

#define NOTE(id, rest) "# {\"id\":\"com.android.tools.r8." id "\"" rest "}\n"
#define R8_HEADER "# compiler: R8\n" NOTE("mapping", ",\"version\":\"2.2\"")
#define SYNTHESIZED "      " NOTE("synthesized", "")
#define RESIDUAL(signature) "      " NOTE("residualsignature", ",\"signature\":\"" signature "\"")

/* Starts zeroed. */
struct minified_app {
    struct buffer reduced;
    struct mapping *mapping;
    struct dex_set code;
};

bool app_read_mapping(struct minified_app *app, struct span text, struct error *error);
/* Adds the next dex file of base.apk, with the mapping if one was read. */
bool app_add_dex(struct minified_app *app, const struct class_spec *classes, struct error *error);
void app_fini(struct minified_app *app);

#endif
