/*
 * Named counts are rows of numbers, sorted by key. They are both the samples and the tallies of the
 * kinds whose items bear their own names. A row's first number is its votes, one from each device.
 * Any others are weights, which add up; a sample lists the recordings that its weights come from,
 * so that a recording which is sent twice counts once.
 *
 * Equal counts give equal bytes. A damaged blob is ERROR_CORRUPT. One thread at a time.
 */
#ifndef FLEETPROF_TALLY_NAMED_COUNTS_H
#define FLEETPROF_TALLY_NAMED_COUNTS_H

#include "base/intern_table.h"
#include "tally/stream_kind.h"

enum {
    NAMED_EMPTY_BYTES = 2, /* of a blob without rows or recordings */
    NAMED_MAX_WEIGHTS = 4,
    NAMED_MAX_KEY_BYTES = 1 << 17
};

/* For a struct stream_kind, since a fold has all of a sample's keys in memory. */
#define NAMED_LARGEST_SAMPLE                                                                       \
    {                                                                                              \
        .votes = 300000, .items = 16 << 20                                                         \
    }

struct named_row {
    struct span key;
    uint64_t votes;
    uint64_t weights[NAMED_MAX_WEIGHTS];
};

/* Collects rows in any order. Zero it and set `weights`, the number that each row has. */
struct named_counts {
    size_t weights;
    struct intern_table keys;
    VEC(struct named_row) rows; /* beside them */
};

void named_counts_fini(struct named_counts *counts);
/* Gives the key one vote, however often it is added. `weights` may be NULL if rows have none. */
bool named_counts_add(struct named_counts *counts, struct span key, const uint64_t *weights,
                      struct error *error);
/* Appends a sample; `recording` is NULL without weights. Only named_counts_fini() may follow. */
bool named_counts_encode(struct named_counts *counts, const uint64_t *recording, struct buffer *out,
                         struct error *error);
/* The same, with the recordings that a reader found in another sample. */
bool named_counts_encode_with(struct named_counts *counts, struct span recordings,
                              struct buffer *out, struct error *error);

struct named_reader {
    struct cursor in;
    size_t weights;
    struct span recordings;
    struct named_row row; /* a NUL follows its key, which lasts until the next step */
    struct buffer key;
};

struct named_reader named_reader_open(struct span blob);
/* False at the end, and at a fault. */
bool named_reader_next(struct named_reader *reader);
/* Frees the reader. Returns false if `ok` is, or if the reader met a fault. */
bool named_reader_close(struct named_reader *reader, bool ok, struct error *error);

/* For a struct stream_kind. A sample whose recordings are all in `old` adds nothing. */
bool named_counts_unite(struct scratch *scratch, struct span old, struct span more,
                        struct buffer *united, struct buffer *added, struct error *error);
bool named_counts_fold(struct scratch *scratch, const struct term *terms, size_t count,
                       struct buffer *tally, struct error *error);
/* Each row is a vote, and each byte an item. */
struct sample_size named_counts_measure(struct span sample);

#endif
