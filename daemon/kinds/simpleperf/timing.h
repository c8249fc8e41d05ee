/*
 * What simpleperf measured, for one event in one package or in the whole build. A column's key is
 * "EVENT:PACKAGE"; the whole build has its own column, "EVENT:", in which a device counts once.
 * A zeroed timing is empty. One thread at a time.
 */
#ifndef FLEETPROF_KINDS_SIMPLEPERF_TIMING_H
#define FLEETPROF_KINDS_SIMPLEPERF_TIMING_H

#include "merge/merge_counts.h"
#include "simpleperf/recording.h"

struct timed {
    const char *name; /* first, for strings_compare() */
    int64_t devices;
    uint64_t weights[WEIGHT_COUNT];
};

struct timing {
    const char *event;         /* NULL if nothing was measured */
    struct timed all;          /* as the empty method of a recording */
    VEC(struct timed) methods; /* by name */
    struct arena arena;
};

/* Whether the column is of that package, or of the whole build for NULL. */
bool timing_is_of(const struct merge_counts *counts, const struct column *column,
                  const char *package);
/* The column of that event or, for NULL, of the event that most devices recorded. May be NULL. */
const struct column *timing_column(const struct merge_counts *counts, const char *package,
                                   const char *event);

/* Of a column's key and tally. The timing needs timing_fini() even after a failure. */
bool timing_take(struct timing *timing, const char *key, struct span tally, struct error *error);
void timing_fini(struct timing *timing);

/* A method's name can give its app away, so this drops those of fewer devices. */
void timing_withhold(struct timing *timing, int64_t min_devices);
/* Puts the heaviest methods first, after which timing_find() no longer works. */
void timing_rank(struct timing *timing, enum weight_column by);
const struct timed *timing_find(const struct timing *timing, const char *name);

/* Of the samples that have a Java frame, to two decimals. */
double timing_percent(const struct timing *timing, uint64_t weight);
/* Whether the method's self weight is at least that share, of SHARE_WHOLE, of those samples'. */
bool timing_reaches(const struct timing *timing, const struct timed *method, int64_t share);
/* "nanoseconds" or "events". */
const char *timing_unit(const struct timing *timing);

#endif
