/* Any bytes are refused as the sender's fault, or name a package that may be stored. */
#include "dex/apk_manifest.h"

#include "fuzz/require.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct package_name package;
    struct error error;

    if (apk_manifest_package((struct span){data, size}, &package, &error)) {
        REQUIRE(label_check("package", package.text, &error) && !strchr(package.text, '/'));
    } else {
        REQUIRE(error.code == ERROR_BAD_FILE);
    }
    return 0;
}
