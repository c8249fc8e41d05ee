#include "kinds/art/count/packed_counts.h"

enum {
    FLAGS_PER_WORD = 8,
    /* In the first word, after its flags. */
    VOTES_SHIFT = FLAGS_PER_WORD * ABACUS_COUNT_BITS
};

/* The first word's spare bit. */
#define IS_MARKED (UINT64_C(1) << 63)

struct abacus_rods {
    uint64_t counts[ABACUS_METHODS][2];
    uint64_t ones[1 << FLAGS_PER_WORD]; /* for a byte of flags, a one in each flag's count */
    uint16_t marked[ABACUS_METHODS + 1];
};

void abacus_fini(struct abacus *abacus)
{
    free(abacus->rods);
    *abacus = (struct abacus){0};
}

static bool make_rods(struct abacus *abacus)
{
    struct abacus_rods *rods = calloc(1, sizeof *rods);

    for (unsigned flags = 1; rods && flags < COUNT_OF(rods->ones); flags++) {
        rods->ones[flags] = rods->ones[flags & (flags - 1)] |
                            UINT64_C(1) << ABACUS_COUNT_BITS * (unsigned)__builtin_ctz(flags);
    }
    abacus->rods = rods;
    return rods != NULL;
}

bool abacus_add(struct abacus *abacus, const struct method *methods, size_t count)
{
    if (!abacus->rods && !make_rods(abacus)) {
        return false;
    }
    struct abacus_rods *rods = abacus->rods;
    size_t marked = abacus->marked;
    uint32_t all_flags = 0;

    for (const struct method *method = methods; method < methods + count; method++) {
        uint32_t flags = method->flags;
        uint64_t *counts = rods->counts[(uint16_t)method->index];
        uint64_t low = counts[0];
        uint64_t high = counts[1];
        uint64_t vote = (uint64_t) !(flags & METHOD_VOTED) << VOTES_SHIFT;
        rods->marked[marked] = (uint16_t)method->index;
        marked += low == 0;
        counts[0] = (low + rods->ones[(uint8_t)flags] + vote) | IS_MARKED;
        counts[1] = high + rods->ones[(uint8_t)(flags >> FLAGS_PER_WORD)];
        all_flags |= flags;
    }
    abacus->marked = marked;
    abacus->flags |= (uint16_t)all_flags;
    abacus->samples++;
    return true;
}

uint32_t abacus_method(const struct abacus *abacus, size_t number)
{
    return abacus->rods->marked[number];
}

void abacus_read(const struct abacus *abacus, size_t number, struct method_votes *votes)
{
    const uint64_t *counts = abacus->rods->counts[abacus_method(abacus, number)];

    votes->any += counts[0] >> VOTES_SHIFT & ABACUS_MAX_SAMPLES;
    for (uint32_t rest = abacus->flags; rest; rest &= rest - 1) {
        unsigned bit = (unsigned)__builtin_ctz(rest);
        votes->flag[bit] +=
            counts[bit / FLAGS_PER_WORD] >> bit % FLAGS_PER_WORD * ABACUS_COUNT_BITS &
            ABACUS_MAX_SAMPLES;
    }
}

void abacus_clear(struct abacus *abacus)
{
    for (size_t i = 0; i < abacus->marked; i++) {
        memset(abacus->rods->counts[abacus_method(abacus, i)], 0, sizeof *abacus->rods->counts);
    }
    *abacus = (struct abacus){.rods = abacus->rods};
}
