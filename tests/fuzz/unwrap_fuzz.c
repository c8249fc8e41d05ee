/* Any bytes are refused as the sender's fault, or give content within the limit. */
#include <stdlib.h>

#include "archive/unwrap.h"
#include "art/art_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

enum {
    LIMIT = 1 << 16
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct unwrapped content;
    struct art_file file = {0};
    struct error error;
    bool sound;

    if (unwrap_compressed((struct span){data, size}, LIMIT, &content, &error) &&
        art_file_open(content.bytes, LIMIT, &file, &error)) {
        sound = file.bytes.data == data || file.bytes.size <= LIMIT;
        sound &= file.is_text || file.bytes.size == 0 || file.bytes.data[0] == 'p';
    } else {
        sound = error.code == ERROR_BAD_FILE || error.code == ERROR_TOO_LARGE;
    }
    if (!sound) {
        abort();
    }
    buffer_fini(&file.storage);
    buffer_fini(&content.storage);
    return 0;
}
