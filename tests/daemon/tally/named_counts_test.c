#include "tally/named_counts.h"

#include "support/random.h"
#include "support/suite.h"

enum {
    DEVICES = 3,
    RECORDINGS = 4,
    KEYS = 6
};

static const char *const keys[KEYS] = {"", "a", "ab", "abc", "b", "ba"};

/* A device's recording has the keys whose weight here is not zero. */
static uint64_t weight_of(int seed, size_t device, uint64_t recording, size_t key)
{
    uint64_t random = ((uint64_t)seed * 31 + device) * 997 + recording * 101 + key;

    random_below(&random, 1);
    return random_below(&random, 2) ? random_below(&random, 1000) : 0;
}

static void make_sample(int seed, size_t weights, size_t device, uint64_t recording,
                        struct buffer *out)
{
    struct named_counts counts = {.weights = weights};
    struct error error;

    for (size_t key = KEYS; key-- > 0;) {
        uint64_t weight = weight_of(seed, device, recording, key);
        ASSERT_OK(!weight || named_counts_add(&counts, span_of_text(keys[key]), &weight, &error));
    }
    ASSERT_OK(named_counts_encode(&counts, weights ? &recording : NULL, out, &error));
    named_counts_fini(&counts);
}

static void post(struct buffer *tally, enum term_type kind, struct span blob)
{
    struct term terms[] = {{kind, blob}, {TERM_ADD_TALLY, buffer_span(tally)}};
    struct buffer sum = {0};
    struct error error;

    ASSERT_OK(named_counts_fold(NULL, terms, tally->size ? 2 : 1, &sum, &error));
    buffer_fini(tally);
    *tally = sum;
}

static void upload(struct buffer *sample, struct buffer *tally, struct span more)
{
    struct buffer united = {0};
    struct buffer added = {0};
    struct error error;

    if (sample->size == 0) {
        buffer_append(&united, more.data, more.size);
        buffer_append(&added, more.data, more.size);
    } else {
        ASSERT_OK(named_counts_unite(NULL, buffer_span(sample), more, &united, &added, &error));
    }
    if (united.size > 0) {
        post(tally, TERM_ADD_SAMPLE, buffer_span(&added));
        sample->size = 0;
        buffer_append(sample, united.data, united.size);
    }
    buffer_fini(&united);
    buffer_fini(&added);
}

static void check_tally(int seed, size_t weights, size_t devices, struct span tally)
{
    struct named_reader reader = named_reader_open(tally);
    struct error error;

    for (size_t key = 0; key < KEYS; key++) {
        uint64_t votes = 0;
        uint64_t total = 0;
        for (size_t device = 0; device < devices; device++) {
            uint64_t before = total;
            for (uint64_t recording = 0; recording < RECORDINGS; recording++) {
                total += weight_of(seed, device, recording, key);
            }
            votes += total > before;
        }
        if (votes > 0) {
            ck_assert(named_reader_next(&reader));
            ck_assert_str_eq((const char *)reader.row.key.data, keys[key]);
            ck_assert_uint_eq(reader.row.votes, votes);
            ck_assert_uint_eq(reader.row.weights[0], weights ? total : 0);
        }
    }
    ck_assert(!named_reader_next(&reader));
    ASSERT_OK(named_reader_close(&reader, true, &error));
}

TEST_EACH(uploads_count_once_in_any_order_and_can_be_withdrawn, 20)
{
    uint64_t random = (uint64_t)_i;
    size_t weights = (size_t)_i % 2;
    struct buffer samples[DEVICES] = {0};
    struct buffer tally = {0};
    struct buffer more = {0};

    /* Some at random, and then all. */
    for (uint32_t step = 0; step < 2 * DEVICES * RECORDINGS; step++) {
        uint32_t n = step < DEVICES * RECORDINGS ? random_below(&random, DEVICES * RECORDINGS)
                                                 : step - DEVICES * RECORDINGS;
        more.size = 0;
        make_sample(_i, weights, n % DEVICES, n / DEVICES, &more);
        upload(&samples[n % DEVICES], &tally, buffer_span(&more));
    }
    for (size_t devices = DEVICES; devices > 0; devices--) {
        check_tally(_i, weights, devices, buffer_span(&tally));
        post(&tally, TERM_SUBTRACT_SAMPLE, buffer_span(&samples[devices - 1]));
        buffer_fini(&samples[devices - 1]);
    }
    check_tally(_i, weights, 0, buffer_span(&tally));
    buffer_fini(&tally);
    buffer_fini(&more);
}

#define BLOB(text)                                                                                 \
    {                                                                                              \
        (const uint8_t *)(text), sizeof(text) - 1                                                  \
    }

static const struct term damaged[] = {
    {TERM_ADD_SAMPLE, BLOB("")},
    {TERM_ADD_SAMPLE, BLOB("\5\0")},                         /* too many weights */
    {TERM_ADD_SAMPLE, BLOB("\1\1short")},                    /* half a recording */
    {TERM_ADD_SAMPLE, BLOB("\0\0\1\1a\1")},                  /* shares a byte with nothing */
    {TERM_ADD_SAMPLE, BLOB("\0\0\0\1b\1\0\1a\1")},           /* out of order */
    {TERM_ADD_SAMPLE, BLOB("\0\0\0\1a\1\1\0\1")},            /* a key twice */
    {TERM_ADD_SAMPLE, BLOB("\1\0\0\1a\1")},                  /* without its weight */
    {TERM_SUBTRACT_SAMPLE, BLOB("\0\0\0\1a\1")},             /* never added */
    {TERM_ADD_TALLY, BLOB("\0\0\0\1a\377\377\377\377\177")}, /* too many votes */
};

TEST_EACH(damage_is_noticed, COUNT_OF(damaged))
{
    struct buffer tally = {0};
    struct error error;

    ASSERT_FAILS(named_counts_fold(NULL, &damaged[_i], 1, &tally, &error), ERROR_CORRUPT,
                 "damaged");
    buffer_fini(&tally);
}
