/* The devices whose samples a merge reads. A zeroed set is empty. One thread at a time. */
#ifndef FLEETPROF_MERGE_DEVICE_SET_H
#define FLEETPROF_MERGE_DEVICE_SET_H

#include "merge/inputs.h"

/* A device in one of the merge's streams. */
struct voter {
    int64_t device;
    int64_t member;
    uint32_t source;
    int version;
    bool is_alone; /* the device is in none of the other streams */
};

struct device_set {
    VEC_FIELDS(struct voter); /* a device's are together */
    bool filtered;            /* some member of the streams is not among them */
    bool overlaps;            /* some voter is not alone */
};

/* Lists the members that the options' labels and time admit. The caller calls vec_free(). */
bool device_set_read(struct device_set *devices, struct tx *tx, const struct inputs *inputs,
                     int64_t now, struct error *error);

#endif
