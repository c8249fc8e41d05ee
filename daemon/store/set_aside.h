/*
 * The devices that take no part in merges: those that an admin has set aside, and the outliers that
 * each job found when it last counted. The rules of store.h apply.
 */
#ifndef FLEETPROF_STORE_SET_ASIDE_H
#define FLEETPROF_STORE_SET_ASIDE_H

#include "store/listings.h"

enum override {
    OVERRIDE_NONE, /* each merge decides */
    OVERRIDE_ADMIT,
    OVERRIDE_SET_ASIDE
};

/* ERROR_NOT_FOUND if there is no such device. The reason may be empty. */
bool store_override_device(struct tx *tx, const char *name, enum override override,
                           const char *reason, struct error *error);

struct override_row {
    int64_t device; /* first, for ids_compare() */
    const char *name;
    int64_t set_aside; /* or else admitted */
    const char *reason;
};
ROWS_OF(override_rows, struct override_row);

/* Sorted by device. */
bool store_list_overrides(struct tx *tx, struct arena *arena, struct override_rows *overrides,
                          struct error *error);

struct aside_row {
    int64_t device;
    const char *name;
    int64_t by_admin;
    const char *reason;
    const char *build; /* of a job that found it to be an outlier; else empty */
};

struct aside_rows {
    VEC_FIELDS(struct aside_row);
};

/* Replaces the outliers of a job that has run. It passes over the rows that are `by_admin`. */
bool store_put_outliers(struct tx *tx, const struct job_key *job, const struct aside_rows *devices,
                        struct error *error);
/* Each device that is set aside, once, sorted by name. */
bool store_list_set_aside(struct tx *tx, struct page *page, struct arena *arena,
                          struct aside_rows *devices, struct error *error);
/* `row->device` is 0 unless the device is set aside. */
bool store_find_set_aside(struct tx *tx, int64_t device, struct arena *arena, struct aside_row *row,
                          struct error *error);

#endif
