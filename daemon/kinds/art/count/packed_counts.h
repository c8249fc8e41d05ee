/*
 * Adds up a run of samples' methods. All of a method's counts share two words, seven bits to each,
 * so that a vote costs two additions. The caller empties it before a count can overflow.
 * Starts zeroed; one thread at a time.
 */
#ifndef FLEETPROF_KINDS_ART_COUNT_PACKED_COUNTS_H
#define FLEETPROF_KINDS_ART_COUNT_PACKED_COUNTS_H

#include "kinds/art/count/tally.h"

enum {
    ABACUS_METHODS = 1 << 16,
    ABACUS_COUNT_BITS = 7,
    ABACUS_MAX_SAMPLES = (1 << ABACUS_COUNT_BITS) - 1
};

struct abacus {
    struct abacus_rods *rods;
    size_t samples;
    size_t marked;  /* methods with a count */
    uint32_t flags; /* of any of them */
};

void abacus_fini(struct abacus *abacus);

/* Takes one sample's methods, all below ABACUS_METHODS. False when memory runs out. */
bool abacus_add(struct abacus *abacus, const struct method *methods, size_t count);

/* The index of a marked method. They are numbered in the order that they first came. */
uint32_t abacus_method(const struct abacus *abacus, size_t number);
/* Adds that method's counts to `votes`. */
void abacus_read(const struct abacus *abacus, size_t number, struct method_votes *votes);
void abacus_clear(struct abacus *abacus);

#endif
