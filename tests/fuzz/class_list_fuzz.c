/* Any text gives a sorted list of names, none of which could add a line or a comment to a file. */
// NOLINTBEGIN(bugprone-suspicious-include): the client has no library to link
#include "client/cli/class_list.c"
#include "client/cli/text.c"
// NOLINTEND(bugprone-suspicious-include)

#include "fuzz/require.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct strings classes = class_list_parse(copy((const char *)data, size));

    for (size_t i = 0; i < classes.count; i++) {
        REQUIRE(*classes.at[i] && !strpbrk(classes.at[i], "\r\n# /"));
        REQUIRE(i == 0 || strcmp(classes.at[i - 1], classes.at[i]) < 0);
    }
    REQUIRE(lines_only_in(&classes, &classes).count == 0);
    arena_fini(&client_arena);
    return 0;
}
