/* Any bytes are damaged figures, or give a census that refers only to itself. */
#include "archive/compress.h"
#include "fuzz/require.h"
#include "merge/result_snapshot.h"

enum {
    DEX_FILES = 4
};

static void try_as_census(const struct figures_row *figures)
{
    struct census census = {0};
    struct error error;
    bool ok = figures_read_census(figures, DEX_FILES, &census, &error);

    REQUIRE(ok || error.code == ERROR_CORRUPT);
    for (size_t i = 0; ok && i < census.columns.count; i++) {
        const struct column *column = &census.columns.at[i];
        REQUIRE(column->place < DEX_FILES && column->package < census.packages.count);
        REQUIRE(strlen(column->key) + strlen(census.packages.at[column->package].name) <
                figures->census.size);
    }
    census_fini(&census);
}

static void try_as_setting(struct span plain)
{
    struct buffer deflated = {0};
    struct arena arena = {0};
    struct result_file_rows baselines;
    struct error error;
    cJSON *options = NULL;

    REQUIRE(compress_append(plain, &deflated, &error));
    struct figures_row figures = {.setting = buffer_span(&deflated),
                                  .setting_size = (int64_t)plain.size};
    bool ok = figures_read_setting(&figures, &arena, &options, &baselines, &error);
    for (size_t i = 0; ok && i < baselines.count; i++) {
        REQUIRE(strlen(baselines.at[i].name) + baselines.at[i].stored.size <= plain.size);
    }
    cJSON_Delete(options);
    arena_fini(&arena);
    buffer_fini(&deflated);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = {data, size};
    struct figures_row figures = {.census = bytes, .voters = bytes};
    struct ids devices = {0};
    struct error error;

    try_as_census(&figures);
    try_as_setting(bytes);
    REQUIRE(figures_read_voters(&figures, &devices, &error) && devices.count <= size);
    vec_free(&devices);
    return 0;
}
