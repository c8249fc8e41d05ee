/* The bytes of samples: today's, the old ones that are still stored, and damaged ones. */
#include <errno.h>

#include "art/bitmap.h"
#include "daemon/kinds/art/bag.h"
#include "support/fault.h"
#include "tally/stream_kind.h"

enum {
    SEEDS = 24
};

static struct error error;
static struct scratch scratch;

static uint32_t range_of(int round)
{
    static const uint32_t ranges[] = {1, 64, 300, 5000, HOT_METHOD_LIMIT + 1, METHOD_LIMIT};
    return ranges[(size_t)round % COUNT_OF(ranges)];
}

/* Frees both. */
static void assert_same_bytes(struct buffer a, struct buffer b)
{
    REQUIRE(span_equal(buffer_span(&a), buffer_span(&b)));
    buffer_fini(&a);
    buffer_fini(&b);
}

static struct buffer copy_of(const void *bytes, size_t size)
{
    struct buffer copy = {0};

    buffer_append(&copy, bytes, size);
    return copy;
}

static struct buffer encoded(const struct items *items)
{
    struct buffer out = {0};

    REQUIRE(sample_encode(items, &out, &error));
    return out;
}

/* The old encoding, bit by bit. */

static uint32_t bit_length(uint32_t value)
{
    return value ? 32 - (uint32_t)__builtin_clz(value) : 0;
}

static uint32_t old_flags(uint32_t flags)
{
    return (uint32_t)(uint16_t)flags << 1 | !!(flags & METHOD_VOTED);
}

static void put_old_methods(const struct method *methods, size_t count, struct buffer *out)
{
    uint32_t last = methods[count - 1].index;
    uint32_t of_any = 0;
    uint32_t of_all = UINT32_MAX;

    for (size_t i = 0; i < count; i++) {
        of_any |= old_flags(methods[i].flags);
        of_all &= old_flags(methods[i].flags);
    }
    uint32_t shift = of_any == of_all ? 0 : (uint32_t)__builtin_ctz(of_any ^ of_all);
    uint32_t flag_bits = bit_length((of_any ^ of_all) >> shift);
    uint32_t low_bits = bit_length((uint32_t)((last + 1) / count) >> 1);
    size_t width = low_bits + flag_bits;
    size_t low_bytes = (count * width + 7) / 8;
    size_t size = low_bytes + ((last >> low_bits) + count + 63) / 64 * 8;
    buffer_varint(out, last);
    buffer_varint(out, of_all);
    buffer_varint(out, shift);
    buffer_varint(out, flag_bits);
    uint8_t *bytes = memset(buffer_reserve(out, size), 0, size);
    out->size += size;
    for (size_t i = 0; i < count; i++) {
        uint64_t fixed = (uint64_t)(old_flags(methods[i].flags) >> shift) << low_bits |
                         methods[i].index % (1U << low_bits);
        for (size_t bit = 0; bit < width; bit++) {
            bytes[(i * width + bit) / 8] |= (fixed >> bit & 1) << (i * width + bit) % 8;
        }
        size_t high = (methods[i].index >> low_bits) + i;
        bytes[low_bytes + high / 8] |= 1U << high % 8;
    }
}

static void put_old_fact(uint64_t fact, uint64_t last, struct buffer *out)
{
    if (fact_site(fact) == fact_site(last)) {
        buffer_varint(out, (fact - last) << 1);
        return;
    }
    if (fact_method(fact) == fact_method(last)) {
        buffer_varint(out, (fact_pc(fact) - fact_pc(last)) << 2 | 1);
    } else {
        buffer_varint(out, (fact_method(fact) - fact_method(last)) << 2 | 3);
        buffer_varint(out, fact_pc(fact));
    }
    buffer_varint(out, (uint32_t)(fact_type(fact) + 3));
}

/* Takes a sample or a tally. */
static struct buffer aged(const struct buffer *blob)
{
    struct cursor in = cursor_over(buffer_span(blob));
    struct items items = {0};
    struct buffer out = {0};

    REQUIRE(sample_read(&in, &items, &error));
    buffer_varint(&out, items.names.count);
    for (size_t i = 0; i < items.names.count; i++) {
        buffer_append(&out, items.names.at[i], strlen(items.names.at[i]) + 1);
    }
    buffer_varint(&out, items.methods.count);
    if (items.methods.count > 0) {
        put_old_methods(items.methods.at, items.methods.count, &out);
    }
    for (const struct facts *list = items.facts; list < items.facts + FACT_LIST_COUNT; list++) {
        buffer_varint(&out, list->count);
        for (size_t i = 0; i < list->count; i++) {
            put_old_fact(list->at[i], i > 0 ? list->at[i - 1] : 0, &out);
        }
    }
    buffer_append(&out, in.at, cursor_left(&in));
    items_fini(&items);
    return out;
}

static struct buffer renewed(const struct buffer *blob)
{
    struct buffer out = {0};

    REQUIRE(sample_renew(buffer_span(blob), &out, &error));
    return out;
}

/* Stores hold such bytes, so neither may ever change. The old ones are from the first release. */
TEST(both_encodings_are_as_they_were_stored)
{
    static const uint8_t old_bytes[] = {
        0x01, 0x4c, 0x61, 0x3b, 0x00, 0x04, 0xac, 0x02, 0x00, 0x00, 0x11, 0x83, 0x00, 0x00,
        0xc2, 0x04, 0x80, 0x91, 0x02, 0x80, 0x15, 0x00, 0x08, 0x8b, 0x00, 0x00, 0x00, 0x00,
        0x00, 0x00, 0x00, 0x03, 0x04, 0x8c, 0x03, 0xf0, 0xfc, 0x07, 0x01, 0x0e, 0x04, 0x0f,
        0x00, 0x08, 0xf6, 0xff, 0x07, 0x25, 0x01, 0xa7, 0x09, 0x02, 0x08};
    static const uint8_t new_bytes[] = {0x80, 0x00, 0x01, 0x4c, 0x61, 0x3b, 0x00, 0x04, 0x03, 0x01,
                                        0x04, 0x04, 0x13, 0x01, 0x01, 0x20, 0x18, 0x40, 0x10, 0x00,
                                        0x97, 0x80, 0x06, 0x0b, 0x02, 0x04, 0x06, 0x08, 0x04, 0x02,
                                        0xc6, 0x01, 0xb8, 0xfe, 0x03, 0x07, 0x00, 0x05, 0x04, 0x00,
                                        0x01, 0x04, 0x0d, 0x03, 0x00, 0x02, 0x07, 0x09, 0xa7};
    struct method methods[] = {{3, 1}, {4, 0x13}, {70, 0x14 | METHOD_VOTED}, {300, 0x8001}};
    uint64_t classes[] = {2, 200, TYPE_NAMED};
    uint64_t calls[] = {call_fact(3, 0, 5), call_fact(3, 0, TYPE_NAMED),
                        call_fact(3, 9, RECEIVER_MEGAMORPHIC), call_fact(300, 2, 5)};
    struct items items = {.methods = {methods, 4, 4},
                          .facts = {{classes, 3, 3}, {&(uint64_t){7}, 1, 1}, {calls, 4, 4}},
                          .names = {&(const char *){"La;"}, 1, 1}};
    struct buffer old = copy_of(old_bytes, sizeof old_bytes);
    struct buffer new = copy_of(new_bytes, sizeof new_bytes);

    assert_same_bytes(renewed(&old), encoded(&items));
    assert_same_bytes(aged(&new), old);
    assert_same_bytes(encoded(&items), new);
}

/* The last two are a union and what it added. */
enum {
    BLOBS = 4
};

static void unite(struct buffer *blobs)
{
    REQUIRE(stream_kind_find("boot")->unite(&scratch, buffer_span(&blobs[0]),
                                            buffer_span(&blobs[1]), &blobs[2], &blobs[3], &error));
}

static struct buffer sum_of(const struct term *terms, size_t count)
{
    struct buffer tally = {0};

    REQUIRE(stream_kind_find("boot")->fold(&scratch, terms, count, &tally, &error));
    return tally;
}

static void draw_pair(uint64_t seed, uint32_t most, uint32_t range, struct buffer *blobs)
{
    for (int i = 0; i < 2; i++) {
        struct span sample = random_sample(&seed, most, range);
        blobs[i] = copy_of(sample.data, sample.size);
    }
}

static void free_blobs(struct buffer *blobs)
{
    for (int i = 0; i < BLOBS; i++) {
        buffer_fini(&blobs[i]);
    }
}

TEST_EACH(an_old_sample_is_measured_and_united_as_a_new_one_is, SEEDS)
{
    const struct stream_kind *kind = stream_kind_find("boot");
    struct buffer new[BLOBS] = {0};
    struct buffer old[BLOBS] = {0};

    draw_pair((uint64_t)_i, 400, range_of(_i), new);
    old[0] = aged(&new[0]);
    old[1] = _i % 2 ? aged(&new[1]) : copy_of(new[1].data, new[1].size);
    struct sample_size was = stream_kind_measure(kind, buffer_span(&old[0]));
    struct sample_size is = stream_kind_measure(kind, buffer_span(&new[0]));
    ck_assert(was.votes == is.votes && was.items == is.items && was.crc == is.crc);
    unite(new);
    unite(old);
    ck_assert(span_equal(buffer_span(&old[2]), buffer_span(&new[2])));
    ck_assert(span_equal(buffer_span(&old[3]), buffer_span(&new[3])));

    /* The same items in other bytes add nothing. */
    struct buffer same[BLOBS] = {old[0], new[0]};
    unite(same);
    ck_assert_uint_eq(same[2].size + same[3].size, 0);
    ck_assert_uint_eq(renewed(&new[0]).size, 0);
    free_blobs(new);
    free_blobs(old);
}

TEST_EACH(old_and_new_terms_add_up_to_the_same_tally, SEEDS)
{
    struct buffer new[BLOBS] = {0};

    draw_pair((uint64_t)_i, 400, range_of(_i), new);
    unite(new);
    struct term both[] = {{TERM_ADD_SAMPLE, buffer_span(&new[0])},
                          {TERM_ADD_SAMPLE, buffer_span(&new[1])}};
    struct buffer tally = sum_of(both, 2);
    struct buffer *gain = new[3].size > 0 ? &new[3] : NULL;
    struct buffer old[BLOBS] = {aged(&tally), aged(&new[1]), aged(gain ? gain : &new[0])};

    /* The second device leaves, and the first gains its items. */
    struct term steps[] = {{TERM_ADD_TALLY, buffer_span(&old[0])},
                           {TERM_SUBTRACT_SAMPLE, buffer_span(&old[1])},
                           {TERM_ADD_SAMPLE, buffer_span(&old[2])}};
    struct term whole = {TERM_ADD_SAMPLE, buffer_span(&new[gain ? 2 : 0])};
    assert_same_bytes(sum_of(steps, gain ? 3 : 2), sum_of(&whole, 1));
    assert_same_bytes(renewed(&old[0]), tally);
    free_blobs(new);
    free_blobs(old);
}

/* Appends all that the loops which are built twice make of two samples. */
static void run_all_loops(const struct buffer *pair, struct buffer *out)
{
    struct buffer blobs[BLOBS] = {aged(&pair[0]), copy_of(pair[1].data, pair[1].size)};

    unite(blobs);
    struct term terms[] = {{TERM_ADD_SAMPLE, buffer_span(&pair[0])},
                           {TERM_ADD_SAMPLE, buffer_span(&blobs[blobs[3].size > 0 ? 3 : 1])}};
    struct buffer tally = sum_of(terms, 2);
    buffer_append(out, blobs[2].data, blobs[2].size);
    buffer_append(out, blobs[3].data, blobs[3].size);
    buffer_append(out, tally.data, tally.size);
    buffer_fini(&tally);
    free_blobs(blobs);
}

TEST_EACH(a_portable_union_has_the_bytes_of_a_wide_one, SEEDS)
{
    struct buffer pair[BLOBS] = {0};
    struct buffer portable = {0};
    struct buffer wide = {0};

    draw_pair((uint64_t)_i, 2000, range_of(_i), pair);
    cpu_stay_portable = true;
    run_all_loops(pair, &portable);
    cpu_stay_portable = false;
    run_all_loops(pair, &wide);
    assert_same_bytes(portable, wide);
    free_blobs(pair);
}

/* Each bitmap starts where the last one ends, so these sizes give it every alignment. */
TEST_EACH(bitmaps_of_any_size_give_their_methods, SEEDS)
{
    static const uint32_t around[] = {8, 64, 4096, HOT_METHOD_LIMIT};
    uint64_t seed = (uint64_t)_i;
    struct items items = {0};
    struct sample read = {0};

    cpu_stay_portable = _i % 8 >= 4;
    for (uint32_t ids = around[_i % 4] - 7; ids < around[_i % 4] + 10; ids++) {
        struct bitmaps shape = {METHOD_STARTUP, ids};
        struct buffer bitmaps = {0};
        VEC(struct method) hot = {0};
        random_items(&seed, 200, ids, &items);
        for (size_t i = 0; i < items.methods.count; i++) {
            shape.flags |= items.methods.at[i].flags;
            REQUIRE(!(items.methods.at[i].flags & METHOD_HOT) ||
                    vec_push(&hot, items.methods.at[i]));
        }
        bitmaps_write(shape, &items, &bitmaps);
        /* With no room after them, so that a sanitizer sees a read past their end. */
        uint8_t *exact = memcpy(malloc(bitmaps.size), bitmaps.data, bitmaps.size);
        REQUIRE(bitmaps_read(shape, exact, hot.at, hot.count, &read.methods, &error));
        read.items.methods.count = 0;
        REQUIRE(method_bits_to_items(&read.methods, &read.items));
        assert_same_bytes(
            copy_of(read.items.methods.at, read.items.methods.count * sizeof(struct method)),
            copy_of(items.methods.at, items.methods.count * sizeof(struct method)));
        free(exact);
        buffer_fini(&bitmaps);
        vec_free(&hot);
    }
    cpu_stay_portable = false;
    sample_fini(&read);
    items_fini(&items);
}

TEST(calls_out_of_order_are_damage)
{
    for (uint32_t second = 1; second <= 3; second += 2) {
        uint64_t calls[] = {call_fact(0, 0, 2), call_fact(0, 0, second)};
        struct items items = {.facts[FACTS_CALLS] = {.at = calls, .count = COUNT_OF(calls)}};
        struct items decoded = {0};
        struct buffer blob = {0};

        ASSERT_OK(sample_encode(&items, &blob, &error));
        bool ok = sample_decode(buffer_span(&blob), &decoded, &error);
        ck_assert(second > 2 ? ok : !ok && error.code == ERROR_CORRUPT);
        items_fini(&decoded);
        buffer_fini(&blob);
    }
}

TEST_EACH(a_sample_with_any_bit_flipped_is_refused_or_safe_to_use, 12)
{
    const struct stream_kind *kind = stream_kind_find("boot");
    struct buffer pair[BLOBS] = {0};
    size_t refused = 0;

    draw_pair((uint64_t)_i, 12, range_of(_i % 4), pair);
    pair[2] = _i < 8 ? copy_of(pair[0].data, pair[0].size) : aged(&pair[0]);
    for (size_t bit = 0; bit < 8 * pair[2].size; bit++) {
        struct term term = {TERM_ADD_SAMPLE, buffer_span(&pair[2])};
        pair[2].data[bit / 8] ^= 1U << bit % 8;
        pair[3].size = 0;
        bool united =
            kind->unite(&scratch, term.blob, buffer_span(&pair[1]), &pair[3], &pair[3], &error);
        REQUIRE(united || error.code == ERROR_CORRUPT);
        REQUIRE(kind->fold(&scratch, &term, 1, &pair[3], &error) || error.code == ERROR_CORRUPT);
        refused += !united;
        pair[2].data[bit / 8] ^= 1U << bit % 8;
    }
    ck_assert_uint_gt(refused, 0);
    free_blobs(pair);
}

static bool unite_and_count(const struct buffer *pair, struct buffer *tally)
{
    const struct stream_kind *kind = stream_kind_find("boot");
    struct buffer blobs[BLOBS] = {0};
    bool ok = kind->unite(&scratch, buffer_span(&pair[0]), buffer_span(&pair[1]), &blobs[2],
                          &blobs[3], &error);

    if (ok) {
        struct term terms[] = {{TERM_ADD_SAMPLE, buffer_span(&blobs[2])},
                               {TERM_ADD_SAMPLE, buffer_span(&blobs[3])}};
        ok = kind->fold(&scratch, terms, 2, tally, &error);
    }
    free_blobs(blobs);
    scratch_fini(&scratch);
    return ok;
}

TEST_EACH(lack_of_memory_is_reported_and_changes_no_count, 4)
{
    static const struct fault fault = {FAULT_ALLOCATION, ENOMEM, false};
    struct buffer pair[BLOBS] = {0};
    size_t failures = 0;
    bool struck = true;

    draw_pair((uint64_t)_i, 100, 5000, pair);
    pair[2] = pair[0];
    pair[0] = _i % 2 ? aged(&pair[2]) : copy_of(pair[2].data, pair[2].size);
    ASSERT_OK(unite_and_count(pair, &pair[3]));
    for (size_t n = 1; struck; n++) {
        struct buffer tally = {0};
        fault_arm(&fault, n);
        bool ok = unite_and_count(pair, &tally);
        struck = fault_disarm();
        REQUIRE(ok ? span_equal(buffer_span(&tally), buffer_span(&pair[3]))
                   : error.code == ERROR_NO_MEMORY);
        failures += !ok;
        buffer_fini(&tally);
    }
    ck_assert_uint_gt(failures, 0);
    free_blobs(pair);
}
