/* Any bytes are a damaged snapshot, or give counts that refer only to themselves. */
#include "archive/compress.h"
#include "fuzz/require.h"
#include "merge/result_snapshot.h"

enum {
    DEX_FILES = 4
};

static void try_as_counts(const struct snapshot_row *snapshot)
{
    struct merge_counts counts = {0};
    struct error error;
    bool ok = result_snapshot_read_counts(snapshot, DEX_FILES, &counts, &error);

    REQUIRE(ok || error.code == ERROR_CORRUPT);
    for (size_t i = 0; ok && i < counts.columns.count; i++) {
        const struct column *column = &counts.columns.at[i];
        REQUIRE(column->place < DEX_FILES && column->package < counts.packages.count);
        REQUIRE(strlen(column->key) < snapshot->counts.size);
        const char *package = counts.packages.at[column->package].name;
        REQUIRE(span_has_suffix(span_of_text(column->key), package));
    }
    merge_counts_fini(&counts);
}

static void try_as_setting(struct span plain)
{
    struct buffer deflated = {0};
    struct arena arena = {0};
    struct result_file_rows baselines;
    struct error error;
    cJSON *options = NULL;

    REQUIRE(compress_append(plain, &deflated, &error));
    struct snapshot_row snapshot = {.setting = buffer_span(&deflated),
                                    .setting_size = (int64_t)plain.size};
    bool ok = result_snapshot_read_setting(&snapshot, &arena, &options, &baselines, &error);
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
    struct snapshot_row snapshot = {.counts = bytes, .voters = bytes};
    struct ids devices = {0};
    struct error error;

    try_as_counts(&snapshot);
    try_as_setting(bytes);
    REQUIRE(result_snapshot_read_voters(&snapshot, &devices, &error) && devices.count <= size);
    vec_free(&devices);
    return 0;
}
