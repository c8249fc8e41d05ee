/*
 * The part of the store that knows how old things are. The rules of store.h apply.
 *
 * A date says only what some clock once read. Ages are therefore measured in *uptime*: the time for
 * which any daemon has run on this database. The upkeep advances it, and notes the uptime at which
 * it first sees each new date of a device, a build or a result. Uploads pay nothing for this.
 */
#ifndef FLEETPROF_STORE_AGES_H
#define FLEETPROF_STORE_AGES_H

#include "store/store.h"

/* What retention removes by age. */
enum aged_sort {
    AGED_DEVICES,
    AGED_BUILDS,
    AGED_RESULTS,
    AGED_SORTS
};

/* In the plural. */
const char *aged_sort_name(enum aged_sort sort);

/*
 * Adds the time that has `passed` since this daemon read `*uptime`, less what other daemons have
 * added meanwhile, and reads it again. `now` serves once, to age an earlier release's rows.
 */
bool store_advance_uptime(struct tx *tx, int64_t passed, int64_t now, int64_t *uptime,
                          struct error *error);
bool store_read_uptime(struct tx *tx, int64_t *uptime, struct error *error);
/* Starts the age of each row that is new, or has a new date. */
bool store_note_dates(struct tx *tx, struct error *error);

/* A row is past one of these if its age started at or before it. */
struct age_limits {
    int64_t confirmed; /* uptimes */
    int64_t due;
    int64_t soon;
    int64_t date; /* a row is also overdue, by the clock alone, if its date is before this */
};

/* Rows that an admin has let go are in none of these. Rows that never expire are only `stored`. */
struct age_counts {
    int64_t stored;
    int64_t due;
    int64_t overdue; /* due, or so by the clock */
    int64_t leaving; /* overdue, or due soon */
    /* The first and the last again, with each build counted once for each of its devices. */
    int64_t weight;
    int64_t leaving_weight;
};

bool store_count_ages(struct tx *tx, enum aged_sort sort, struct age_limits limits,
                      struct age_counts *counts, struct error *error);
/* Takes the clock's word: the rows that it finds overdue become due. */
bool store_trust_dates(struct tx *tx, enum aged_sort sort, struct age_limits limits,
                       struct error *error);
/*
 * Removes a slice of the rows that are due, and counts them. It spares a result that is pinned,
 * held or its job's newest, and a build that has a pinned result. `actor` is for the audit trail.
 */
bool store_remove_due(struct tx *tx, enum aged_sort sort, int64_t due, const char *actor,
                      size_t *removed, struct error *error);

/* schema/003-upkeep.sql explains these. */
struct expiry_row {
    int64_t kept;
    int64_t lost;
    int64_t lost_since;
    int64_t confirmed;
};

bool store_get_expiry(struct tx *tx, enum aged_sort sort, struct expiry_row *row,
                      struct error *error);
bool store_put_expiry(struct tx *tx, enum aged_sort sort, const struct expiry_row *row,
                      struct error *error);

#endif
