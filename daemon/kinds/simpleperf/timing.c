#include "kinds/simpleperf/timing.h"

#include <math.h>

#include "base/fields.h"
#include "tally/named_counts.h"

bool timing_is_of(const struct merge_counts *counts, const struct column *column,
                  const char *package)
{
    return strcmp(counts->packages.at[column->package].name, package ? package : "") == 0;
}

const struct column *timing_column(const struct merge_counts *counts, const char *package,
                                   const char *event)
{
    const struct column *best = NULL;

    for (size_t i = 0; i < counts->columns.count; i++) {
        const struct column *column = &counts->columns.at[i];
        struct span name = {(const uint8_t *)column->key, key_base_size(column->key)};
        if (!timing_is_of(counts, column, package)) {
            continue;
        }
        bool has_more_devices = !best || column->samples > best->samples;
        if (event ? span_equal(name, span_of_text(event)) : has_more_devices) {
            best = column;
        }
    }
    return best;
}

bool timing_take(struct timing *timing, const char *key, struct span tally, struct error *error)
{
    struct named_reader reader = named_reader_open(tally);

    *timing = (struct timing){0};
    timing->event = arena_copy(&timing->arena, key, key_base_size(key));
    bool ok = timing->event != NULL;
    while (ok && named_reader_next(&reader)) {
        const struct named_row *row = &reader.row;
        struct timed timed = {
            arena_copy(&timing->arena, row->key.data, row->key.size), (int64_t)row->votes, {0}};
        memcpy(timed.weights, row->weights, sizeof timed.weights);
        if (row->key.size == 0) {
            timing->all = timed;
        } else {
            ok = timed.name && vec_push(&timing->methods, timed);
        }
    }
    if (!ok) {
        (void)error_no_memory(error);
    }
    return named_reader_close(&reader, ok, error);
}

void timing_fini(struct timing *timing)
{
    vec_free(&timing->methods);
    arena_fini(&timing->arena);
    *timing = (struct timing){0};
}

void timing_withhold(struct timing *timing, int64_t min_devices)
{
    size_t kept = 0;

    for (size_t i = 0; i < timing->methods.count; i++) {
        if (timing->methods.at[i].devices >= min_devices) {
            timing->methods.at[kept++] = timing->methods.at[i];
        }
    }
    timing->methods.count = kept;
}

static int compare_weights(const void *left, const void *right, void *column)
{
    const struct timed *a = left;
    const struct timed *b = right;
    enum weight_column by = *(const enum weight_column *)column;

    return a->weights[by] != b->weights[by] ? COMPARE(b->weights[by], a->weights[by])
                                            : strcmp(a->name, b->name);
}

void timing_rank(struct timing *timing, enum weight_column by)
{
    if (timing->methods.count > 1) {
        qsort_r(timing->methods.at, timing->methods.count, sizeof *timing->methods.at,
                compare_weights, &by);
    }
}

const struct timed *timing_find(const struct timing *timing, const char *name)
{
    return vec_find(&timing->methods, &name, strings_compare);
}

double timing_percent(const struct timing *timing, uint64_t weight)
{
    uint64_t whole = timing->all.weights[WEIGHT_SELF];
    return whole ? round(1e4 * (double)weight / (double)whole) / 100 : 0;
}

bool timing_reaches(const struct timing *timing, const struct timed *method, int64_t share)
{
    /* A fleet's nanoseconds, times a million, outgrow 64 bits. */
    double weight = (double)method->weights[WEIGHT_SELF];
    double whole = (double)timing->all.weights[WEIGHT_SELF];

    return weight > 0 && weight * (double)SHARE_WHOLE >= (double)share * whole;
}

const char *timing_unit(const struct timing *timing)
{
    /* An event may have modifiers, as in "cpu-clock:u". */
    struct span name = span_before(span_of_text(timing->event), ':');
    bool is_clock =
        span_equal(name, span_of_text("cpu-clock")) || span_equal(name, span_of_text("task-clock"));

    return is_clock ? "nanoseconds" : "events";
}
