#include "kinds/art/count/packed_counts.h"

enum {
    FLAGS_PER_WORD = 8,
    /* In the first word, after its flags. */
    VOTES_SHIFT = FLAGS_PER_WORD * PACKED_COUNT_BITS
};

/* The first word's spare bit. */
#define IS_MARKED (UINT64_C(1) << 63)

struct packed_words {
    uint64_t counts[PACKED_METHODS][2];
    uint64_t ones[1 << FLAGS_PER_WORD]; /* for a byte of flags, a one in each flag's count */
    uint16_t marked[PACKED_METHODS + 1];
};

void packed_counts_fini(struct packed_counts *packed)
{
    free(packed->words);
    *packed = (struct packed_counts){0};
}

static bool make_rods(struct packed_counts *packed)
{
    struct packed_words *words = calloc(1, sizeof *words);

    for (unsigned flags = 1; words && flags < COUNT_OF(words->ones); flags++) {
        words->ones[flags] = words->ones[flags & (flags - 1)] |
                             UINT64_C(1) << PACKED_COUNT_BITS * (unsigned)__builtin_ctz(flags);
    }
    packed->words = words;
    return words != NULL;
}

bool packed_counts_add(struct packed_counts *packed, const struct method *methods, size_t count)
{
    if (!packed->words && !make_rods(packed)) {
        return false;
    }
    struct packed_words *words = packed->words;
    size_t marked = packed->marked;
    uint32_t all_flags = 0;

    for (const struct method *method = methods; method < methods + count; method++) {
        uint32_t flags = method->flags;
        uint64_t *counts = words->counts[(uint16_t)method->index];
        uint64_t low = counts[0];
        uint64_t high = counts[1];
        uint64_t vote = (uint64_t) !(flags & METHOD_VOTED) << VOTES_SHIFT;
        words->marked[marked] = (uint16_t)method->index;
        marked += low == 0;
        counts[0] = (low + words->ones[(uint8_t)flags] + vote) | IS_MARKED;
        counts[1] = high + words->ones[(uint8_t)(flags >> FLAGS_PER_WORD)];
        all_flags |= flags;
    }
    packed->marked = marked;
    packed->flags |= (uint16_t)all_flags;
    packed->samples++;
    return true;
}

uint32_t packed_counts_method(const struct packed_counts *packed, size_t number)
{
    return packed->words->marked[number];
}

void packed_counts_read(const struct packed_counts *packed, size_t number,
                        struct method_votes *votes)
{
    const uint64_t *counts = packed->words->counts[packed_counts_method(packed, number)];

    votes->any += counts[0] >> VOTES_SHIFT & PACKED_MAX_SAMPLES;
    for (uint32_t rest = packed->flags; rest; rest &= rest - 1) {
        unsigned bit = (unsigned)__builtin_ctz(rest);
        votes->flag[bit] +=
            counts[bit / FLAGS_PER_WORD] >> bit % FLAGS_PER_WORD * PACKED_COUNT_BITS &
            PACKED_MAX_SAMPLES;
    }
}

void packed_counts_clear(struct packed_counts *packed)
{
    for (size_t i = 0; i < packed->marked; i++) {
        memset(packed->words->counts[packed_counts_method(packed, i)], 0,
               sizeof *packed->words->counts);
    }
    *packed = (struct packed_counts){.words = packed->words};
}
