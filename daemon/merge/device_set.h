/*
 * The devices whose samples a merge reads. It starts with every member of the merge's streams, so
 * that outliers are found among them all, and is then narrowed to the voters.
 *
 * A zeroed set is empty. One thread at a time.
 */
#ifndef FLEETPROF_MERGE_DEVICE_SET_H
#define FLEETPROF_MERGE_DEVICE_SET_H

#include "merge/inputs.h"
#include "store/set_aside.h"

enum {
    /* Among fewer devices than this, nothing shows that two are wrong and the others right. */
    MIN_COMPARED_DEVICES = 8
};

/* A device in one of the merge's streams. */
struct voter {
    int64_t device; /* first, for ids_compare() */
    int64_t member;
    uint32_t source;
    int version;
    bool is_chosen; /* by the options' labels and time */
    bool is_alone;  /* the device is in none of the other streams */
};

struct device_set {
    VEC_FIELDS(struct voter); /* by device */
    VEC(struct voter) aside;  /* those to subtract from the tallies, which still count them */
    struct override_rows overrides;
    struct arena arena;

    /* Once it is narrowed. */
    bool filtered; /* the options have left out too many to subtract, so `aside` lacks them */
    bool overlaps; /* some voter is not alone */
};

void device_set_fini(struct device_set *devices);

/* Lists the members, and sets aside those that an admin has. */
bool device_set_read(struct device_set *devices, struct tx *tx, const struct inputs *inputs,
                     int64_t now, struct error *error);

/* How many of the members pass the options. */
size_t device_set_count_chosen(const struct device_set *devices);

/*
 * Fails on a label in --skip-label that looks mistyped: no device has it, no enrol token gives it,
 * and the job's newest result was made without it. Appends those that only that result knows to
 * `bygone`, in the arena. `job` may be NULL, and `bygone` then too.
 */
bool check_skip_labels(struct tx *tx, const struct strings *labels, const char *job,
                       struct arena *arena, struct strings *bygone, struct error *error);

/*
 * Sets aside the outliers that no admin has admitted, and keeps only the chosen members. Appends
 * to `listed` each device that would have been chosen, once and by name, with its text in `arena`.
 */
bool device_set_narrow(struct device_set *devices, struct tx *tx, const struct aside_rows *outliers,
                       struct aside_rows *listed, struct arena *arena, struct error *error);

/* Visits each member's roster, with its index in the set. */
bool device_set_each_roster(const struct device_set *devices, struct tx *tx, bool with_sizes,
                            roster_visitor *visit, void *context, struct error *error);

#endif
