#include "daemon/kinds/art/bag.h"

#include "base/arena.h"

static struct arena lasting;
static struct error error;

static void add_word(struct strings *bag, const char *word, uint32_t votes)
{
    for (uint32_t i = 0; i < votes; i++) {
        REQUIRE(word && vec_push(bag, word));
    }
}

static void add_method(struct strings *bag, const char *prefix, struct method method,
                       const struct method_votes *votes)
{
    add_word(bag, arena_printf(&lasting, "%s method %u", prefix, method.index),
             votes ? votes->any : !(method.flags & METHOD_VOTED));
    for (unsigned bit = 0; bit < METHOD_FLAG_COUNT; bit++) {
        uint32_t has = method.flags >> bit & 1;
        REQUIRE(!votes || has == (votes->flag[bit] > 0));
        if (has) {
            add_word(bag, arena_printf(&lasting, "%s flag %u of %u", prefix, bit, method.index),
                     votes ? votes->flag[bit] : 1);
        }
    }
}

static const char *spell_fact(const char *prefix, const struct items *items, int list,
                              uint64_t fact)
{
    uint32_t type = fact_type(fact);
    bool named = type_is_named(type);

    return arena_printf(&lasting, "%s list %d, %u@%u: %u %s", prefix, list, fact_method(fact),
                        fact_pc(fact), named ? 0 : type,
                        named ? items->names.at[type - TYPE_NAMED] : "");
}

/* Also checks the order, which a bag forgets. Without a tally, each item has one vote. */
static void add_votes(struct strings *bag, const char *prefix, const struct items *items,
                      const struct tally *tally)
{
    for (size_t i = 0; i < items->methods.count; i++) {
        REQUIRE(i == 0 || items->methods.at[i - 1].index < items->methods.at[i].index);
        add_method(bag, prefix, items->methods.at[i], tally ? &tally->method_votes.at[i] : NULL);
    }
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        const struct facts *facts = &items->facts[list];
        for (size_t i = 0; i < facts->count; i++) {
            REQUIRE(i == 0 || facts->at[i - 1] < facts->at[i]);
            add_word(bag, spell_fact(prefix, items, list, facts->at[i]),
                     tally ? tally->fact_votes[list].at[i] : 1);
        }
    }
}

void bag_add_items(struct strings *bag, const char *prefix, const struct items *items)
{
    add_votes(bag, prefix, items, NULL);
}

void bag_add_sample(struct strings *bag, const char *prefix, struct span sample)
{
    struct items items = {0};

    REQUIRE(sample_decode(sample, &items, &error));
    bag_add_items(bag, prefix, &items);
    items_fini(&items);
}

void bag_add_tally(struct strings *bag, const char *prefix, struct span tally)
{
    struct tally decoded = {0};

    REQUIRE(tally_decode(tally, &decoded, &error));
    add_votes(bag, prefix, &decoded.items, &decoded);
    tally_fini(&decoded);
}

void bag_pour(struct strings *bag, const struct strings *more)
{
    for (size_t i = 0; i < more->count; i++) {
        add_word(bag, more->at[i], 1);
    }
}

void assert_same_bags(struct strings *actual, struct strings *expected)
{
    vec_sort(actual, strings_compare);
    vec_sort(expected, strings_compare);
    for (size_t i = 0; i < actual->count && i < expected->count; i++) {
        if (strcmp(actual->at[i], expected->at[i]) != 0) {
            ck_abort_msg("\"%s\" stands where \"%s\" should", actual->at[i], expected->at[i]);
        }
    }
    ck_assert_uint_eq(actual->count, expected->count);
    vec_free(actual);
    vec_free(expected);
}

/* The ends of the range are where the codes have their corners. */
static uint32_t random_index(uint64_t *seed, uint32_t range)
{
    uint32_t corner = random_below(seed, 32);
    return corner < 2 ? corner * (range - 1) : random_below(seed, range);
}

static uint32_t random_type(uint64_t *seed, uint32_t range, struct items *items)
{
    static const char *const names[] = {"La;", "Lb/B;", "Lc;", "Ld;", "[I", "[La;", "[[J"};
    uint32_t type = random_index(seed, MIN(range, TYPE_NAMED));

    if (random_below(seed, 8) == 0) {
        REQUIRE(items_add_name(items, names[random_below(seed, COUNT_OF(names))], &type, &error));
    }
    return type;
}

static void add_random_calls(uint64_t *seed, uint32_t range, uint32_t method, struct items *items)
{
    static const uint32_t pcs[] = {0, 3, 200, UINT16_MAX};

    for (uint32_t left = random_below(seed, 4); left > 0; left--) {
        uint32_t receiver = random_below(seed, 4) ? random_type(seed, range, items)
                                                  : RECEIVER_NONE + random_below(seed, 3);
        uint32_t pc = pcs[random_below(seed, COUNT_OF(pcs))];
        REQUIRE(vec_push(&items->facts[FACTS_CALLS], call_fact(method, pc, receiver)));
    }
}

void random_items(uint64_t *seed, uint32_t most, uint32_t range, struct items *items)
{
    static const uint32_t varying[] = {0, METHOD_LETTERS, METHOD_LETTERS, 0x8000, 0x0f18, 0xffff};
    uint32_t mask = varying[random_below(seed, COUNT_OF(varying))];
    uint32_t constant = random_below(seed, 2) << random_below(seed, METHOD_FLAG_COUNT);

    items_clear(items);
    for (uint32_t left = random_below(seed, most + 1); left > 0; left--) {
        struct method method = {random_index(seed, range), constant};
        method.flags |= random_below(seed, 1 << METHOD_FLAG_COUNT) & mask;
        method.flags &= method.index < HOT_METHOD_LIMIT ? UINT32_MAX : ~(uint32_t)METHOD_HOT;
        method.flags = method.flags ? method.flags : METHOD_STARTUP;
        REQUIRE(vec_push(&items->methods, method));
        if (method.flags & METHOD_HOT) {
            add_random_calls(seed, range, method.index, items);
        }
    }
    for (int list = FACTS_CLASSES; list <= FACTS_NO_PRELOAD; list++) {
        for (uint32_t left = random_below(seed, most / 3 + 1); left > 0; left--) {
            uint32_t type = random_type(seed, range, items);
            REQUIRE(vec_push(&items->facts[list], type));
        }
    }
    REQUIRE(items_normalize(items, &error));
}

struct span random_sample(uint64_t *seed, uint32_t most, uint32_t range)
{
    struct items items = {0};
    struct buffer encoded = {0};

    random_items(seed, most, range, &items);
    ASSERT_OK(sample_encode(&items, &encoded, &error));
    struct span sample = buffer_span(&encoded);
    ASSERT_OK(arena_keep(&lasting, &sample, &error));
    buffer_fini(&encoded);
    items_fini(&items);
    return sample;
}
