/*
 * A blob is the number of weights in a row, the number of recordings, each recording as a u64, and
 * then rows. A row is how many bytes its key shares with the one before, the size and bytes of the
 * rest, its votes and its weights. All numbers but the recordings are varints.
 */
#include "tally/named_counts.h"

#include <assert.h>

#include "base/key_sort.h"

enum {
    RECORDING_BYTES = sizeof(uint64_t)
};

struct named_writer {
    struct buffer *out;
    size_t weights;
    struct buffer last_key;
};

static bool damaged(struct error *error)
{
    return error_set(error, ERROR_CORRUPT,
                     "a stored sample or tally is damaged; run `fleetprof-tool verify DATA_DIR`");
}

static struct named_writer begin_blob(struct buffer *out, size_t weights, struct span recordings)
{
    buffer_varint(out, weights);
    buffer_varint(out, recordings.size / RECORDING_BYTES);
    buffer_append(out, recordings.data, recordings.size);
    return (struct named_writer){.out = out, .weights = weights};
}

static void put_row(struct named_writer *writer, const struct named_row *row)
{
    struct buffer *last = &writer->last_key;
    size_t shared = 0;

    while (shared < MIN(last->size, row->key.size) && last->data[shared] == row->key.data[shared]) {
        shared++;
    }
    last->size = shared;
    buffer_append(last, row->key.data + shared, row->key.size - shared);
    buffer_varint(writer->out, shared);
    buffer_varint(writer->out, row->key.size - shared);
    buffer_append(writer->out, row->key.data + shared, row->key.size - shared);
    buffer_varint(writer->out, row->votes);
    for (size_t i = 0; i < writer->weights; i++) {
        buffer_varint(writer->out, row->weights[i]);
    }
}

static void end_blob(struct named_writer *writer)
{
    writer->out->failed |= writer->last_key.failed;
    buffer_fini(&writer->last_key);
}

struct named_reader named_reader_open(struct span blob)
{
    struct named_reader reader = {.in = cursor_over(blob)};
    uint64_t weights = cursor_varint(&reader.in);
    uint64_t recordings = cursor_varint(&reader.in);

    reader.recordings = cursor_take(&reader.in, MIN(recordings, UINT32_MAX) * RECORDING_BYTES);
    reader.weights = MIN(weights, NAMED_MAX_WEIGHTS);
    if (weights > NAMED_MAX_WEIGHTS) {
        cursor_fail(&reader.in);
    }
    return reader;
}

/* Whether the new key comes after the last, and shares exactly `shared` bytes with it. */
static bool is_in_order(const struct named_reader *reader, uint64_t shared, struct span rest)
{
    const struct buffer *last = &reader->key;
    bool is_first = !reader->row.key.data;

    if (shared > last->size || shared + rest.size > NAMED_MAX_KEY_BYTES) {
        return false;
    }
    if (is_first) {
        return true;
    }
    return rest.size > 0 && (shared == last->size || rest.data[0] > last->data[shared]);
}

bool named_reader_next(struct named_reader *reader)
{
    struct cursor *in = &reader->in;

    if (cursor_left(in) == 0) {
        return false;
    }
    uint64_t shared = cursor_varint(in);
    struct span rest = cursor_take(in, cursor_varint(in));
    if (!is_in_order(reader, shared, rest)) {
        cursor_fail(in);
        return false;
    }
    reader->key.size = shared;
    buffer_append(&reader->key, rest.data, rest.size);
    reader->row.votes = cursor_varint(in);
    if (reader->row.votes > UINT32_MAX) {
        cursor_fail(in); /* as a share, it could overflow */
    }
    for (size_t i = 0; i < reader->weights; i++) {
        reader->row.weights[i] = cursor_varint(in);
    }
    bool ok = buffer_string(&reader->key) && !in->overrun;
    reader->row.key = buffer_span(&reader->key);
    return ok;
}

bool named_reader_close(struct named_reader *reader, bool ok, struct error *error)
{
    if (ok && reader->key.failed) {
        ok = error_no_memory(error);
    } else if (ok && reader->in.overrun) {
        ok = damaged(error);
    }
    buffer_fini(&reader->key);
    return ok;
}

void named_counts_fini(struct named_counts *counts)
{
    intern_table_fini(&counts->keys);
    vec_free(&counts->rows);
}

/* Adds the row if it is new. Returns NULL on failure. */
static struct named_row *find_row(struct named_counts *counts, struct span key, struct error *error)
{
    size_t number;

    if (!intern_table_add(&counts->keys, key, &number, error)) {
        return NULL;
    }
    assert(number <= counts->rows.count);
    if (number == counts->rows.count &&
        !vec_push(&counts->rows, (struct named_row){.key = counts->keys.words.at[number]})) {
        (void)error_no_memory(error);
        return NULL;
    }
    return &counts->rows.at[number];
}

/* `sign` is 1 or, wrapped around, -1. */
static void add_weights(struct named_row *row, const uint64_t *weights, size_t count, uint64_t sign)
{
    for (size_t i = 0; i < count; i++) {
        row->weights[i] += sign * weights[i];
    }
}

bool named_counts_add(struct named_counts *counts, struct span key, const uint64_t *weights,
                      struct error *error)
{
    struct named_row *row = find_row(counts, key, error);

    if (row) {
        row->votes = 1;
        add_weights(row, weights, counts->weights, 1);
    }
    return row != NULL;
}

bool named_counts_encode(struct named_counts *counts, const uint64_t *recording, struct buffer *out,
                         struct error *error)
{
    return named_counts_encode_with(counts, recording ? SPAN_OF(*recording) : (struct span){0}, out,
                                    error);
}

/* False if memory runs out. */
static bool sort_rows(const struct named_counts *counts, struct sort_keys *order)
{
    bool ok = vec_reserve(order, counts->rows.count);

    for (size_t i = 0; ok && i < counts->rows.count; i++) {
        ok = sort_keys_add(order, counts->rows.at[i].key);
    }
    return ok && sort_keys_sort(order);
}

bool named_counts_encode_with(struct named_counts *counts, struct span recordings,
                              struct buffer *out, struct error *error)
{
    struct sort_keys order = {0};
    bool below_zero = false;

    if (!sort_rows(counts, &order)) {
        vec_free(&order);
        return error_no_memory(error);
    }
    struct named_writer writer = begin_blob(out, counts->weights, recordings);
    for (size_t i = 0; i < counts->rows.count; i++) {
        const struct named_row *row = &counts->rows.at[order.at[i].number];
        below_zero |= row->votes > INT64_MAX;
        if (row->votes > 0) {
            put_row(&writer, row);
        }
    }
    end_blob(&writer);
    vec_free(&order);
    return below_zero ? damaged(error) : buffer_check(out, error);
}

static bool add_term(struct named_counts *sum, struct term term, struct error *error)
{
    struct named_reader reader = named_reader_open(term.blob);
    uint64_t sign = term.type == TERM_SUBTRACT_SAMPLE ? UINT64_MAX : 1;
    bool ok = true;

    sum->weights = MAX(sum->weights, reader.weights);
    while (ok && named_reader_next(&reader)) {
        struct named_row *row = find_row(sum, reader.row.key, error);
        ok = row != NULL;
        if (ok) {
            row->votes += sign * reader.row.votes;
            add_weights(row, reader.row.weights, reader.weights, sign);
        }
    }
    return named_reader_close(&reader, ok, error);
}

bool named_counts_fold(struct scratch *scratch, const struct term *terms, size_t count,
                       struct buffer *tally, struct error *error)
{
    struct named_counts sum = {0};
    bool ok = true;

    (void)scratch;
    for (size_t i = 0; ok && i < count; i++) {
        ok = add_term(&sum, terms[i], error);
    }
    if (ok) {
        ok = named_counts_encode(&sum, NULL, tally, error);
    }
    named_counts_fini(&sum);
    return ok;
}

/* Both lists are sorted by their bytes. */
static void unite_recordings(struct span old, struct span more, struct buffer *out)
{
    size_t i = 0;
    size_t j = 0;

    while (i < old.size || j < more.size) {
        int order = COMPARE(i == old.size, j == more.size);
        if (order == 0) {
            order = memcmp(old.data + i, more.data + j, RECORDING_BYTES);
        }
        buffer_append(out, order <= 0 ? old.data + i : more.data + j, RECORDING_BYTES);
        i += order <= 0 ? RECORDING_BYTES : 0;
        j += order >= 0 ? RECORDING_BYTES : 0;
    }
}

/* True if any row is new. */
static bool unite_rows(struct named_reader *old, struct named_reader *more,
                       struct named_writer *united, struct named_writer *added)
{
    bool has_old = named_reader_next(old);
    bool has_more = named_reader_next(more);
    bool grew = false;

    while (has_old || has_more) {
        int order = COMPARE(has_more, has_old);
        if (order == 0) {
            order = spans_compare(&old->row.key, &more->row.key);
        }
        /* The device has voted for this row already, so only its weights are new. */
        if (order == 0) {
            add_weights(&old->row, more->row.weights, old->weights, 1);
            more->row.votes = 0;
        }
        put_row(united, order <= 0 ? &old->row : &more->row);
        if (order > 0 || (order == 0 && more->weights > 0)) {
            put_row(added, &more->row);
        }
        grew |= order > 0;
        has_old = order <= 0 ? named_reader_next(old) : has_old;
        has_more = order >= 0 ? named_reader_next(more) : has_more;
    }
    return grew;
}

static bool unite_blobs(struct named_reader *old, struct named_reader *more, struct span recordings,
                        struct buffer *united, struct buffer *added, struct error *error)
{
    bool has_new_recording = recordings.size > old->recordings.size;
    size_t united_start = united->size;
    size_t added_start = added->size;

    if (old->weights != more->weights) {
        return damaged(error);
    }
    /* Weights from recordings that the sample lists are in it already. */
    if (more->weights > 0 && !has_new_recording) {
        return true;
    }
    struct named_writer whole = begin_blob(united, old->weights, recordings);
    struct named_writer news = begin_blob(added, old->weights, (struct span){0});
    bool has_new_row = unite_rows(old, more, &whole, &news);
    end_blob(&whole);
    end_blob(&news);
    if (!has_new_row && !has_new_recording) {
        united->size = united_start;
        added->size = added_start;
    }
    if (united->failed || added->failed) {
        return error_no_memory(error);
    }
    return true;
}

bool named_counts_unite(struct scratch *scratch, struct span old, struct span more,
                        struct buffer *united, struct buffer *added, struct error *error)
{
    struct named_reader old_rows = named_reader_open(old);
    struct named_reader more_rows = named_reader_open(more);
    struct buffer recordings = {0};

    (void)scratch;
    unite_recordings(old_rows.recordings, more_rows.recordings, &recordings);
    bool ok = buffer_check(&recordings, error);
    if (ok) {
        ok = unite_blobs(&old_rows, &more_rows, buffer_span(&recordings), united, added, error);
    }
    buffer_fini(&recordings);
    ok = named_reader_close(&old_rows, ok, error);
    return named_reader_close(&more_rows, ok, error);
}

struct sample_size named_counts_measure(struct span sample)
{
    struct named_reader reader = named_reader_open(sample);
    struct sample_size size = {.items = (int64_t)sample.size};

    /* It passes over the keys, so it needs no memory and cannot fail. */
    for (; cursor_left(&reader.in) > 0; size.votes++) {
        cursor_varint(&reader.in);
        cursor_take(&reader.in, cursor_varint(&reader.in));
        cursor_varint(&reader.in);
        for (size_t i = 0; i < reader.weights; i++) {
            int64_t weight = (int64_t)(cursor_varint(&reader.in) & INT64_MAX);
            size.weight = MAX(size.weight, weight);
        }
    }
    return size;
}
