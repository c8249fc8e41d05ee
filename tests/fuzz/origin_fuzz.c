/* Any path names no device and no package, or ones that are each a part of one of its names. */
// NOLINTBEGIN(bugprone-suspicious-include): the client has no library to link
#include "client/cli/origin.c"
#include "client/cli/text.c"
// NOLINTEND(bugprone-suspicious-include)

#include "fuzz/require.h"

/* In place of files.c, which would bring most of the client along. Every path here is absolute. */
const char *path_from(const char *folder, const char *path)
{
    (void)folder;
    return path;
}

static bool is_absent_or_in(const char *path, const char *name)
{
    return !name || (*name && strstr(path, name) && !strchr(name, '/'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = format("/%s", copy((const char *)data, size));
    struct path_origin origin = origin_of(path, "/");

    REQUIRE(is_absent_or_in(path, origin.device) && is_absent_or_in(path, origin.package));
    arena_fini(&client_arena);
    return 0;
}
