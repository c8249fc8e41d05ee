/* Loads a group and leaves of it what a version can hold, counting the rest as lost. */
#ifndef FLEETPROF_ART_WRITE_CONVERT_H
#define FLEETPROF_ART_WRITE_CONVERT_H

#include "art/write_plan.h"

/* What writing needs from group to group. Start with a zeroed one, and set the first fields. */
struct writer {
    const struct plan *plan;
    size_t max_plain_bytes;
    struct write_summary summary;

    /*
     * The loaded group, in normal form. Every index is in range and every call site is settled.
     * Its names are descriptors in 015 and 016, else foreign types of the plan's other targets.
     */
    struct items items;
    const struct member *group;
    uint32_t flags; /* that any of its methods has */

    struct items scratch;
    struct arena names;
    VEC(struct translation) translations;
};

void writer_fini(struct writer *writer);

bool writer_load(struct writer *writer, size_t target, struct error *error);

/* ERROR_TOO_LARGE if a file with that much content is past the writer's limit. */
bool writer_check_size(const struct writer *writer, uint64_t plain_bytes, struct error *error);

#endif
