/* Makes the builds, streams, slots and devices that a batch's accepted uploads are the first of. */
#include "store/backend.h"
#include "store/uploads/batch.h"

static bool lost_race(const char *what, struct error *error)
{
    return error_set(error, ERROR_CONFLICT, "another writer made the %s meanwhile", what);
}

static bool make_builds(struct upload_batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->builds.count; i++) {
        struct batch_build *build = &batch->builds.at[i];
        if (build->is_used && !build->id &&
            !build_ask_new(batch->tx, build->name, build->last_upload, &build->id, error)) {
            return false;
        }
    }
    if (!sql_await(batch->tx, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->builds.count; i++) {
        if (batch->builds.at[i].is_used && !batch->builds.at[i].id) {
            return lost_race("build", error);
        }
    }
    return true;
}

static bool make_streams(struct upload_batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->streams.count; i++) {
        struct batch_stream *stream = &batch->streams.at[i];
        if (stream->is_used && !stream->row.id &&
            !sql_ask(batch->tx,
                     SQL("INSERT INTO streams (build, kind, package) VALUES ($1, $2, $3)"
                         " ON CONFLICT DO NOTHING RETURNING id",
                         INT(stream->build->id), TEXT(stream->kind), TEXT(stream->package)),
                     INTO_VALUE(&stream->row.id), NULL, error)) {
            return false;
        }
    }
    if (!sql_await(batch->tx, error)) {
        return false;
    }
    for (size_t i = 0; i < batch->streams.count; i++) {
        if (batch->streams.at[i].is_used && !batch->streams.at[i].row.id) {
            return lost_race("stream", error);
        }
    }
    return true;
}

/* Another writer may have added a key between the first look-up and the lock on its stream. */
static bool ask_keys(struct upload_batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->keys.count; i++) {
        struct batch_key *key = &batch->keys.at[i];
        struct batch_stream *stream = key->stream;
        if (!key->is_used) {
            continue;
        }
        if (!stream->free_slots.stream && !slot_search_ask(batch->tx, stream->row.id, &batch->arena,
                                                           &stream->free_slots, error)) {
            return false;
        }
        if (!slot_ask(batch->tx, stream->row.id, key->change, &key->slot_after, error)) {
            return false;
        }
    }
    return sql_await(batch->tx, error);
}

static bool make_slot(struct upload_batch *batch, struct batch_key *key, struct error *error)
{
    int64_t slot;

    if (key->slot_after) {
        if (key->payer) {
            key->payer->made.keys--;
        }
        return true;
    }
    if (!slot_add(batch->tx, &key->stream->free_slots, key->change, &batch->arena, &slot, error)) {
        return false;
    }
    key->slot_after = slot + 1;
    return true;
}

static bool make_slots(struct upload_batch *batch, struct error *error)
{
    bool ok = ask_keys(batch, error);

    for (size_t i = 0; ok && i < batch->keys.count; i++) {
        if (batch->keys.at[i].is_used) {
            ok = make_slot(batch, &batch->keys.at[i], error);
        }
    }
    for (size_t i = 0; ok && i < batch->streams.count; i++) {
        ok = slot_search_end(batch->tx, &batch->streams.at[i].free_slots, error);
    }
    return ok;
}

/* Gives the id of the row that was just inserted. Without a reserved one, SQLite has chosen it. */
static bool take_id(struct tx *tx, int64_t reserved, int64_t *id, struct error *error)
{
    *id = reserved;
    return reserved || sql_integer(tx, SQL("SELECT last_insert_rowid()"), id, error);
}

/* Nobody waits for this. If another writer makes the row first, the commit fails. */
static bool make_device(struct upload_batch *batch, struct batch_device *device,
                        struct error *error)
{
    device->is_new = device->is_used && !device->id;
    if (!device->is_new) {
        return true;
    }
    if (!device->reserved_id && batch->tx->backend->reserve_device) {
        return lost_race("device", error);
    }
    if (!sql_run(batch->tx,
                 SQL("INSERT INTO devices (id, name, first_seen, last_upload)"
                     " VALUES (nullif($1, 0), $2, $3, $3)",
                     INT(device->reserved_id), TEXT(device->name), INT(device->last_upload)),
                 error)) {
        return false;
    }
    return take_id(batch->tx, device->reserved_id, &device->id, error);
}

static int compare_slots(const void *left, const void *right)
{
    return COMPARE(((const struct batch_change *)left)->slot_after,
                   ((const struct batch_change *)right)->slot_after);
}

static void place_changes(struct batch_upload *upload)
{
    for (size_t i = 0; i < upload->change_count; i++) {
        struct batch_change *change = &upload->changes[i];
        if (change->key) {
            change->slot_after = change->key->slot_after;
        }
    }
    qsort(upload->changes, upload->change_count, sizeof *upload->changes, compare_slots);
}

/* Merges the changed slots and their sizes into the member's old ones. */
static void merge_roster(const struct batch_upload *upload, struct buffer *slots,
                         struct buffer *sizes)
{
    struct roster_reader reader = roster_open(upload->member.roster);
    struct cursor old_sizes = cursor_over(upload->member.sizes);
    bool has_old = roster_next(&reader);
    int64_t last = 0;

    for (size_t i = 0; has_old || i < upload->change_count;) {
        int64_t changed = i < upload->change_count ? upload->changes[i].slot_after - 1 : INT64_MAX;
        int64_t slot = has_old ? MIN(reader.slot, changed) : changed;
        struct sample_size size = {0};

        if (has_old && reader.slot == slot) {
            size = sizes_next(&old_sizes);
            has_old = roster_next(&reader);
        }
        if (changed == slot) {
            size = upload->changes[i++].change->size;
        }
        buffer_varint(slots, (uint64_t)(slot - last));
        sizes_append(sizes, size);
        last = slot;
    }
}

static bool insert_member(struct tx *tx, struct batch_upload *upload, struct roster roster,
                          struct error *error)
{
    const struct upload_record *record = upload->record;

    if (!sql_run(tx,
                 SQL("INSERT INTO members (id, stream, device, revision, version, last_upload,"
                     " roster, sizes) VALUES (nullif($1, 0), $2, $3, 1, $4, $5, $6, $7)",
                     INT(upload->reserved_member), INT(upload->stream->row.id),
                     INT(upload->visit->device->id), INT(record->version), INT(record->time),
                     BLOB(roster.slots), BLOB(roster.sizes)),
                 error)) {
        return false;
    }
    return take_id(tx, upload->reserved_member, &upload->member.id, error);
}

static bool put_member(struct upload_batch *batch, struct batch_upload *upload,
                       struct roster roster, struct error *error)
{
    const struct upload_record *record = upload->record;
    int64_t version = MAX(upload->member.version, record->version);

    if (!upload->member.id) {
        return insert_member(batch->tx, upload, roster, error);
    }
    if (upload->change_count == 0) {
        return sql_run(batch->tx,
                       SQL("UPDATE members SET revision = revision + $2, version = $3,"
                           " last_upload = $4 WHERE id = $1",
                           INT(upload->member.id), INT(upload->changes_input), INT(version),
                           INT(record->time)),
                       error);
    }
    return sql_run(batch->tx,
                   SQL("UPDATE members SET revision = revision + 1, version = $2, last_upload = $3,"
                       " roster = $4, sizes = $5 WHERE id = $1",
                       INT(upload->member.id), INT(version), INT(record->time), BLOB(roster.slots),
                       BLOB(roster.sizes)),
                   error);
}

static bool write_member(struct upload_batch *batch, struct batch_upload *upload,
                         struct error *error)
{
    struct buffer slots = {0};
    struct buffer sizes = {0};

    place_changes(upload);
    merge_roster(upload, &slots, &sizes);
    bool ok = buffer_check(&slots, error) && buffer_check(&sizes, error);
    if (ok) {
        ok = put_member(batch, upload, (struct roster){buffer_span(&slots), buffer_span(&sizes)},
                        error);
    }
    buffer_fini(&slots);
    buffer_fini(&sizes);
    return ok;
}

/* The members that exist are brought up to date here too. */
static bool make_devices_and_members(struct upload_batch *batch, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < batch->devices.count; i++) {
        ok = make_device(batch, &batch->devices.at[i], error);
    }
    for (size_t i = 0; ok && i < batch->uploads.count; i++) {
        struct batch_upload *upload = &batch->uploads.at[i];
        if (upload->is_accepted && upload->stream) {
            ok = write_member(batch, upload, error);
        }
    }
    return ok;
}

bool batch_make_rows(struct upload_batch *batch, struct error *error)
{
    if (!make_builds(batch, error)) {
        return false;
    }
    if (!make_streams(batch, error)) {
        return false;
    }
    if (!make_slots(batch, error)) {
        return false;
    }
    return make_devices_and_members(batch, error);
}
