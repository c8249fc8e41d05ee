/* Repeatable numbers for property tests. `state` starts as the seed. */
#ifndef FLEETPROF_TESTS_RANDOM_H
#define FLEETPROF_TESTS_RANDOM_H

#include <stdint.h>

static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(((*state >> 32) * bound) >> 32);
}

#endif
