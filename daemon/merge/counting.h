/*
 * Fills a merge's counts from the store, all in one snapshot. The stored tallies answer where they
 * can, less the samples of the devices that are left out. If the options leave out half or more,
 * or one device would vote twice in a column, the samples are counted again. One thread at a time.
 *
 * count_by_key() is all that most kinds need. A kind that decides for itself which slot goes into
 * which column takes the same steps with the functions that follow it.
 */
#ifndef FLEETPROF_MERGE_COUNTING_H
#define FLEETPROF_MERGE_COUNTING_H

#include "merge/device_set.h"
#include "merge/merge_counts.h"
#include "tally/tally_batch.h"

/* A stored slot that the merge reads. */
struct counted_slot {
    const char *key; /* NULL in the gaps between them */
    size_t package;  /* NOWHERE if it takes no part */
    size_t column;   /* NOWHERE likewise, or if its samples do not go into one column as they are */
    size_t origin;   /* for the kind's own use */
    int64_t devices; /* that have a sample of it */

    /* For comparing the devices. The kind may set the last three before step 3. */
    uint32_t checksum;
    int64_t capacity;        /* the ids of its dex file, or 0 */
    const char *public_name; /* of its dex file, if that can give no app away; else NULL */
    const char *own_jar;     /* its jar, if that is selected from by itself; else NULL */
    bool cannot_count;       /* it is left out, whichever devices have it */
};

struct slot_map {
    VEC_FIELDS(struct counted_slot); /* by slot number */
};

/* Counts distinct devices, given that each one's samples come together. */
struct headcount {
    int64_t last_device;
    int64_t devices;
};

struct headcounts {
    VEC_FIELDS(struct headcount);
};

static inline void headcount_add(struct headcount *count, int64_t device)
{
    count->devices += count->last_device != device;
    count->last_device = device;
}

struct counting {
    struct tx *tx;
    struct inputs *inputs;
    struct merge_counts *counts;
    struct device_set voters;
    VEC(struct slot_map) slots;       /* by source */
    struct headcounts column_devices; /* from step 5 on */
};

/* Counts as the inputs' kind does. The zeroed `counts` then borrow from the inputs. */
bool count_merge(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
                 struct error *error);

/* Changes a device's samples on their way from the store into a recount. */
struct sample_rewriter {
    bool (*each_sample)(void *self, const struct counting *counting, const struct voter *voter,
                        blob_visitor *visit, void *context, struct error *error);
    void *self;
};

/* Gives each key a column, from whatever source. `rewriter` may be NULL. */
bool count_by_key(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
                  const struct sample_rewriter *rewriter, struct error *error);

/* 1. Lists the members. It needs counting_finish() even after a failure. */
bool counting_start(struct counting *counting, struct merge_counts *counts, struct tx *tx,
                    struct inputs *inputs, int64_t now, struct error *error);
void counting_finish(struct counting *counting);

/* 2. Adds a slot, as yet without a package or a column. False if memory runs out. */
bool counting_add_slot(struct counting *counting, size_t source, const struct slot_row *slot);
/* Whether a merge for one package of a stream that spans them has no use for the slot. */
bool counting_is_of_other_package(const struct counting *counting, const struct slot_row *slot);

/* Returns NULL for a slot that was not added. */
static inline struct counted_slot *counting_slot(const struct counting *counting, size_t source,
                                                 int64_t number)
{
    const struct slot_map *map = &counting->slots.at[source];

    return (size_t)number < map->count && map->at[number].key ? &map->at[number] : NULL;
}

/* Sees each added slot that a voter has a sample of, device by device. */
typedef void slot_visitor(void *context, const struct voter *voter,
                          const struct counted_slot *slot);

/* 3. Sets the outliers aside, and narrows the members down to the voters. */
bool counting_choose_voters(struct counting *counting, struct error *error);

/* 4. Counts the devices of each slot, anew if it is repeated. `visit` may be NULL. */
bool counting_count_slots(struct counting *counting, slot_visitor *visit, void *context,
                          struct error *error);

/*
 * 5. Once the counts have their packages and columns, and the slots point to them: counts the
 * devices that take part, and sets `recounted` if the tallies cannot answer. `visit` may be NULL.
 */
bool counting_count_devices(struct counting *counting, slot_visitor *visit, void *context,
                            struct error *error);

/* 6. Fills the columns from the stored tallies... */
bool counting_read_tallies(struct counting *counting, struct error *error);
/* For a kind that changes them on the way: fills the empty batch with the source's that count. */
bool counting_load_tallies(const struct counting *counting, size_t source,
                           struct tally_batch *batch, struct error *error);

/* ...or from the samples. All that a device has for a column is united first, to vote once. */
struct recount;
/* Calls recount_add() for a voter's samples. `is_last` marks the last voter of its device. */
typedef bool voter_reader(void *context, struct recount *recount, const struct voter *voter,
                          bool is_last, struct error *error);
bool counting_recount(struct counting *counting, voter_reader *read, void *context,
                      struct error *error);
bool recount_add(struct recount *recount, size_t column, struct span sample, struct error *error);

/* The slot of a stored sample, or NULL if it takes no part. */
bool counting_slot_of_sample(const struct counting *counting, size_t source, int64_t number,
                             const struct counted_slot **slot, struct error *error);

#endif
