/*
 * How much each device has stored. The rules of store.h apply.
 *
 * A member has the size of each of its samples beside its roster, so that a merge can compare
 * devices without reading a sample. A device has the totals for each of its builds, so that an
 * upload can be held to the device's limits with one look-up. Both follow from the samples.
 */
#ifndef FLEETPROF_STORE_SIZES_H
#define FLEETPROF_STORE_SIZES_H

#include "store/store.h"

/* Rows cost room and time even if they are empty, so the limits count each as this many items. */
enum {
    ITEMS_PER_ROW = 500, /* a member or a sample */
    ITEMS_PER_BUILD = 250000
};

/* A member's sizes are three varints for each slot of its roster. Past their end, all are zero. */
static inline struct sample_size sizes_next(struct cursor *sizes)
{
    struct sample_size size = {0};

    size.votes = (uint32_t)cursor_varint(sizes);
    size.items = (uint32_t)cursor_varint(sizes);
    size.weight = (int64_t)(cursor_varint(sizes) & INT64_MAX);
    return size;
}

static inline void sizes_append(struct buffer *sizes, struct sample_size size)
{
    buffer_varint(sizes, (uint64_t)size.votes);
    buffer_varint(sizes, (uint64_t)size.items);
    buffer_varint(sizes, (uint64_t)size.weight);
}

/* The sum of some samples, or of changes to them. */
struct sample_totals {
    int64_t votes;
    int64_t items;
    uint64_t digest;
};

/* Adds a sample that is new, and so also its key and its row. */
void totals_add_sample(struct sample_totals *totals, int64_t stream, int64_t slot, const char *key,
                       struct sample_size size);

/* A migration or a rebuild leaves members without sizes. They count in no device's totals. */

struct unmeasured_member {
    int64_t id;
    int64_t device;
    int64_t build;
    int64_t stream;
    const char *kind;
};
ROWS_OF(unmeasured_members, struct unmeasured_member);

/* Gives at most `limit`, sorted by stream. */
bool store_list_unmeasured(struct tx *tx, int64_t limit, struct arena *arena,
                           struct unmeasured_members *members, struct error *error);
/* Stores the member's sizes, and adds the totals of its samples to its device's. */
bool store_put_sizes(struct tx *tx, const struct unmeasured_member *member, struct span sizes,
                     struct sample_totals totals, struct error *error);
/* Makes all of the build's members unmeasured. */
bool store_forget_sizes(struct tx *tx, int64_t build, struct error *error);

/* What a device has on one build. */
struct device_build_row {
    int64_t build; /* 0 if it has nothing */
    const char *build_name;
    int64_t votes;
    int64_t clones;    /* other devices with exactly the same samples */
    const char *clone; /* the one of them that was seen first, or empty */
};

/* If `build` is empty, it is the one that the device last sent samples of. */
bool store_find_device_build(struct tx *tx, int64_t device, const char *build, struct arena *arena,
                             struct device_build_row *row, struct error *error);

struct device_stream_row {
    int64_t stream;
    const char *kind;
    const char *package;
    struct span roster;
};
ROWS_OF(device_stream_rows, struct device_stream_row);

/* The build's streams that the device is a member of. */
bool store_list_device_streams(struct tx *tx, int64_t device, int64_t build, struct arena *arena,
                               struct device_stream_rows *streams, struct error *error);

#endif
