/* Any bytes are refused, or give rows that are each faulty or fit to be sent. */
// NOLINTBEGIN(bugprone-suspicious-include): the client has no library to link
#include "client/cli/manifest.c"
#include "client/cli/text.c"
// NOLINTEND(bugprone-suspicious-include)

#include "fuzz/require.h"

static void require_text(const char *text)
{
    struct error error;
    REQUIRE(printable_check(text, &error));
}

static void require_name(const char *name)
{
    if (name) {
        REQUIRE(*name && strlen(name) <= 255);
        require_text(name);
    }
}

static void require_fit(const struct manifest_row *row)
{
    REQUIRE(row->file && *row->file && row->labels.count <= MANIFEST_MAX_LABELS);
    require_name(row->device);
    require_name(row->build);
    require_name(row->package);
    for (size_t i = 0; i < row->labels.count; i++) {
        REQUIRE(*row->labels.at[i] != '=' && strchr(row->labels.at[i], '='));
        require_text(row->labels.at[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span content = {(const uint8_t *)copy((const char *)data, size), size};
    struct csv_manifest manifest = manifest_parse(content);
    REQUIRE(manifest.fault || manifest.count);
    for (size_t i = 0; i < manifest.count; i++) {
        REQUIRE(i == 0 || manifest.at[i].line > manifest.at[i - 1].line);
        if (!manifest.at[i].fault) {
            require_fit(&manifest.at[i]);
        }
    }
    arena_fini(&client_arena);
    return 0;
}
