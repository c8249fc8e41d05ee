#include "art/items.h"
#include "support/random.h"
#include "support/suite.h"

enum {
    KEYS = 64
};

/* Sorted runs of any length, which overlap. */
static uint32_t next_key(uint64_t *seed, uint32_t last, uint32_t longest_step)
{
    return (last + random_below(seed, longest_step + 1)) % KEYS;
}

TEST_EACH(normalizing_sorts_and_unites_the_repeats, 200)
{
    uint64_t seed = (uint64_t)_i;
    uint32_t longest_step = 1 + random_below(&seed, _i % 2 ? 4 : KEYS);
    uint32_t flags[KEYS] = {0};
    struct items items = {0};
    struct facts *classes = &items.facts[FACTS_CLASSES];
    struct error error;

    for (uint32_t key = 0, left = (uint32_t)_i; left > 0; left--) {
        key = next_key(&seed, key, longest_step);
        struct method method = {key, UINT32_C(1) << random_below(&seed, METHOD_FLAG_COUNT)};
        flags[key] |= method.flags;
        ck_assert(vec_push(&items.methods, method) && vec_push(classes, key));
    }
    ASSERT_OK(items_normalize(&items, &error));

    size_t at = 0;
    for (uint32_t key = 0; key < KEYS; key++) {
        if (flags[key]) {
            ck_assert(at < items.methods.count && at < classes->count);
            ck_assert_uint_eq(items.methods.at[at].index, key);
            ck_assert_uint_eq(items.methods.at[at].flags, flags[key]);
            ck_assert_uint_eq(classes->at[at], key);
            at++;
        }
    }
    ck_assert_uint_eq(items_count(&items), 2 * at);
    items_fini(&items);
}
