/* Any bytes are refused as the sender's fault, or give content within the limit. */
#include <stdlib.h>

#include "art/unwrap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    LIMIT = 1 << 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct content content;
    struct error error;
    bool sound;

    if (unwrap_profile((struct span){data, size}, LIMIT, &content, &error)) {
        sound = content.bytes.data == data || content.bytes.size <= LIMIT;
        sound &= content.type != CONTENT_ART_PROFILE || content.bytes.size == 0 ||
                 content.bytes.data[0] == 'p';
    } else {
        sound = error.code == ERROR_BAD_FILE || error.code == ERROR_TOO_LARGE;
    }
    if (!sound) {
        abort();
    }
    buffer_fini(&content.storage);
    return 0;
}
