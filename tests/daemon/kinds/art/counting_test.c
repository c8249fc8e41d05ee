/* Samples, unions, tallies and batches of tallies, against bags of words. */
#include "art/bitmap.h"
#include "base/cpu.h"
#include "daemon/kinds/art/bag.h"
#include "tally/tally_batch.h"

enum {
    SEEDS = 24,
    SAMPLES = 8
};

static struct error error;
static struct scratch scratch;

/* From samples that overlap almost wholly to ones that hardly do. */
static uint32_t range_of(int round)
{
    static const uint32_t ranges[] = {1, 20, 300, 5000, HOT_METHOD_LIMIT + 1, METHOD_LIMIT};
    return ranges[(size_t)round % COUNT_OF(ranges)];
}

static void assert_same_bytes(struct buffer *a, struct buffer *b)
{
    ck_assert(span_equal(buffer_span(a), buffer_span(b)));
    buffer_fini(a);
    buffer_fini(b);
}

TEST_EACH(a_sample_round_trips, SEEDS)
{
    uint64_t seed = (uint64_t)_i;
    struct items items = {0};

    for (uint32_t most = 0; most < 2000; most = 2 * most + 1) {
        struct buffer first = {0};
        struct buffer second = {0};
        struct strings read = {0};
        struct strings written = {0};
        random_items(&seed, most, range_of(_i), &items);
        bag_add_items(&written, "", &items);
        ASSERT_OK(sample_encode(&items, &first, &error) &&
                  sample_decode(buffer_span(&first), &items, &error) &&
                  sample_encode(&items, &second, &error));
        bag_add_items(&read, "", &items);
        assert_same_bags(&read, &written);
        assert_same_bytes(&first, &second);
    }
    items_fini(&items);
}

static void unite_into(struct buffer *sample, struct span more, struct strings *additions)
{
    struct buffer united = {0};
    struct buffer added = {0};

    ASSERT_OK(stream_kind_find("boot")->unite(&scratch, buffer_span(sample), more, &united, &added,
                                              &error));
    ck_assert_int_eq(united.size > 0, added.size > 0);
    if (united.size > 0) {
        bag_add_sample(additions, "", buffer_span(&added));
        sample->size = 0;
        buffer_append(sample, united.data, united.size);
    }
    buffer_fini(&united);
    buffer_fini(&added);
}

TEST_EACH(a_union_ignores_order_and_repeats_and_adds_each_vote_once, SEEDS)
{
    uint64_t seed = (uint64_t)_i;
    struct span samples[SAMPLES];
    struct buffer unions[2] = {0};
    struct strings all = {0};

    for (size_t i = 0; i < SAMPLES; i++) {
        samples[i] = random_sample(&seed, 100, range_of(_i));
        bag_add_sample(&all, "", samples[i]);
    }
    strings_sort_unique(&all);
    for (size_t order = 0; order < COUNT_OF(unions); order++) {
        struct strings additions = {0};
        struct strings whole = {0};
        struct strings expected = {0};
        buffer_append(&unions[order], samples[order].data, samples[order].size);
        bag_add_sample(&additions, "", samples[order]);
        for (size_t i = 0; i < SAMPLES; i++) {
            unite_into(&unions[order], samples[random_below(&seed, SAMPLES)], &additions);
            unite_into(&unions[order], samples[order ? SAMPLES - 1 - i : i], &additions);
        }
        bag_add_sample(&whole, "", buffer_span(&unions[order]));
        bag_pour(&expected, &all);
        assert_same_bags(&whole, &expected);
        bag_pour(&expected, &all);
        assert_same_bags(&additions, &expected);
    }
    assert_same_bytes(&unions[0], &unions[1]);
    vec_free(&all);
}

TEST_EACH(a_union_with_nothing_new_has_no_bytes, SEEDS)
{
    uint64_t seed = (uint64_t)_i;
    struct span first = random_sample(&seed, 100, range_of(_i));
    struct buffer sample = {0};
    struct buffer out = {0};
    struct strings additions = {0};

    buffer_append(&sample, first.data, first.size);
    unite_into(&sample, random_sample(&seed, 100, range_of(_i)), &additions);
    ASSERT_OK(
        stream_kind_find("boot")->unite(&scratch, buffer_span(&sample), first, &out, &out, &error));
    ck_assert_uint_eq(out.size, 0);
    buffer_fini(&sample);
    buffer_fini(&out);
    vec_free(&additions);
}

static struct buffer sum_of(const struct term *terms, size_t count)
{
    struct buffer tally = {0};
    ASSERT_OK(stream_kind_find("boot")->fold(&scratch, terms, count, &tally, &error));
    return tally;
}

static void draw_terms(uint64_t seed, uint32_t most, uint32_t range, struct term *terms)
{
    for (size_t i = 0; i < SAMPLES; i++) {
        terms[i] = (struct term){TERM_ADD_SAMPLE, random_sample(&seed, most, range)};
    }
}

TEST_EACH(a_tally_counts_its_samples_and_round_trips, SEEDS)
{
    struct term terms[SAMPLES];
    struct strings counted = {0};
    struct strings expected = {0};
    struct tally decoded = {0};
    struct buffer again = {0};

    draw_terms((uint64_t)_i, 300, range_of(_i), terms);
    struct buffer tally = sum_of(terms, SAMPLES);
    for (size_t i = 0; i < SAMPLES; i++) {
        bag_add_sample(&expected, "", terms[i].blob);
    }
    bag_add_tally(&counted, "", buffer_span(&tally));
    assert_same_bags(&counted, &expected);
    ASSERT_OK(tally_decode(buffer_span(&tally), &decoded, &error) &&
              tally_encode(&decoded, &again, &error));
    assert_same_bytes(&tally, &again);
    tally_fini(&decoded);
}

TEST_EACH(a_tally_is_the_same_bytes_however_it_was_reached, SEEDS)
{
    struct term terms[SAMPLES];
    size_t cut = (size_t)_i % (SAMPLES + 1);

    draw_terms((uint64_t)_i, 300, range_of(_i), terms);
    struct buffer whole = sum_of(terms, SAMPLES);
    struct buffer head = sum_of(terms, cut);
    struct buffer tail = sum_of(terms + cut, SAMPLES - cut);
    struct buffer joined = sum_of(
        (struct term[]){{TERM_ADD_TALLY, buffer_span(&tail)}, {TERM_ADD_TALLY, buffer_span(&head)}},
        2);
    struct term withdrawal[SAMPLES + 1] = {{TERM_ADD_TALLY, buffer_span(&whole)}};
    for (size_t i = 0; i < cut; i++) {
        withdrawal[i + 1] = (struct term){TERM_SUBTRACT_SAMPLE, terms[i].blob};
    }
    struct buffer rest = sum_of(withdrawal, cut + 1);
    assert_same_bytes(&rest, &tail);
    assert_same_bytes(&joined, &whole);
    buffer_fini(&head);
}

TEST(votes_do_not_wrap_at_a_byte_or_a_short)
{
    enum {
        VOTES = UINT16_MAX + 2
    };
    static struct term terms[VOTES];
    struct items one = {.methods = {&(struct method){7, METHOD_HOT}, 1, 1}};
    struct buffer sample = {0};
    struct tally sum = {0};

    one.facts[FACTS_CLASSES] = (struct facts){&(uint64_t){3}, 1, 1};
    ASSERT_OK(sample_encode(&one, &sample, &error));
    for (size_t i = 0; i < VOTES; i++) {
        terms[i] = (struct term){TERM_ADD_SAMPLE, buffer_span(&sample)};
    }
    struct buffer tally = sum_of(terms, VOTES);
    ASSERT_OK(tally_decode(buffer_span(&tally), &sum, &error));
    ck_assert_uint_eq(sum.method_votes.at[0].any, VOTES);
    ck_assert_uint_eq(sum.method_votes.at[0].flag[0], VOTES);
    ck_assert_uint_eq(sum.fact_votes[FACTS_CLASSES].at[0], VOTES);
    tally_fini(&sum);
    buffer_fini(&tally);
    buffer_fini(&sample);
}

TEST(withdrawing_what_was_never_counted_is_an_error)
{
    uint64_t seed = 1;
    struct term term = {TERM_SUBTRACT_SAMPLE, random_sample(&seed, 300, 300)};
    struct buffer tally = {0};

    ASSERT_FAILS(stream_kind_find("boot")->fold(&scratch, &term, 1, &tally, &error), ERROR_CORRUPT,
                 "below zero");
    buffer_fini(&tally);
}

TEST_EACH(a_blob_that_is_cut_short_is_damaged, 6)
{
    struct term terms[SAMPLES];
    struct tally decoded = {0};

    draw_terms((uint64_t)_i, 10, range_of(_i), terms);
    struct buffer tally = sum_of(terms, SAMPLES);
    for (struct span cut = buffer_span(&tally); cut.size-- > 0;) {
        REQUIRE(!tally_decode(cut, &decoded, &error) && error.code == ERROR_CORRUPT);
    }
    for (struct span cut = terms[0].blob; cut.size-- > 0;) {
        REQUIRE(!sample_decode(cut, &decoded.items, &error) && error.code == ERROR_CORRUPT);
    }
    tally_fini(&decoded);
    buffer_fini(&tally);
}

enum {
    TALLIES = 3
};

/* One device's upload or removal, as the journal would tell it. */
static void change_sample(struct tally_batch *batch, size_t entry, struct buffer *sample,
                          uint64_t *seed, uint32_t range)
{
    struct span more = random_sample(seed, 60, range);
    struct buffer united = {0};
    struct buffer added = {0};

    if (sample->size == 0) {
        buffer_append(sample, more.data, more.size);
        ASSERT_OK(tally_batch_change(batch, entry, 1, more, &error));
    } else if (random_below(seed, 3) == 0) {
        ASSERT_OK(tally_batch_change(batch, entry, -1, buffer_span(sample), &error));
        sample->size = 0;
    } else {
        ASSERT_OK(stream_kind_find("boot")->unite(&scratch, buffer_span(sample), more, &united,
                                                  &added, &error));
    }
    if (added.size > 0) {
        ASSERT_OK(tally_batch_change(batch, entry, 0, buffer_span(&added), &error));
        sample->size = 0;
        buffer_append(sample, united.data, united.size);
    }
    buffer_fini(&united);
    buffer_fini(&added);
}

TEST_EACH(a_batch_equals_a_recount_after_any_changes, SEEDS)
{
    uint64_t seed = (uint64_t)_i;
    struct tally_batch batch = {.kind = stream_kind_find("boot")};
    struct buffer samples[TALLIES][SAMPLES] = {0};

    for (int step = 0; step < 6 * (_i + 1); step++) {
        size_t entry = random_below(&seed, TALLIES);
        struct buffer *sample = &samples[entry][random_below(&seed, SAMPLES)];
        change_sample(&batch, entry, sample, &seed, range_of(_i));
        ASSERT_OK(random_below(&seed, 10) || tally_batch_apply(&batch, &error));
    }
    ASSERT_OK(tally_batch_apply(&batch, &error));
    for (size_t entry = 0; entry < TALLIES; entry++) {
        const struct batch_tally *settled = tally_batch_find(&batch, entry);
        struct strings counted = {0};
        struct strings expected = {0};
        int64_t count = 0;
        for (struct buffer *sample = samples[entry]; sample < samples[entry] + SAMPLES; sample++) {
            if (sample->size > 0) {
                bag_add_sample(&expected, "", buffer_span(sample));
                count++;
            }
            buffer_fini(sample);
        }
        ck_assert_int_eq(settled ? settled->samples : 0, count);
        if (settled) {
            bag_add_tally(&counted, "", buffer_span(&settled->tally));
        }
        assert_same_bags(&counted, &expected);
    }
    tally_batch_fini(&batch);
}

/* Through every loop that is built twice: bitmaps in, and a sample out and in. */
static void count_through_bitmaps(uint64_t seed, uint32_t range, bool portable, struct buffer *out)
{
    struct bitmaps shape = {UINT16_MAX, range};
    struct items items = {0};
    struct buffer bitmaps = {0};
    struct buffer sample = {0};

    cpu_stay_portable = portable;
    random_items(&seed, 3000, range, &items);
    bitmaps_write(shape, &items, &bitmaps);
    struct sample read = {.items = items};
    ASSERT_OK(bitmaps_read(shape, bitmaps.data, NULL, 0, &read.methods, &error) &&
              sample_put(&read, &sample, &error));
    struct term term = {TERM_ADD_SAMPLE, buffer_span(&sample)};
    ASSERT_OK(
        stream_kind_find("boot")->fold(&scratch, (struct term[]){term, term}, 2, out, &error));
    buffer_append(out, sample.data, sample.size);
    sample_fini(&read);
    buffer_fini(&bitmaps);
    buffer_fini(&sample);
}

TEST_EACH(the_wide_loops_give_the_bytes_of_the_portable_ones, SEEDS)
{
    struct buffer portable = {0};
    struct buffer wide = {0};

    count_through_bitmaps((uint64_t)_i, range_of(_i), true, &portable);
    count_through_bitmaps((uint64_t)_i, range_of(_i), false, &wide);
    assert_same_bytes(&portable, &wide);
}
