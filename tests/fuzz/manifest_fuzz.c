/* Any bytes are refused, or give rows that are each faulty or fit to be sent. */
// NOLINTBEGIN(bugprone-suspicious-include): the client has no library to link
#include "client/cli/manifest.c"
#include "client/cli/text.c"
// NOLINTEND(bugprone-suspicious-include)

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds) {
        abort();
    }
}

static void require_text(const char *text)
{
    while (*text) {
        uint32_t character = 0;
        size_t size = utf8_decode(text, &character);
        require(size && !utf8_is_control(character));
        text += size;
    }
}

static void require_name(const char *name)
{
    if (name) {
        require(*name && strlen(name) <= 255);
        require_text(name);
    }
}

static void require_fit(const struct manifest_row *row)
{
    require(row->file && *row->file && row->labels.count <= MANIFEST_MAX_LABELS);
    require_name(row->device);
    require_name(row->build);
    require_name(row->package);
    for (size_t i = 0; i < row->labels.count; i++) {
        require(*row->labels.at[i] != '=' && strchr(row->labels.at[i], '='));
        require_text(row->labels.at[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct text content = {0};
    text_append(&content, (const char *)data, size);
    struct manifest manifest = manifest_parse(&content);
    require(manifest.fault || manifest.count);
    for (size_t i = 0; i < manifest.count; i++) {
        require(i == 0 || manifest.at[i].line > manifest.at[i - 1].line);
        if (!manifest.at[i].fault) {
            require_fit(&manifest.at[i]);
        }
    }
    release_all();
    return 0;
}
