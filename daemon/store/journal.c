/*
 * The journal, and the tallies that a fold moves it into.
 *
 * A row of the journal holds one upload's or removal's changes to one shard. Each entry is three
 * varints (the slot, the change in samples + 1, a size) and then a blob. A new member's changes are
 * just its samples, so its rows point at them and hold no copy.
 *
 * A fold deletes the rows that it read and rewrites their tallies. If another fold came first, a
 * row is gone or a revision differs, and this one fails with ERROR_CONFLICT.
 */
#include <assert.h>

#include "base/cursor.h"
#include "store/internal.h"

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

struct pointing_row {
    int64_t id;
    int64_t shard;
};
ROWS_OF(pointing_rows, struct pointing_row);

bool journal_detach(struct tx *tx, int64_t member, struct error *error)
{
    struct arena arena = {0};
    struct buffer entries = {0};
    struct pointing_rows rows;
    bool ok =
        sql_rows(tx,
                 SQL("SELECT id, shard FROM journal WHERE first_sample >= $1 AND first_sample < $2",
                     INT(slot_id(member, 0)), INT(slot_id(member + 1, 0))),
                 INTO_LIST(&rows, id, shard), &arena, error);

    for (size_t i = 0; ok && i < rows.count; i++) {
        int64_t first = rows.at[i].shard * SHARD_SLOTS;
        entries.size = 0;
        ok = store_each_sample_between(tx, member, first, first + SHARD_SLOTS, put_entry, &entries,
                                       error);
        if (ok) {
            ok = sql_run(tx,
                         SQL("UPDATE journal SET first_sample = NULL, entries = $2 WHERE id = $1",
                             INT(rows.at[i].id), BLOB(buffer_span(&entries))),
                         error);
        }
    }
    buffer_fini(&entries);
    arena_fini(&arena);
    return ok;
}

/* A row with its entries, or with one of the samples that it points at. */
struct journal_row {
    int64_t id;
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

bool store_each_change(struct tx *tx, int64_t stream, int64_t shard, size_t max_bytes,
                       blob_visitor *visit, void *context, struct ids *rows, struct error *error)
{
    /* The window sums the sizes before each row, to stop after the one that passes the limit. */
    struct sql_query query =
        sql_open(tx,
                 SQL("SELECT journal.id, entries, samples.id, items FROM journal LEFT JOIN samples"
                     " ON samples.id >= first_sample AND samples.id < first_sample + $3"
                     " WHERE stream = $1 AND shard = $2 AND journal.id <= (SELECT max(id) FROM"
                     " (SELECT id, sum(size) OVER (ORDER BY id) - size AS before_it FROM journal"
                     " WHERE stream = $1 AND shard = $2) AS running WHERE before_it <= $4)"
                     " ORDER BY journal.id",
                     INT(stream), INT(shard), INT(SHARD_SLOTS), INT(MIN(max_bytes, INT64_MAX))),
                 error);
    struct journal_row row;

    while (sql_next(&query, INTO(&row, id, entries, sample, items), NULL)) {
        bool is_next_row = rows->count == 0 || *vec_last(rows) != row.id;
        if (is_next_row && !vec_push(rows, row.id)) {
            (void)error_no_memory(error);
            query.failed = true;
        } else if (row.sample) {
            struct blob_row sample = {row.sample % SLOT_LIMIT, 1, 0, row.items};
            query.failed = !visit(context, &sample, error);
        } else {
            query.failed = !visit_entries(row.entries, shard, visit, context, error);
        }
    }
    return sql_close(&query);
}

bool store_list_backlog(struct tx *tx, int64_t stream, struct arena *arena,
                        struct backlog_rows *backlog, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT stream, (SELECT kind FROM streams WHERE id = stream), shard,"
                        " sum(size) FROM journal WHERE stream BETWEEN $1 AND $2"
                        " GROUP BY stream, shard ORDER BY stream, shard",
                        INT(stream), INT(stream ? stream : INT64_MAX)),
                    INTO_LIST(backlog, stream, kind, shard, bytes), arena, error);
}

bool store_each_tally(struct tx *tx, int64_t stream, int64_t shard, blob_visitor *visit,
                      void *context, struct error *error)
{
    int64_t first = shard == ALL_SHARDS ? 0 : shard * SHARD_SLOTS;
    int64_t end = shard == ALL_SHARDS ? SLOT_LIMIT : first + SHARD_SLOTS;

    return each_blob(tx,
                     SQL("SELECT id - $1, samples, revision, counts FROM tallies"
                         " WHERE id >= $2 AND id < $3 ORDER BY id",
                         INT(slot_id(stream, 0)), INT(slot_id(stream, first)),
                         INT(slot_id(stream, end))),
                     visit, context, error);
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

/* A key can name a package, so its slot is deleted along with its last sample. */
static bool drop_empty_slots(struct tx *tx, int64_t stream, int64_t shard, struct error *error)
{
    int64_t first = slot_id(stream, shard * SHARD_SLOTS);
    bool waiting;

    if (!sql_exists(tx,
                    SQL("SELECT 1 FROM journal WHERE stream = $1 AND shard = $2 LIMIT 1",
                        INT(stream), INT(shard)),
                    &waiting, error)) {
        return false;
    }
    if (waiting) {
        return true; /* those rows may bring a slot a new sample */
    }
    if (!sql_run(tx,
                 SQL("UPDATE streams SET next_slot = $2 WHERE id = $1 AND next_slot > $2 AND EXISTS"
                     " (SELECT 1 FROM tallies WHERE id >= $3 AND id < $4 AND samples = 0)",
                     INT(stream), INT(shard * SHARD_SLOTS), INT(first), INT(first + SHARD_SLOTS)),
                 error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM slots WHERE stream = $1 AND number IN (SELECT id - $2"
                     " FROM tallies WHERE id >= $3 AND id < $4 AND samples = 0)",
                     INT(stream), INT(slot_id(stream, 0)), INT(first), INT(first + SHARD_SLOTS)),
                 error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("DELETE FROM tallies WHERE id >= $1 AND id < $2 AND samples = 0", INT(first),
                       INT(first + SHARD_SLOTS)),
                   error);
}

bool store_commit_fold(struct tx *tx, const struct fold_record *fold, struct error *error)
{
    for (size_t i = 0; i < fold->journal_rows.count; i++) {
        int64_t row = fold->journal_rows.at[i];
        if (!sql_change_one(tx, SQL("DELETE FROM journal WHERE id = $1", INT(row)), error)) {
            return false;
        }
    }
    for (size_t i = 0; i < fold->tallies.count; i++) {
        if (!put_tally(tx, fold->stream, &fold->tallies.at[i], error)) {
            return false;
        }
    }
    return drop_empty_slots(tx, fold->stream, fold->shard, error);
}

bool store_replace_tallies(struct tx *tx, int64_t stream, const struct blob_row *tallies,
                           size_t count, struct error *error)
{
    int64_t first = slot_id(stream, 0);

    if (!sql_run(tx, SQL("DELETE FROM journal WHERE stream = $1", INT(stream)), error)) {
        return false;
    }
    if (!sql_run(tx,
                 SQL("DELETE FROM tallies WHERE id >= $1 AND id < $2", INT(first),
                     INT(first + SLOT_LIMIT)),
                 error)) {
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
                     INT(stream), INT(first)),
                 error)) {
        return false;
    }
    return sql_run(tx,
                   SQL("UPDATE streams SET revision = revision + 1, next_slot = 0,"
                       " devices = (SELECT count(*) FROM members WHERE stream = $1) WHERE id = $1",
                       INT(stream)),
                   error);
}
