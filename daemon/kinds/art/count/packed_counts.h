/*
 * Adds up a run of samples' methods. All of a method's counts share two words, seven bits to each,
 * so that a vote costs two additions. The caller empties it before a count can overflow.
 * Starts zeroed; one thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_PACKED_COUNTS_H
#define FLEETPROF_KINDS_ART_COUNT_PACKED_COUNTS_H

#include "kinds/art/count/tally.h"

enum {
    PACKED_METHODS = 1 << 16,
    PACKED_COUNT_BITS = 7,
    PACKED_MAX_SAMPLES = (1 << PACKED_COUNT_BITS) - 1
};

struct packed_counts {
    struct packed_words *words;
    size_t samples;
    size_t marked;  /* methods with a count */
    uint32_t flags; /* of any of them */
};

void packed_counts_fini(struct packed_counts *packed);

/* Takes one sample's methods, all below PACKED_METHODS. False when memory runs out. */
bool packed_counts_add(struct packed_counts *packed, const struct method *methods, size_t count);

/* The index of a marked method. They are numbered in the order that they first came. */
uint32_t packed_counts_method(const struct packed_counts *packed, size_t number);
/* Adds that method's counts to `votes`. */
void packed_counts_read(const struct packed_counts *packed, size_t number,
                        struct method_votes *votes);
void packed_counts_clear(struct packed_counts *packed);

#endif
