/* Any bytes are refused as a tally, or fold into one that further folds leave as it is. */
#include "fuzz/require.h"
#include "tally/stream_kind.h"

static bool fold(struct span blob, struct buffer *out)
{
    static struct scratch scratch;
    const struct term term = {TERM_ADD_TALLY, blob};
    struct error error;
    bool ok = stream_kind_find("boot")->fold(&scratch, &term, 1, out, &error);

    REQUIRE(ok || error.code == ERROR_CORRUPT);
    return ok;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer once = {0};
    struct buffer twice = {0};

    if (fold((struct span){data, size}, &once)) {
        REQUIRE(fold(buffer_span(&once), &twice));
        REQUIRE(span_equal(buffer_span(&once), buffer_span(&twice)));
    }
    buffer_fini(&once);
    buffer_fini(&twice);
    return 0;
}
