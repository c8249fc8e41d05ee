/*
 * Any bytes are refused as a tally, or fold into one that further folds leave as it is. An old one
 * folds into the same once it is renewed.
 */
#include "art/sample.h"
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
    struct buffer renewed = {0};
    struct error error;

    if (fold((struct span){data, size}, &once)) {
        REQUIRE(fold(buffer_span(&once), &twice));
        REQUIRE(span_equal(buffer_span(&once), buffer_span(&twice)));
        REQUIRE(sample_renew((struct span){data, size}, &renewed, &error));
    }
    if (renewed.size > 0) {
        twice.size = 0;
        REQUIRE(fold(buffer_span(&renewed), &twice));
        REQUIRE(span_equal(buffer_span(&once), buffer_span(&twice)));
    }
    buffer_fini(&renewed);
    buffer_fini(&once);
    buffer_fini(&twice);
    return 0;
}
