/*
 * A blob is the number of weights in a row, the number of recordings, each recording as a u64, and
 * then rows. A row is how many bytes its key shares with the one before, the size and bytes of the
 * rest, its votes and its weights. All numbers but the recordings are varints.
 */
#include "tally/named_counts.h"

enum {
    RECORDING_BYTES = sizeof(uint64_t)
};

struct sheet_writer {
    struct buffer *out;
    size_t weights;
    struct buffer last_key;
};

static bool damaged(struct error *error)
{
    return error_set(error, ERROR_CORRUPT,
                     "a stored sample or tally is damaged; run `fleetprof-tool verify`");
}

static struct sheet_writer begin_sheet(struct buffer *out, size_t weights, struct span recordings)
{
    buffer_varint(out, weights);
    buffer_varint(out, recordings.size / RECORDING_BYTES);
    buffer_append(out, recordings.data, recordings.size);
    return (struct sheet_writer){.out = out, .weights = weights};
}

static void put_row(struct sheet_writer *writer, const struct sheet_row *row)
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

static bool end_sheet(struct sheet_writer *writer, bool ok, struct error *error)
{
    ok = ok && buffer_check(&writer->last_key, error) && buffer_check(writer->out, error);
    buffer_fini(&writer->last_key);
    return ok;
}

struct sheet_reader sheet_open(struct span blob)
{
    struct sheet_reader reader = {.in = cursor_over(blob)};
    uint64_t weights = cursor_varint(&reader.in);
    uint64_t recordings = cursor_varint(&reader.in);

    reader.recordings = cursor_take(&reader.in, MIN(recordings, UINT32_MAX) * RECORDING_BYTES);
    reader.weights = MIN(weights, SHEET_MAX_WEIGHTS);
    if (weights > SHEET_MAX_WEIGHTS) {
        cursor_fail(&reader.in);
    }
    return reader;
}

/* Whether the new key comes after the last, which must share no more with it. */
static bool is_in_order(const struct sheet_reader *reader, uint64_t shared, struct span rest)
{
    const struct buffer *last = &reader->key;

    if (shared > last->size || shared + rest.size > SHEET_MAX_KEY_BYTES) {
        return false;
    }
    return !reader->row.key.data ||
           (rest.size > 0 && (shared == last->size || rest.data[0] > last->data[shared]));
}

bool sheet_next(struct sheet_reader *reader)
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

bool sheet_close(struct sheet_reader *reader, bool ok, struct error *error)
{
    ok = ok && buffer_check(&reader->key, error) && (!reader->in.overrun || damaged(error));
    buffer_fini(&reader->key);
    return ok;
}

void sheet_fini(struct sheet *sheet)
{
    lexicon_fini(&sheet->keys);
    vec_free(&sheet->rows);
}

static struct sheet_row *find_row(struct sheet *sheet, struct span key, struct error *error)
{
    size_t number;

    if (!lexicon_add(&sheet->keys, key, &number, error) ||
        !(number < sheet->rows.count ||
          vec_push(&sheet->rows, (struct sheet_row){.key = sheet->keys.words.at[number]}) ||
          error_no_memory(error))) {
        return NULL;
    }
    return &sheet->rows.at[number];
}

/* `sign` is 1 or, wrapped around, -1. */
static void add_weights(struct sheet_row *row, const uint64_t *weights, size_t count, uint64_t sign)
{
    for (size_t i = 0; i < count; i++) {
        row->weights[i] += sign * weights[i];
    }
}

bool sheet_add(struct sheet *sheet, struct span key, const uint64_t *weights, struct error *error)
{
    struct sheet_row *row = find_row(sheet, key, error);

    if (row) {
        row->votes = 1;
        add_weights(row, weights, sheet->weights, 1);
    }
    return row != NULL;
}

bool sheet_encode(struct sheet *sheet, const uint64_t *recording, struct buffer *out,
                  struct error *error)
{
    return sheet_encode_with(sheet, recording ? SPAN_OF(*recording) : (struct span){0}, out, error);
}

bool sheet_encode_with(struct sheet *sheet, struct span recordings, struct buffer *out,
                       struct error *error)
{
    struct sheet_writer writer = begin_sheet(out, sheet->weights, recordings);
    bool ok = true;

    vec_sort(&sheet->rows, spans_compare);
    for (size_t i = 0; ok && i < sheet->rows.count; i++) {
        ok = sheet->rows.at[i].votes <= INT64_MAX || damaged(error);
        if (sheet->rows.at[i].votes > 0) {
            put_row(&writer, &sheet->rows.at[i]);
        }
    }
    return end_sheet(&writer, ok, error);
}

static bool add_term(struct sheet *sum, struct term term, struct error *error)
{
    struct sheet_reader reader = sheet_open(term.blob);
    uint64_t sign = term.kind == TERM_SUBTRACT_SAMPLE ? UINT64_MAX : 1;
    bool ok = true;

    sum->weights = MAX(sum->weights, reader.weights);
    while (ok && sheet_next(&reader)) {
        struct sheet_row *row = find_row(sum, reader.row.key, error);
        if ((ok = row != NULL)) {
            row->votes += sign * reader.row.votes;
            add_weights(row, reader.row.weights, reader.weights, sign);
        }
    }
    return sheet_close(&reader, ok, error);
}

bool sheet_fold(const struct term *terms, size_t count, struct buffer *tally, struct error *error)
{
    struct sheet sum = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        ok = add_term(&sum, terms[i], error);
    }
    ok = ok && sheet_encode(&sum, NULL, tally, error);
    sheet_fini(&sum);
    return ok;
}

/* Both lists are sorted by their bytes. */
static void unite_recordings(struct span old, struct span more, struct buffer *out)
{
    for (size_t i = 0, j = 0; i < old.size || j < more.size;) {
        int order = i == old.size    ? 1
                    : j == more.size ? -1
                                     : memcmp(old.data + i, more.data + j, RECORDING_BYTES);
        buffer_append(out, order <= 0 ? old.data + i : more.data + j, RECORDING_BYTES);
        i += order <= 0 ? RECORDING_BYTES : 0;
        j += order >= 0 ? RECORDING_BYTES : 0;
    }
}

/* True if any row is new. */
static bool unite_rows(struct sheet_reader *old, struct sheet_reader *more,
                       struct sheet_writer *united, struct sheet_writer *added)
{
    bool has_old = sheet_next(old);
    bool has_more = sheet_next(more);
    bool grew = false;

    while (has_old || has_more) {
        int order = !has_old ? 1 : !has_more ? -1 : spans_compare(&old->row.key, &more->row.key);
        if (order == 0) {
            add_weights(&old->row, more->row.weights, old->weights, 1);
            more->row.votes = 0;
        }
        put_row(united, order <= 0 ? &old->row : &more->row);
        if (order > 0 || (order == 0 && more->weights > 0)) {
            put_row(added, &more->row);
        }
        grew |= order > 0;
        has_old = order <= 0 ? sheet_next(old) : has_old;
        has_more = order >= 0 ? sheet_next(more) : has_more;
    }
    return grew;
}

bool sheet_unite(struct span old, struct span more, struct buffer *united, struct buffer *added,
                 struct error *error)
{
    struct sheet_reader was = sheet_open(old);
    struct sheet_reader comes = sheet_open(more);
    struct buffer recordings = {0};
    size_t starts[] = {united->size, added->size};

    unite_recordings(was.recordings, comes.recordings, &recordings);
    bool changed = recordings.size > was.recordings.size;
    bool ok = buffer_check(&recordings, error) && (was.weights == comes.weights || damaged(error));
    if (ok && (changed || comes.weights == 0)) {
        struct sheet_writer whole = begin_sheet(united, was.weights, buffer_span(&recordings));
        struct sheet_writer news = begin_sheet(added, was.weights, (struct span){0});
        changed |= unite_rows(&was, &comes, &whole, &news);
        ok = end_sheet(&news, end_sheet(&whole, true, error), error);
    }
    if (!changed) {
        united->size = starts[0];
        added->size = starts[1];
    }
    buffer_fini(&recordings);
    return sheet_close(&comes, sheet_close(&was, ok, error), error);
}
