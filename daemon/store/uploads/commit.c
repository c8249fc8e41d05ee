/* Runs a batch of uploads through its steps, and writes their samples and totals. */
#include "store/backend.h"
#include "store/uploads/batch.h"

enum {
    /* After each lost race another of the batch's rows exists, so few attempts are needed. */
    MAX_ATTEMPTS = 8
};

static bool changes_shard(const struct batch_upload *upload, int64_t shard)
{
    for (size_t i = 0; i < upload->change_count; i++) {
        if ((upload->changes[i].slot_after - 1) / SHARD_SLOTS == shard) {
            return true;
        }
    }
    return false;
}

/* Before any sample changes, the journal rows that point at it need their own copy. */
static bool detach_journal(struct upload_batch *batch, struct error *error)
{
    VEC(struct pointing_row) rows = {0};

    for (size_t i = 0; i < batch->uploads.count; i++) {
        const struct batch_upload *upload = &batch->uploads.at[i];
        for (size_t j = 0; upload->is_accepted && j < upload->pointing_rows.count; j++) {
            struct pointing_row row = upload->pointing_rows.at[j];
            if (changes_shard(upload, row.shard) && !arena_push(&batch->arena, &rows, row)) {
                return error_no_memory(error);
            }
        }
    }
    return journal_detach(batch->tx, (struct pointing_rows){rows.at, rows.count}, error);
}

static bool write_sample(struct journal_writer *journal, const struct batch_upload *upload,
                         const struct batch_change *placed, struct error *error)
{
    const struct sample_change *change = placed->change;
    int64_t slot = placed->slot_after - 1;
    const char *put = change->is_new ? "INSERT INTO samples VALUES ($1, $2)"
                                     : "UPDATE samples SET items = $2 WHERE id = $1";

    upload->visit->gain.digest += digest_of_change(journal->stream, slot, change);
    if (!sql_run(journal->tx, SQL(put, INT(slot_id(upload->member.id, slot)), BLOB(change->whole)),
                 error)) {
        return false;
    }
    return journal_append(journal, (struct blob_row){slot, change->is_new, 0, change->added},
                          error);
}

static bool write_samples(struct tx *tx, const struct batch_upload *upload, struct error *error)
{
    struct journal_writer journal = {.tx = tx,
                                     .stream = upload->stream->row.id,
                                     .new_member = upload->record->member ? 0 : upload->member.id};
    bool ok = true;

    for (size_t i = 0; ok && i < upload->change_count; i++) {
        ok = write_sample(&journal, upload, &upload->changes[i], error);
    }
    if (ok) {
        ok = journal_flush(&journal, error);
    }
    buffer_fini(&journal.entries);
    return ok;
}

static bool write_receipt(struct tx *tx, const struct batch_upload *upload, struct error *error)
{
    const struct upload_record *record = upload->record;
    /* A new row must be paid for by a change, or package names alone could fill the disk. */
    const char *put = upload->changes_input
                          ? "INSERT INTO receipts VALUES ($1, $2, $3, $4, $5)"
                            " ON CONFLICT (member, package)"
                            " DO UPDATE SET digest = $3, version = $4, samples = $5"
                          : "UPDATE receipts SET digest = $3, version = $4, samples = $5"
                            " WHERE member = $1 AND package = $2";

    if (!record->digest || record->is_repeat) {
        return true;
    }
    return sql_run(tx,
                   SQL(put, INT(upload->member.id), TEXT(record->package), TEXT(record->digest),
                       INT(record->version), INT(record->changes.count)),
                   error);
}

static bool write_upload(struct tx *tx, const struct batch_upload *upload, struct error *error)
{
    if (!upload->is_accepted || !upload->stream) {
        return true;
    }
    if (!write_samples(tx, upload, error)) {
        return false;
    }
    return write_receipt(tx, upload, error);
}

static bool write_visit(struct tx *tx, const struct batch_visit *visit, struct error *error)
{
    int64_t device = visit->device->id;
    int64_t build = visit->build->id;

    if (visit->has_gained && !add_to_device_build(tx, device, build, visit->gain, error)) {
        return false;
    }
    if (!visit->has_new_mark) {
        return true;
    }
    return sql_run(tx,
                   SQL("UPDATE device_builds SET mark = $3 WHERE device = $1 AND build = $2",
                       INT(device), INT(build), TEXT(visit->standing.mark)),
                   error);
}

static bool write_device_row(struct tx *tx, const struct batch_device *device, struct error *error)
{
    if (!device->is_used) {
        return true;
    }
    if (!device->is_new && !note_device_activity(tx, device->id, device->last_upload, error)) {
        return false;
    }
    return labels_write(tx, device->id, device->old_labels, device->labels, error);
}

static bool write_totals(struct upload_batch *batch, struct error *error)
{
    struct tx *tx = batch->tx;
    bool ok = true;

    for (size_t i = 0; ok && i < batch->visits.count; i++) {
        ok = write_visit(tx, &batch->visits.at[i], error);
    }
    for (size_t i = 0; ok && i < batch->devices.count; i++) {
        ok = write_device_row(tx, &batch->devices.at[i], error);
    }
    for (size_t i = 0; ok && i < batch->streams.count; i++) {
        const struct batch_stream *stream = &batch->streams.at[i];
        ok = !stream->is_used || count_in_stream(tx, stream->row.id, stream->gain, error);
    }
    for (size_t i = 0; ok && i < batch->tokens.count; i++) {
        ok = count_in_token(tx, batch->tokens.at[i].id, batch->tokens.at[i].made, error);
    }
    for (size_t i = 0; ok && i < batch->builds.count; i++) {
        const struct batch_build *build = &batch->builds.at[i];
        ok = !build->is_used || note_build_activity(tx, build->name, build->last_upload, error);
    }
    return ok;
}

static bool write_and_commit(struct upload_batch *batch, struct error *error)
{
    if (!batch_make_rows(batch, error)) {
        return false;
    }
    if (!detach_journal(batch, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->uploads.count; i++) {
        if (!write_upload(batch->tx, &batch->uploads.at[i], error)) {
            return false;
        }
    }
    if (!write_totals(batch, error)) {
        return false;
    }
    return tx_commit(batch->tx, error);
}

static bool accepts_any(const struct upload_batch *batch)
{
    for (size_t i = 0; i < batch->uploads.count; i++) {
        if (batch->uploads.at[i].is_accepted) {
            return true;
        }
    }
    return false;
}

/* A batch that finds itself near a limit changes `*scope`, and fails with a conflict. */
static bool run_batch(struct upload_batch *batch, struct write *writes, enum tx_scope *scope,
                      struct error *error)
{
    struct tx *tx = batch->tx;

    if (!tx->backend->begin(tx, *scope, error)) {
        return false;
    }
    if (!batch_look_up(batch, writes, error)) {
        return false;
    }
    batch_judge(batch);
    if (batch->nears_limit && *scope != SCOPE_IN_TURN) {
        *scope = SCOPE_IN_TURN;
        return sql_lost_race(error);
    }
    return !accepts_any(batch) || write_and_commit(batch, error);
}

static bool commit_together(struct tx *tx, struct write *writes, struct error *error)
{
    enum tx_scope scope = tx->backend->is_server ? SCOPE_OWN_ROWS : SCOPE_IN_TURN;

    for (int attempts = 1;; attempts++) {
        struct upload_batch batch = {.tx = tx};
        bool ok = run_batch(&batch, writes, &scope, error);

        tx_roll_back(tx);
        arena_fini(&batch.arena);
        if (ok || error->code != ERROR_CONFLICT || attempts == MAX_ATTEMPTS) {
            return ok;
        }
    }
}

bool commit_uploads(struct tx *tx, struct write *writes, struct error *error)
{
    if (commit_together(tx, writes, error)) {
        return true;
    }
    if (error->code != ERROR_TOO_LARGE || !writes->next) {
        return false;
    }
    /* One is too large for its stream or the database, and must not take the others along. */
    for (struct write *write = writes; write; write = write->next) {
        struct write alone = {.upload = write->upload};

        write->ok = commit_together(tx, &alone, &write->error);
        if (write->ok && !alone.ok) {
            write->ok = false;
            write->error = alone.error;
        }
    }
    return true;
}
