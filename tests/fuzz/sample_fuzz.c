/*
 * A damaged sample of either encoding is refused or read, and is safe to unite and count. A sound
 * one round-trips, and an old one keeps its items and its size when it is renewed.
 */
#include "art/sample.h"
#include "fuzz/require.h"
#include "tally/stream_kind.h"

/* Appends the blob's items in normal form, as an upload would give them. False if it is damaged. */
static bool repair(struct span blob, struct buffer *out)
{
    struct items items = {0};
    struct error error;
    bool ok = sample_decode(blob, &items, &error);

    REQUIRE(ok || error.code == ERROR_CORRUPT);
    for (size_t i = 0; i < items.methods.count; i++) {
        uint32_t *flags = &items.methods.at[i].flags;
        *flags = (uint16_t)*flags ? (uint16_t)*flags : METHOD_HOT;
    }
    REQUIRE(!ok || (items_normalize(&items, &error) && sample_encode(&items, out, &error)));
    items_fini(&items);
    return ok;
}

/* `normal` is what repair() has made of the blob. */
static void check_renewal(struct span blob, struct span normal)
{
    struct buffer renewed = {0};
    struct buffer again = {0};
    struct error error;

    REQUIRE(sample_renew(blob, &renewed, &error));
    if (renewed.size > 0) {
        struct sample_size before = sample_measure(blob);
        struct sample_size after = sample_measure(buffer_span(&renewed));
        REQUIRE(before.votes == after.votes && before.items == after.items);
        REQUIRE(repair(buffer_span(&renewed), &again));
        REQUIRE(span_equal(buffer_span(&again), normal));
    }
    buffer_fini(&renewed);
    buffer_fini(&again);
}

static void use_as_stored(struct scratch *scratch, struct span a, struct span b)
{
    const struct term terms[] = {{TERM_ADD_SAMPLE, a}, {TERM_SUBTRACT_SAMPLE, b}};
    struct buffer united = {0};
    struct buffer other = {0};
    struct error error;

    REQUIRE(stream_kind_find("boot")->unite(scratch, a, b, &united, &other, &error) ||
            error.code == ERROR_CORRUPT);
    REQUIRE(stream_kind_find("boot")->fold(scratch, terms, COUNT_OF(terms), &other, &error) ||
            error.code == ERROR_CORRUPT);
    stream_kind_measure(stream_kind_find("boot"), a);
    buffer_fini(&united);
    buffer_fini(&other);
}

/* Decoding blobs as one gives their union, and a repeat adds nothing. */
static void check_decoded_union(struct span old, struct span more, struct span united)
{
    struct uniter uniter = {0};
    struct buffer encoded = {0};
    const struct items *items;
    struct error error;

    REQUIRE(uniter_start(&uniter, old, &error) && uniter_add(&uniter, more, &error));
    REQUIRE(uniter_add(&uniter, old, &error) && uniter_finish(&uniter, &items, &error));
    REQUIRE(sample_encode(items, &encoded, &error));
    REQUIRE(span_equal(buffer_span(&encoded), united));
    buffer_fini(&encoded);
    uniter_fini(&uniter);
}

/* The old sample and what was added to it must count as the union does. */
static void check_union(struct scratch *scratch, struct span old, struct span more)
{
    struct buffer united = {0};
    struct buffer added = {0};
    struct buffer in_steps = {0};
    struct buffer at_once = {0};
    struct error error;

    REQUIRE(stream_kind_find("boot")->unite(scratch, old, more, &united, &added, &error));
    check_decoded_union(old, more, united.size > 0 ? buffer_span(&united) : old);
    if (united.size > 0) {
        const struct term steps[] = {{TERM_ADD_SAMPLE, old},
                                     {TERM_ADD_SAMPLE, buffer_span(&added)}};
        const struct term whole = {TERM_ADD_SAMPLE, buffer_span(&united)};
        REQUIRE(stream_kind_find("boot")->fold(scratch, steps, COUNT_OF(steps), &in_steps, &error));
        REQUIRE(stream_kind_find("boot")->fold(scratch, &whole, 1, &at_once, &error));
        REQUIRE(span_equal(buffer_span(&in_steps), buffer_span(&at_once)));
    }
    buffer_fini(&united);
    buffer_fini(&added);
    buffer_fini(&in_steps);
    buffer_fini(&at_once);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct scratch scratch;
    struct span first = {data, size / 2};
    struct span second = {data + size / 2, size - size / 2};
    struct buffer a = {0};
    struct buffer b = {0};
    struct buffer again = {0};

    use_as_stored(&scratch, first, second);
    if (repair(first, &a) && repair(second, &b)) {
        REQUIRE(repair(buffer_span(&a), &again));
        REQUIRE(span_equal(buffer_span(&a), buffer_span(&again)));
        check_renewal(first, buffer_span(&a));
        check_union(&scratch, buffer_span(&a), buffer_span(&b));
    }
    buffer_fini(&a);
    buffer_fini(&b);
    buffer_fini(&again);
    return 0;
}
