/* Any bytes are refused as the sender's fault, or give content within the limit. */
#include "archive/unwrap.h"
#include "art/art_file.h"
#include "fuzz/require.h"

enum {
    LIMIT = 1 << 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unwrapped content;
    struct art_file file = {0};
    struct error error;

    bool ok = unwrap_compressed((struct span){data, size}, LIMIT, &content, &error);
    if (ok) {
        ok = art_file_open(content.bytes, LIMIT, &file, &error);
    }
    if (ok) {
        REQUIRE(file.bytes.data == data || file.bytes.size <= LIMIT);
        REQUIRE(file.is_text || file.bytes.size == 0 || file.bytes.data[0] == 'p');
    } else {
        REQUIRE(error.code == ERROR_BAD_FILE || error.code == ERROR_TOO_LARGE);
    }
    buffer_fini(&file.storage);
    buffer_fini(&content.storage);
    return 0;
}
