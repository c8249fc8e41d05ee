/*
 * A method has a count for its votes, and then one for each flag. A count is a byte, and eight of
 * them share a word, their "lane". So a sample's vote for a method with the usual flags is one
 * addition.
 */
#include "kinds/art/count/packed_counts.h"

#include <assert.h>

enum {
    PACKED_METHODS = 1 << 16,
    LANE_COUNTS = 8,
    LANES = (1 + METHOD_FLAG_COUNT + LANE_COUNTS - 1) / LANE_COUNTS,
};

struct packed_tables {
    uint64_t counts[LANES][PACKED_METHODS];
    uint64_t is_counted[PACKED_METHODS / WORD_BITS]; /* a bit for each method */
    uint64_t spread[1 << 8];                         /* each bit of a byte, as a byte of its own */
    /* For the sample and the lane in hand: a byte for each method, with a bit for each count. */
    uint64_t rises[PACKED_METHODS / 8];
};

void packed_counts_fini(struct packed_counts *packed)
{
    free(packed->tables);
    vec_free(&packed->methods);
    *packed = (struct packed_counts){0};
}

static bool make_tables(struct packed_counts *packed)
{
    struct packed_tables *tables = calloc(1, sizeof *tables);

    for (unsigned byte = 1; tables && byte < COUNT_OF(tables->spread); byte++) {
        uint64_t lowest = UINT64_C(1) << 8 * __builtin_ctz(byte);
        tables->spread[byte] = tables->spread[byte & (byte - 1)] | lowest;
    }
    packed->tables = tables;
    return tables != NULL;
}

bool packed_counts_fit(const struct method_bits *methods)
{
    return vec_last(&methods->indexes.words)->place < PACKED_METHODS / WORD_BITS;
}

/* Flips one bit of the rises, for each method that the plane has. */
static void flip_rises(struct packed_tables *tables, const struct bit_string *plane, unsigned bit)
{
    const uint8_t *bytes = (const uint8_t *)plane->words.at;

#pragma GCC unroll 4
    for (size_t i = 0, count = (plane->size + 7) / 8; i < count; i++) {
        tables->rises[i] ^= tables->spread[bytes[i]] << bit;
    }
}

/* A bit for each count that may rise. */
static uint32_t counts_of(const struct method_bits *methods)
{
    return (methods->flags & ~METHOD_VOTED) << 1 | 1;
}

static void find_rises(struct packed_tables *tables, const struct method_bits *methods, size_t lane)
{
    uint32_t flags = (uint8_t)(counts_of(methods) >> lane * LANE_COUNTS) << lane * LANE_COUNTS >> 1;

    /* Each method gets a vote, unless it has had it before. */
    memset(tables->rises, lane == 0, methods->indexes.size);
    if (lane == 0 && (methods->flags & METHOD_VOTED)) {
        flip_rises(tables, &methods->planes[VOTED_PLANE], 0);
    }
    for (; flags; flags &= flags - 1) {
        unsigned plane = (unsigned)__builtin_ctz(flags);
        flip_rises(tables, &methods->planes[plane], (1 + plane) % LANE_COUNTS);
    }
}

static bool add_sample(struct packed_counts *packed, const struct method_bits *methods)
{
    assert(packed->samples < PACKED_MAX_SAMPLES && packed_counts_fit(methods));
    if (!packed->tables && !make_tables(packed)) {
        return false;
    }
    if (!index_set_to_list(&methods->indexes, &packed->methods)) {
        return false;
    }
    struct packed_tables *tables = packed->tables;
    const uint32_t *indexes = packed->methods.at;
    const uint8_t *rises = (const uint8_t *)tables->rises;

    for (const struct index_word *word = methods->indexes.words.at; word->bits; word++) {
        tables->is_counted[word->place] |= word->bits;
    }
    packed->places = MAX(packed->places, vec_last(&methods->indexes.words)->place + 1);
    for (size_t lane = 0; counts_of(methods) >> lane * LANE_COUNTS; lane++) {
        uint64_t *counts = tables->counts[lane];
        find_rises(tables, methods, lane);
#pragma GCC unroll 4
        for (size_t i = 0, count = methods->indexes.size; i < count; i++) {
            counts[indexes[i]] += tables->spread[rises[i]];
        }
        packed->lanes = MAX(packed->lanes, lane + 1);
    }
    packed->samples++;
    return true;
}

CPU_DISPATCH(packed_counts_add, add_sample,
             (struct packed_counts * packed, const struct method_bits *methods), (packed, methods))

bool packed_counts_list(struct packed_counts *packed)
{
    struct index_list *list = &packed->methods;

    list->count = 0;
    for (uint32_t place = 0; place < packed->places; place++) {
        if (!vec_reserve(list, list->count + WORD_BITS)) {
            return false;
        }
        for (uint64_t rest = packed->tables->is_counted[place]; rest; rest &= rest - 1) {
            list->at[list->count++] = place * WORD_BITS + (uint32_t)__builtin_ctzll(rest);
        }
    }
    return true;
}

static inline void add_counts(uint32_t *votes, uint64_t lane, unsigned count)
{
#pragma GCC unroll 8
    for (unsigned i = 0; i < count; i++) {
        votes[i] += (uint8_t)(lane >> 8 * i);
    }
}

void packed_counts_read(const struct packed_counts *packed, uint32_t method,
                        struct method_votes *votes)
{
    uint64_t first = packed->tables->counts[0][method];

    votes->any += (uint8_t)first;
    add_counts(votes->flag, first >> 8, LANE_COUNTS - 1);
    if (packed->lanes > 1) {
        add_counts(votes->flag + LANE_COUNTS - 1, packed->tables->counts[1][method], LANE_COUNTS);
    }
    if (packed->lanes > 2) {
        add_counts(votes->flag + 2 * LANE_COUNTS - 1, packed->tables->counts[2][method], 1);
    }
}

void packed_counts_clear(struct packed_counts *packed)
{
    struct packed_tables *tables = packed->tables;

    for (size_t place = 0; place < packed->places; place++) {
        for (size_t lane = 0; tables->is_counted[place] && lane < packed->lanes; lane++) {
            vec_zero(&tables->counts[lane][place * WORD_BITS], WORD_BITS, sizeof(uint64_t));
        }
        tables->is_counted[place] = 0;
    }
    packed->samples = 0;
    packed->places = 0;
    packed->lanes = 0;
}
