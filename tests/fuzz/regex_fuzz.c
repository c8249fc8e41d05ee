/* Any pattern is refused as wrong, or compiles, and then matches or gives up in good time. */
#include "base/arena.h"
#include "fuzz/require.h"
#include "mono/regex.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    struct regex *regex;

    if (regex_compile(arena_copy(&arena, data, size), &regex, &error)) {
        struct span name = span_of_text("void N.List`1<N.\xffItem>:Add (int,string)");
        bool found;
        REQUIRE(regex_search(regex, name, &found, &error) || error.code == ERROR_INVALID);
        regex_free(regex);
    } else {
        REQUIRE(error.code == ERROR_INVALID);
    }
    arena_fini(&arena);
    return 0;
}
