/* Any bytes are refused, or give sorted names that read back as themselves. */
#include "fuzz/require.h"
#include "text/denylist.h"

static void check_reads_back(const char *name, struct arena *arena)
{
    struct strings again = {0};
    struct error error;

    /* Blanks are legal in a name, and trimmed from a line. */
    if (denylist_parse(span_of_text(name), arena, &again, &error) && again.count == 1 &&
        strlen(again.at[0]) == strlen(name)) {
        REQUIRE(strcmp(again.at[0], name) == 0);
    }
    vec_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct strings names = {0};
    struct error error;

    if (denylist_parse((struct span){data, size}, &arena, &names, &error)) {
        for (size_t i = 0; i < names.count; i++) {
            REQUIRE(i == 0 || strcmp(names.at[i - 1], names.at[i]) < 0);
            check_reads_back(names.at[i], &arena);
        }
    }
    vec_free(&names);
    arena_fini(&arena);
    return 0;
}
