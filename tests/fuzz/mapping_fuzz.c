/* Any text is refused, or reduces to a form that opens and names a dex file consistently. */
#include "dex/mapping_read.h"
#include "fuzz/mapped_dex.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer reduced = {0};
    struct mapping *mapping;
    struct error error;
    FILE *file = size > 0 ? fmemopen((void *)data, size, "rb") : NULL;

    if (!file) {
        return 0;
    }
    if (mapping_read(file, &reduced, &error)) {
        REQUIRE(mapping_open(buffer_span(&reduced), &mapping, &error));
        check_mapped_dex(mapping);
        mapping_free(mapping);
    } else {
        REQUIRE(error.code == ERROR_BAD_FILE || error.code == ERROR_TOO_LARGE);
    }
    fclose(file);
    buffer_fini(&reduced);
    return 0;
}
