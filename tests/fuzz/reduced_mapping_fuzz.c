/* Any bytes are refused as damaged, or open and name a dex file consistently. */
#include "fuzz/mapped_dex.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct mapping *mapping;
    struct error error;

    if (mapping_open((struct span){data, size}, &mapping, &error)) {
        check_mapped_dex(mapping);
        mapping_free(mapping);
    } else {
        REQUIRE(error.code == ERROR_CORRUPT);
    }
    return 0;
}
