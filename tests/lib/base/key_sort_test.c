#include "base/intern_table.h"
#include "base/key_sort.h"
#include "support/random.h"
#include "support/suite.h"

enum {
    MOST_KEYS = 3000,
    LONGEST = 40
};

/* Each key starts as an earlier one does, and has few different bytes, with 0 and 255 among them.
 */
static struct span make_key(uint64_t *seed, const struct sort_keys *earlier, uint8_t *room)
{
    static const uint8_t alphabet[] = {0, 7, 8, 'a', 255};
    size_t size = 0;

    if (earlier->count > 0) {
        struct span model = earlier->at[random_below(seed, (uint32_t)earlier->count)].bytes;
        size = model.size - random_below(seed, (uint32_t)MIN(model.size, 9) + 1);
        memcpy(room, model.data, size);
    }
    for (uint32_t more = random_below(seed, 12); more > 0 && size < LONGEST; more--) {
        room[size++] = alphabet[random_below(seed, COUNT_OF(alphabet))];
    }
    return (struct span){room, size};
}

static int compare_keys(const void *left, const void *right)
{
    const struct sort_key *a = left;
    const struct sort_key *b = right;
    int order = spans_compare(&a->bytes, &b->bytes);

    return order ? order : COMPARE(a->number, b->number);
}

TEST_EACH(it_agrees_with_a_stable_sort_by_comparison, 20)
{
    static uint8_t text[MOST_KEYS][LONGEST];
    size_t count = _i < 15 ? (size_t)(_i * _i) : MOST_KEYS;
    uint64_t seed = (uint64_t)_i;
    struct sort_keys keys = {0};
    struct sort_keys expected = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        struct span key = make_key(&seed, &keys, text[i]);
        ok = sort_keys_add(&keys, key) && sort_keys_add(&expected, key);
    }
    ck_assert(ok && sort_keys_sort(&keys));
    vec_sort(&expected, compare_keys);
    size_t agreeing = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_repeat = i > 0 && span_equal(expected.at[i - 1].bytes, expected.at[i].bytes);
        agreeing += keys.at[i].number == expected.at[i].number && keys.at[i].is_repeat == is_repeat;
    }
    ck_assert_uint_eq(agreeing, count);
    vec_free(&keys);
    vec_free(&expected);
}
