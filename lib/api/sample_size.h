/* How much a sample holds, of whatever kind it is. */
#ifndef FLEETPROF_API_SAMPLE_SIZE_H
#define FLEETPROF_API_SAMPLE_SIZE_H

#include <stdint.h>

struct sample_size {
    int64_t votes;
    int64_t items;  /* also what casts no vote, and the bytes of its names */
    int64_t weight; /* its largest, if its items have weights */
    uint32_t crc;
};

#endif
