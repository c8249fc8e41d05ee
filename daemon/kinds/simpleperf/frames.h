/*
 * Gives recordings the source names of minified apps. They are stored with the names that devices
 * know, since a mapping may come later or be replaced, and are renamed as a merge reads them.
 * One thread at a time.
 */
#ifndef FLEETPROF_KINDS_SIMPLEPERF_FRAMES_H
#define FLEETPROF_KINDS_SIMPLEPERF_FRAMES_H

#include "kinds/art/count/count.h"

/* Set `gathering`, which it borrows, and zero the rest. */
struct frames {
    const struct gathering *gathering;
    VEC(struct frame_namer) namers; /* one for each mapping that was needed so far */
    struct arena arena;
};

void frames_fini(struct frames *frames);

/* Whether any frame may get another name. The stored tallies are then of no use. */
bool frames_are_mapped(const struct inputs *inputs);

/* Visits the voter's samples that the merge reads, with their frames renamed. */
bool frames_each_sample(struct frames *frames, const struct voter *voter, blob_visitor *visit,
                        void *context, struct error *error);

#endif
