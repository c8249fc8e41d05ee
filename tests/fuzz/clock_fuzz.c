/* Any text is refused as a moment, or gives one after 1970; a duration gives one in the past. */
#include "base/arena.h"
#include "base/clock.h"
#include "fuzz/require.h"

#define NOW (20000 * DAY)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct error error;
    const char *text = arena_copy(&arena, data, size);
    int64_t moment;
    int64_t duration;
    bool is_moment = moment_parse(text, NOW, &moment, &error);

    REQUIRE(!is_moment || moment > 0);
    if (duration_parse(text, &duration, &error)) {
        REQUIRE(duration >= SECOND && is_moment && moment < NOW);
    }
    arena_fini(&arena);
    return 0;
}
