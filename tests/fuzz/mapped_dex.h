/* What must hold of a small dex file under any mapping that opens. */
#ifndef FLEETPROF_TESTS_FUZZ_MAPPED_DEX_H
#define FLEETPROF_TESTS_FUZZ_MAPPED_DEX_H

#include "dex/dex_names.h"
#include "dex/dex_source.h"
#include "dex/mapping.h"
#include "fuzz/require.h"
#include "tool/dex_build.h"

static void check_names(const struct dex *dex)
{
    for (uint32_t type = 0; type < dex->id.type_ids; type++) {
        REQUIRE(dex_is_descriptor(span_of_text(dex_type(dex, type))));
    }
    for (uint32_t method = 0; method < dex->id.method_ids; method++) {
        const char *owner = dex_source_owner(dex, method);
        const char *member = dex_source_member(dex, method);
        uint32_t found = dex_find_source_method(dex, owner, member);
        REQUIRE(dex_is_descriptor(span_of_text(owner)));
        REQUIRE(dex_is_signature(member + strcspn(member, "(")));
        REQUIRE(found != DEX_NO_INDEX);
        REQUIRE(strcmp(dex_source_member(dex, found), member) == 0);
    }
}

static void check_mapped_dex(const struct mapping *mapping)
{
    const struct class_spec *classes =
        CLASSES({"La;", .methods = METHODS({.name = "a()V"}, {.name = "a(I)V"},
                                           {"b([Lb;)La;", .calls = CALLS("Lb;->a()V")})},
                {"Lb;", .methods = METHODS({"a()V", .access = ACCESS_ABSTRACT})});
    struct buffer bytes = {0};
    struct buffer frame = {0};
    struct error error;
    struct dex dex;

    REQUIRE(dex_build(classes, &bytes, &error));
    REQUIRE(dex_open(&dex, buffer_span(&bytes), 0, 0, 0, &error));
    REQUIRE(dex_apply_mapping(&dex, mapping, &error));
    check_names(&dex);
    mapping_append_frame(mapping, "a.a", &frame);
    REQUIRE(frame.size > 0);
    dex_close(&dex);
    buffer_fini(&frame);
    buffer_fini(&bytes);
}

#endif
