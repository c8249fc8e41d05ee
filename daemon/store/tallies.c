/* Tallies, and the folds that keep them up with the journal. */
#include "store/sql.h"

bool store_each_tally(struct tx *tx, int64_t stream, int64_t shard, blob_visitor *visit,
                      void *context, struct error *error)
{
    struct query query = sql_open(tx,
                                  SQL("SELECT id - ?1, samples, revision, counts FROM tallies"
                                      " WHERE id >= ?2 AND id < ?3 ORDER BY id",
                                      SHARD_RANGE(stream, shard)),
                                  error);
    return sql_visit_blobs(&query, visit, context);
}

static bool put_tally(struct tx *tx, int64_t stream, const struct blob_row *tally,
                      struct error *error)
{
    return sql_change_one(tx,
                          SQL("INSERT INTO tallies VALUES (?1, ?2 + 1, ?3, ?4) ON CONFLICT (id)"
                              " DO UPDATE SET revision = ?2 + 1, samples = ?3, counts = ?4"
                              " WHERE tallies.revision = ?2",
                              INT(slot_id(stream, tally->slot)), INT(tally->revision),
                              INT(tally->samples), BLOB(tally->blob)),
                          error);
}

/* A key can name a package, so it goes with its last sample. The journal may yet bring one. */
static bool drop_empty_slots(struct tx *tx, int64_t stream, int64_t shard, struct error *error)
{
    int64_t waiting;
    int64_t first = slot_id(stream, shard * SHARD_SLOTS);

    if (!sql_integer(tx,
                     SQL("SELECT 1 FROM journal WHERE stream = ?1 AND shard = ?2 LIMIT 1",
                         INT(stream), INT(shard)),
                     &waiting, error)) {
        return false;
    }
    return waiting ||
           (sql_run(tx,
                    SQL("DELETE FROM slots WHERE stream = ?1 AND number IN (SELECT id - ?2"
                        " FROM tallies WHERE id >= ?3 AND id < ?4 AND samples = 0)",
                        INT(stream), INT(slot_id(stream, 0)), INT(first), INT(first + SHARD_SLOTS)),
                    error) &&
            sql_run(tx,
                    SQL("DELETE FROM tallies WHERE id >= ?1 AND id < ?2 AND samples = 0",
                        INT(first), INT(first + SHARD_SLOTS)),
                    error));
}

bool store_commit_fold(struct tx *tx, const struct fold_record *fold, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < fold->journal_rows.count; i++) {
        ok = sql_change_one(
            tx, SQL("DELETE FROM journal WHERE id = ?1", INT(fold->journal_rows.at[i])), error);
    }
    for (size_t i = 0; ok && i < fold->tallies.count; i++) {
        ok = put_tally(tx, fold->stream, &fold->tallies.at[i], error);
    }
    return ok && drop_empty_slots(tx, fold->stream, fold->shard, error);
}

bool store_replace_tallies(struct tx *tx, int64_t stream, const struct blob_row *tallies,
                           size_t count, struct error *error)
{
    bool ok = sql_run(tx, SQL("DELETE FROM journal WHERE stream = ?1", INT(stream)), error) &&
              sql_run(tx,
                      SQL("DELETE FROM tallies WHERE id >= ?1 AND id < ?2", INT(slot_id(stream, 0)),
                          INT(slot_id(stream + 1, 0))),
                      error);

    for (size_t i = 0; ok && i < count; i++) {
        ok = put_tally(tx, stream, &tallies[i], error);
    }
    return ok &&
           sql_run(tx,
                   SQL("DELETE FROM slots WHERE stream = ?1"
                       " AND NOT EXISTS (SELECT 1 FROM tallies WHERE id = ?2 + number)",
                       INT(stream), INT(slot_id(stream, 0))),
                   error) &&
           sql_run(tx,
                   SQL("UPDATE streams SET revision = revision + 1,"
                       " devices = (SELECT count(*) FROM members WHERE stream = ?1) WHERE id = ?1",
                       INT(stream)),
                   error);
}
