/*
 * The journal, and the tallies that a fold moves it into.
 *
 * A row of the journal holds one upload's or removal's changes to one shard. Each entry is three
 * varints (the slot, the change in samples + 1, a size) and then a blob. A new member's changes are
 * just its samples, so its rows point at them and hold no copy. So do a removed member's, whose
 * samples stay until the fold has subtracted them.
 *
 * A fold deletes the rows that it read and rewrites their tallies. If another fold came first, a
 * row is gone or a revision differs, and this one fails with ERROR_CONFLICT.
 */
#include <assert.h>

#include "base/cursor.h"
#include "store/internal.h"

enum {
    BYTES_AHEAD = 8 << 20 /* of samples, that are fetched in one round trip */
};

static bool put_entry(void *entries, const struct blob_row *change, struct error *error)
{
    buffer_varint(entries, (uint64_t)change->slot);
    buffer_varint(entries, (uint64_t)(change->samples + 1));
    buffer_varint(entries, change->blob.size);
    buffer_append(entries, change->blob.data, change->blob.size);
    return buffer_check(entries, error);
}

bool journal_flush(struct journal_writer *writer, struct error *error)
{
    struct span entries = buffer_span(&writer->entries);
    int64_t first =
        writer->new_member ? slot_id(writer->new_member, writer->shard * SHARD_SLOTS) : 0;
    size_t size = writer->size;

    writer->size = writer->entries.size = 0;
    if (size == 0) {
        return true;
    }
    return sql_run(writer->tx,
                   SQL("INSERT INTO journal (stream, shard, size, first_sample, entries)"
                       " VALUES ($1, $2, $3, nullif($4, 0), $5)",
                       INT(writer->stream), INT(writer->shard), INT(size), INT(first),
                       BLOB(entries)),
                   error);
}

bool journal_append(struct journal_writer *writer, struct blob_row change, struct error *error)
{
    int64_t shard = change.slot / SHARD_SLOTS;

    assert(change.samples >= -1 && change.samples <= 1);
    if (shard != writer->shard && !journal_flush(writer, error)) {
        return false;
    }
    writer->shard = shard;
    writer->size += change.blob.size;
    return writer->new_member || put_entry(&writer->entries, &change, error);
}

bool journal_withdraw(struct tx *tx, int64_t device, struct error *error)
{
    return sql_run(
        tx,
        SQL("INSERT INTO journal (stream, shard, size, first_sample, entries, withdraws)"
            " SELECT stream, min(samples.id) % $2 / $3, sum(length(items)),"
            " min(samples.id) / $3 * $3, $4, 1 FROM members CROSS JOIN samples WHERE device = $1"
            " AND samples.id >= members.id * $2 AND samples.id < (members.id + 1) * $2"
            " GROUP BY samples.id / $3, stream",
            INT(device), INT(SLOT_LIMIT), INT(SHARD_SLOTS), BLOB(span_of_text(""))),
        error);
}

bool journal_ask_pointing(struct tx *tx, int64_t member, struct arena *arena,
                          struct pointing_rows *rows, struct error *error)
{
    return sql_ask_rows(tx,
                        SQL("SELECT id, shard, first_sample, size FROM journal"
                            " WHERE first_sample >= $1 AND first_sample < $2",
                            INT(slot_id(member, 0)), INT(slot_id(member + 1, 0))),
                        INTO_LIST(rows, id, shard, first_sample, size), arena, error);
}

static const char select_pointed_at[] =
    "SELECT id % $3, 1, 0, items FROM samples WHERE id >= $1 AND id < $1 + $2 ORDER BY id";

#define POINTED_AT(row)                                                                            \
    SQL(select_pointed_at, INT((row).first_sample), INT(SHARD_SLOTS), INT(SLOT_LIMIT))

/* A fold that has read the row meanwhile has seen the same samples, so it need not know. */
static bool detach_row(struct tx *tx, struct pointing_row row, struct error *error)
{
    struct buffer entries = {0};
    bool ok = each_blob(tx, POINTED_AT(row), put_entry, &entries, error);

    if (ok) {
        ok = sql_run(tx,
                     SQL("UPDATE journal SET first_sample = NULL, entries = $2 WHERE id = $1",
                         INT(row.id), BLOB(buffer_span(&entries))),
                     error);
    }
    buffer_fini(&entries);
    return ok;
}

bool journal_detach(struct tx *tx, struct pointing_rows rows, struct error *error)
{
    size_t sent = 0;

    vec_sort(&rows, ids_compare);
    for (size_t i = 0; i < rows.count; i++) {
        bool has_read_all = sent == i;
        for (int64_t bytes = 0; has_read_all && sent < rows.count && bytes < BYTES_AHEAD; sent++) {
            bytes += rows.at[sent].size;
            if (!sql_send_ahead(tx, POINTED_AT(rows.at[sent]), error)) {
                return false;
            }
        }
        if (!detach_row(tx, rows.at[i], error)) {
            return false;
        }
    }
    return true;
}

/* A row with its entries, or with one of the samples that it points at. */
struct joined_row {
    struct journal_row row;
    struct span entries;
    int64_t sample;
    struct span items;
};

static bool visit_entries(struct span entries, int64_t shard, blob_visitor *visit, void *context,
                          struct error *error)
{
    struct cursor in = cursor_over(entries);
    bool ok = true;

    while (ok && cursor_left(&in) > 0) {
        uint64_t slot = cursor_varint(&in);
        uint64_t samples = cursor_varint(&in);
        struct span blob = cursor_take(&in, cursor_varint(&in));
        if (in.overrun || slot / SHARD_SLOTS != (uint64_t)shard || samples > 2) {
            return error_set(
                error, ERROR_CORRUPT,
                "the journal is damaged; run `fleetprof-tool verify --rebuild DATA_DIR`");
        }
        ok =
            visit(context, &(struct blob_row){(int64_t)slot, (int64_t)samples - 1, 0, blob}, error);
    }
    return ok;
}

/* The window sums the sizes before each row, to stop after the one that passes the limit. */
static const char select_changes[] =
    "SELECT journal.id, first_sample * withdraws, entries, samples.id, items FROM journal"
    " LEFT JOIN samples ON samples.id >= first_sample AND samples.id < first_sample + $3"
    " WHERE stream = $1 AND shard = $2 AND journal.id <= (SELECT max(id) FROM"
    " (SELECT id, sum(size) OVER (ORDER BY id) - size AS before_it FROM journal"
    " WHERE stream = $1 AND shard = $2) AS running WHERE before_it <= $4)"
    " ORDER BY journal.id";

#define CHANGES(stream, shard, max_bytes)                                                          \
    SQL(select_changes, INT(stream), INT(shard), INT(SHARD_SLOTS), INT(MIN(max_bytes, INT64_MAX)))

bool store_each_change(struct tx *tx, int64_t stream, int64_t shard, size_t max_bytes,
                       blob_visitor *visit, void *context, struct journal_rows *rows,
                       struct error *error)
{
    struct sql_query query = sql_open(tx, CHANGES(stream, shard, max_bytes), error);
    struct joined_row next;

    while (sql_next(&query, INTO(&next, row.id, row.withdrawn, entries, sample, items), NULL)) {
        bool is_next_row = rows->count == 0 || vec_last(rows)->id != next.row.id;
        if (is_next_row && !vec_push(rows, next.row)) {
            (void)error_no_memory(error);
            query.failed = true;
        } else if (next.sample) {
            struct blob_row sample = {next.sample % SLOT_LIMIT, next.row.withdrawn ? -1 : 1, 0,
                                      next.items};
            query.failed = !visit(context, &sample, error);
        } else {
            query.failed = !visit_entries(next.entries, shard, visit, context, error);
        }
    }
    return sql_close(&query);
}

bool store_list_backlog(struct tx *tx, int64_t stream, struct arena *arena,
                        struct backlog_rows *backlog, struct error *error)
{
    return sql_rows(
        tx,
        SQL("SELECT stream, (SELECT kind FROM streams WHERE id = stream), shard,"
            " sum(size), (SELECT sum(length(counts)) FROM tallies"
            "  WHERE id >= stream * $3 + shard * $4 AND id < stream * $3 + (shard + 1) * $4)"
            " FROM journal WHERE stream BETWEEN $1 AND $2"
            " GROUP BY stream, shard ORDER BY stream, shard",
            INT(stream), INT(stream ? stream : INT64_MAX), INT(SLOT_LIMIT), INT(SHARD_SLOTS)),
        INTO_LIST(backlog, stream, kind, shard, bytes, tally_bytes), arena, error);
}

static const char select_tallies[] = "SELECT id - $1, samples, revision, counts FROM tallies"
                                     " WHERE id >= $1 + $2 AND id < $1 + $2 + $3 ORDER BY id";

#define TALLIES(stream, first, count)                                                              \
    SQL(select_tallies, INT(slot_id(stream, 0)), INT(first), INT(count))

bool store_each_tally(struct tx *tx, int64_t stream, int64_t shard, blob_visitor *visit,
                      void *context, struct error *error)
{
    if (shard == ALL_SHARDS) {
        return each_blob(tx, TALLIES(stream, 0, SLOT_LIMIT), visit, context, error);
    }
    return each_blob(tx, TALLIES(stream, shard * SHARD_SLOTS, SHARD_SLOTS), visit, context, error);
}

bool store_announce_fold(struct tx *tx, int64_t stream, int64_t shard, size_t max_bytes,
                         struct error *error)
{
    if (!sql_send_ahead(tx, TALLIES(stream, shard * SHARD_SLOTS, SHARD_SLOTS), error)) {
        return false;
    }
    return sql_send_ahead(tx, CHANGES(stream, shard, max_bytes), error);
}

bool store_each_wanted_tally(struct tx *tx, int64_t stream, struct span wanted, blob_visitor *visit,
                             void *context, struct error *error)
{
    return each_blob(tx,
                     SQL("SELECT id - $1, samples, revision, counts FROM tallies" WANTED_SLOTS,
                         WANTED_VALUES(stream, wanted)),
                     visit, context, error);
}

static bool put_tally(struct tx *tx, int64_t stream, const struct blob_row *tally,
                      struct error *error)
{
    return sql_change_one(tx,
                          SQL("INSERT INTO tallies VALUES ($1, $2 + 1, $3, $4) ON CONFLICT (id)"
                              " DO UPDATE SET revision = $2 + 1, samples = $3, counts = $4"
                              " WHERE tallies.revision = $2",
                              INT(slot_id(stream, tally->slot)), INT(tally->revision),
                              INT(tally->samples), BLOB(tally->blob)),
                          error);
}

static bool delete_row(struct tx *tx, struct journal_row row, struct error *error)
{
    if (!sql_change_one(tx, SQL("DELETE FROM journal WHERE id = $1", INT(row.id)), error)) {
        return false;
    }
    if (!row.withdrawn) {
        return true;
    }
    return sql_run(tx,
                   SQL("DELETE FROM samples WHERE id >= $1 AND id < $1 + $2", INT(row.withdrawn),
                       INT(SHARD_SLOTS)),
                   error);
}

bool store_commit_fold(struct tx *tx, struct fold_record *fold, struct error *error)
{
    vec_sort(&fold->journal_rows, ids_compare);
    for (size_t i = 0; i < fold->journal_rows.count; i++) {
        if (!delete_row(tx, fold->journal_rows.at[i], error)) {
            return false;
        }
    }
    /* This waits, so that a fold which has lost its rows fails before it locks any tally. */
    (void)sql_changes(tx);
    for (size_t i = 0; i < fold->tallies.count; i++) {
        const struct folded_tally *tally = &fold->tallies.at[i];
        if (!put_tally(tx, tally->stream, &tally->row, error)) {
            return false;
        }
    }
    return true;
}

bool journal_clear(struct tx *tx, int64_t stream, struct error *error)
{
    if (!sql_run(tx,
                 SQL("DELETE FROM samples WHERE id IN (SELECT samples.id FROM journal"
                     " CROSS JOIN samples WHERE stream = $1 AND withdraws = 1"
                     " AND samples.id >= first_sample AND samples.id < first_sample + $2)",
                     INT(stream), INT(SHARD_SLOTS)),
                 error)) {
        return false;
    }
    if (!sql_run(tx, SQL("DELETE FROM journal WHERE stream = $1", INT(stream)), error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("DELETE FROM tallies WHERE id >= $1 AND id < $2", INT(slot_id(stream, 0)),
                       INT(slot_id(stream + 1, 0))),
                   error);
}

bool store_replace_tallies(struct tx *tx, int64_t stream, const struct blob_row *tallies,
                           size_t count, struct error *error)
{
    if (!journal_clear(tx, stream, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!put_tally(tx, stream, &tallies[i], error)) {
            return false;
        }
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM slots WHERE stream = $1"
                     " AND NOT EXISTS (SELECT 1 FROM tallies WHERE id = $2 + number)",
                     INT(stream), INT(slot_id(stream, 0))),
                 error)) {
        return false;
    }
    if (!sql_run(tx, SQL("UPDATE streams SET next_slot = 0 WHERE id = $1", INT(stream)), error)) {
        return false;
    }
    return recount_stream(tx, stream, error);
}
