/* Any pattern is refused as wrong, or compiles and matches in good time. */
#include "base/arena.h"
#include "fuzz/require.h"
#include "mono/dotnet_regex.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    regex_t compiled;

    if (dotnet_regex_compile(arena_copy(&arena, data, size), &compiled, &error)) {
        int result = regexec(&compiled, "void N.List`1<N.Item>:Add (int,string)", 0, NULL, 0);
        REQUIRE(result == 0 || result == REG_NOMATCH);
        regfree(&compiled);
    } else {
        REQUIRE(error.code == ERROR_INVALID);
    }
    arena_fini(&arena);
    return 0;
}
