/*
 * Reads all that a batch of uploads depends on, as a rule in one round trip.
 *
 * The server runs the statements in their order, and each sees what was committed when it began. So
 * a statement that follows a lock sees all that the lock's last holder did.
 */
#include <assert.h>

#include "store/backend.h"
#include "store/uploads/batch.h"

#define DEVICE_NAMED(name) "(SELECT id FROM devices WHERE name = " name ")"

#define RESERVE(batch, vec, total)                                                                 \
    (((vec)->at = arena_array(&(batch)->arena, (total), sizeof *(vec)->at)) != NULL)

static int compare_builds(const void *left, const void *right)
{
    return strcmp(((const struct batch_build *)left)->name,
                  ((const struct batch_build *)right)->name);
}

static int compare_devices(const void *left, const void *right)
{
    return strcmp(((const struct batch_device *)left)->name,
                  ((const struct batch_device *)right)->name);
}

static int compare_streams(const void *left, const void *right)
{
    const struct batch_stream *a = left;
    const struct batch_stream *b = right;
    int order = compare_builds(a->build, b->build);

    order = order ? order : strcmp(a->kind, b->kind);
    return order ? order : strcmp(a->package, b->package);
}

/* Sorts the elements, drops repeats, and returns how many are left. */
static size_t sort_unique(void *elements, size_t count, size_t size,
                          int (*compare)(const void *, const void *))
{
    char *at = elements;
    size_t kept = 0;

    qsort(elements, count, size, compare);
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || compare(at + (kept - 1) * size, at + i * size) != 0) {
            memmove(at + kept * size, at + i * size, size);
            kept++;
        }
    }
    return kept;
}

#define SORT_UNIQUE(vec, compare)                                                                  \
    ((vec)->count = sort_unique((vec)->at, (vec)->count, sizeof *(vec)->at, (compare)))

static struct batch_build *build_of(struct upload_batch *batch, const struct upload_record *record)
{
    struct batch_build wanted = {.name = record->build};
    return vec_find(&batch->builds, &wanted, compare_builds);
}

static struct batch_stream stream_for(struct upload_batch *batch,
                                      const struct upload_record *record)
{
    return (struct batch_stream){
        .build = build_of(batch, record), .kind = record->kind, .package = record->stream_package};
}

static struct batch_visit *take_visit(struct upload_batch *batch,
                                      const struct upload_record *record)
{
    struct batch_device wanted = {.name = record->device};
    struct batch_visit visit = {.device = vec_find(&batch->devices, &wanted, compare_devices),
                                .build = build_of(batch, record)};

    assert(visit.device && visit.build);
    for (size_t i = 0; i < batch->visits.count; i++) {
        struct batch_visit *known = &batch->visits.at[i];
        if (known->device == visit.device && known->build == visit.build) {
            return known;
        }
    }
    batch->visits.at[batch->visits.count++] = visit;
    return vec_last(&batch->visits);
}

static struct batch_token *take_token(struct upload_batch *batch, int64_t id)
{
    for (size_t i = 0; i < batch->tokens.count; i++) {
        if (batch->tokens.at[i].id == id) {
            return &batch->tokens.at[i];
        }
    }
    batch->tokens.at[batch->tokens.count++].id = id;
    return vec_last(&batch->tokens);
}

static void link_upload(struct upload_batch *batch, struct batch_upload *upload)
{
    const struct upload_record *record = upload->record;

    upload->visit = take_visit(batch, record);
    upload->visit->device->has_labels |= record->labels.count > 0;
    upload->visit->device->may_be_new |= record->member == 0;
    if (record->agent.id) {
        upload->visit->most_devices = record->agent.policy->devices_per_build;
    }
    if (record->kind) {
        struct batch_stream wanted = stream_for(batch, record);
        upload->stream = vec_find(&batch->streams, &wanted, compare_streams);
    }
    if (record->token) {
        struct quota most = record->quota;
        upload->token = take_token(batch, record->token);
        upload->token->has_quota |= most.builds + most.devices + most.keys > 0;
    }
}

static bool list_changes(struct upload_batch *batch, struct batch_upload *upload)
{
    const struct upload_record *record = upload->record;

    upload->changes = arena_array(&batch->arena, record->changes.count, sizeof *upload->changes);
    for (size_t i = 0; upload->changes && i < record->changes.count; i++) {
        const struct sample_change *change = &record->changes.at[i];
        if (change->whole.size > 0) {
            upload->changes[upload->change_count++] =
                (struct batch_change){.change = change, .slot_after = change->slot + 1};
        }
    }
    return upload->changes != NULL;
}

static bool make_room(struct upload_batch *batch, size_t count)
{
    bool ok = RESERVE(batch, &batch->uploads, count);

    ok &= RESERVE(batch, &batch->builds, count);
    ok &= RESERVE(batch, &batch->streams, count);
    ok &= RESERVE(batch, &batch->devices, count);
    ok &= RESERVE(batch, &batch->visits, count);
    ok &= RESERVE(batch, &batch->tokens, count);
    return ok;
}

/* Finds the builds, streams, devices and tokens that the uploads have in common. */
static bool gather(struct upload_batch *batch, struct write *writes, struct error *error)
{
    size_t count = 0;

    for (const struct write *write = writes; write; write = write->next) {
        count++;
    }
    if (!make_room(batch, count)) {
        return error_no_memory(error);
    }
    for (struct write *write = writes; write; write = write->next) {
        batch->uploads.at[batch->uploads.count++] =
            (struct batch_upload){.write = write, .record = write->upload};
        batch->builds.at[batch->builds.count++].name = write->upload->build;
        batch->devices.at[batch->devices.count++].name = write->upload->device;
    }
    SORT_UNIQUE(&batch->builds, compare_builds);
    SORT_UNIQUE(&batch->devices, compare_devices);
    for (const struct write *write = writes; write; write = write->next) {
        if (write->upload->kind) {
            batch->streams.at[batch->streams.count++] = stream_for(batch, write->upload);
        }
    }
    SORT_UNIQUE(&batch->streams, compare_streams);
    for (size_t i = 0; i < count; i++) {
        link_upload(batch, &batch->uploads.at[i]);
        if (!list_changes(batch, &batch->uploads.at[i])) {
            return error_no_memory(error);
        }
    }
    return true;
}

static bool ask_build(struct upload_batch *batch, struct batch_build *build, struct error *error)
{
    if (!share_build(batch->tx, build->name, error)) {
        return false;
    }
    return sql_ask(batch->tx, SQL("SELECT id FROM builds WHERE name = $1", TEXT(build->name)),
                   INTO_VALUE(&build->id), NULL, error);
}

static bool ask_stream(struct upload_batch *batch, struct batch_stream *stream, struct error *error)
{
    return sql_ask(batch->tx,
                   SQL("SELECT id, build FROM streams WHERE kind = $2 AND package = $3"
                       " AND build = (SELECT id FROM builds WHERE name = $1)" //
                       LOCKED_FOR("KEY SHARE"),
                       TEXT(stream->build->name), TEXT(stream->kind), TEXT(stream->package)),
                   INTO(&stream->row, id, build), NULL, error);
}

static bool ask_locks(struct upload_batch *batch, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < batch->builds.count; i++) {
        ok = ask_build(batch, &batch->builds.at[i], error);
    }
    for (size_t i = 0; ok && i < batch->devices.count; i++) {
        struct batch_device *device = &batch->devices.at[i];
        ok = lock_device(batch->tx, device->name, &device->id, error);
    }
    for (size_t i = 0; ok && i < batch->streams.count; i++) {
        ok = ask_stream(batch, &batch->streams.at[i], error);
    }
    return ok;
}

static bool ask_device(struct upload_batch *batch, struct batch_device *device, struct error *error)
{
    const char *reserve = batch->tx->backend->reserve_device;

    if (reserve && device->may_be_new &&
        !sql_ask(batch->tx, SQL(reserve, TEXT(device->name)), INTO_VALUE(&device->reserved_id),
                 NULL, error)) {
        return false;
    }
    if (device->has_labels &&
        !labels_ask(batch->tx, device->name, &batch->arena, &device->old_labels, error)) {
        return false;
    }
    return sql_ask(
        batch->tx,
        SQL("SELECT sum(items + $2) FROM device_builds WHERE device = " DEVICE_NAMED("$1"),
            TEXT(device->name), INT(ITEMS_PER_BUILD)),
        INTO_VALUE(&device->total_items), NULL, error);
}

static bool ask_token(struct upload_batch *batch, struct batch_token *token, struct error *error)
{
    if (!token->has_quota) {
        return true;
    }
    return sql_ask(batch->tx,
                   SQL("SELECT sum(builds_made), sum(devices_made), sum(keys_made)"
                       " FROM token_counts WHERE token = $1",
                       INT(token->id)),
                   INTO(&token->made_before, builds, devices, keys), NULL, error);
}

static bool ask_totals(struct upload_batch *batch, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < batch->devices.count; i++) {
        ok = ask_device(batch, &batch->devices.at[i], error);
    }
    for (size_t i = 0; ok && i < batch->visits.count; i++) {
        struct batch_visit *visit = &batch->visits.at[i];
        ok = standing_ask(batch->tx, visit->device->name, visit->build->name, visit->most_devices,
                          &batch->arena, &visit->standing, error);
    }
    for (size_t i = 0; ok && i < batch->tokens.count; i++) {
        ok = ask_token(batch, &batch->tokens.at[i], error);
    }
    return ok;
}

static bool ask_agent(struct upload_batch *batch, struct batch_upload *upload, struct error *error)
{
    if (!upload->record->agent.id) {
        return true;
    }
    return sql_ask(batch->tx,
                   SQL("SELECT 1 FROM agents WHERE id = $1 AND state = $2",
                       INT(upload->record->agent.id), INT(AGENT_ACTIVE)),
                   INTO_VALUE(&upload->agent_is_active), NULL, error);
}

static bool ask_member_id(struct upload_batch *batch, struct batch_upload *upload,
                          struct error *error)
{
    const char *reserve = batch->tx->backend->reserve_member;

    if (!reserve || upload->record->member) {
        return true;
    }
    return sql_ask(batch->tx, SQL(reserve), INTO_VALUE(&upload->reserved_member), NULL, error);
}

#define MEMBER_IS " FROM members WHERE stream = $1 AND device = " DEVICE_NAMED("$2")

/* Asks for the upload's member and its slots, in that stream. */
static bool ask_places(struct upload_batch *batch, struct batch_upload *upload, int64_t stream,
                       struct error *error)
{
    const struct upload_record *record = upload->record;
    const char *select = upload->change_count > 0
                             ? "SELECT id, revision, version, roster, sizes" MEMBER_IS
                             : "SELECT id, revision, version, NULL, NULL" MEMBER_IS;
    bool ok =
        sql_ask(batch->tx, SQL(select, INT(stream), TEXT(record->device)),
                INTO(&upload->member, id, revision, version, roster, sizes), &batch->arena, error);

    if (ok && record->member && upload->change_count > 0) {
        ok = journal_ask_pointing(batch->tx, record->member, &batch->arena, &upload->pointing_rows,
                                  error);
    }
    for (size_t i = 0; ok && i < upload->change_count; i++) {
        struct batch_change *change = &upload->changes[i];
        if (change->change->is_new) {
            ok = slot_ask(batch->tx, stream, change->change, &change->slot_after, error);
        }
    }
    return ok;
}

/* Trusts the stream that the worker has read, so as not to wait for the batch's own look-up. */
static bool ask_uploads(struct upload_batch *batch, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < batch->uploads.count; i++) {
        struct batch_upload *upload = &batch->uploads.at[i];
        ok = ask_agent(batch, upload, error);
        if (ok && upload->stream) {
            ok = ask_member_id(batch, upload, error) &&
                 ask_places(batch, upload, upload->record->stream, error);
        }
    }
    return ok && sql_await(batch->tx, error);
}

/* For the uploads whose stream has been made or deleted since the worker read it. */
static bool ask_again(struct upload_batch *batch, struct error *error)
{
    for (size_t i = 0; i < batch->uploads.count; i++) {
        struct batch_upload *upload = &batch->uploads.at[i];
        const struct batch_stream *stream = upload->stream;
        if (!stream) {
            continue;
        }
        if (stream->row.id && stream->row.build != stream->build->id) {
            return error_set(error, ERROR_CONFLICT, "the build was made meanwhile");
        }
        if (stream->row.id != upload->record->stream &&
            !ask_places(batch, upload, stream->row.id, error)) {
            return false;
        }
    }
    return sql_await(batch->tx, error);
}

static int compare_keys(const void *left, const void *right)
{
    const struct batch_key *a = left;
    const struct batch_key *b = right;
    int order = COMPARE(a->stream, b->stream);

    return order ? order : sample_changes_compare(a->change, b->change);
}

/* Several uploads may bring the same new key. */
static bool gather_keys(struct upload_batch *batch, struct error *error)
{
    size_t most = 0;

    for (size_t i = 0; i < batch->uploads.count; i++) {
        most += batch->uploads.at[i].change_count;
    }
    if (!RESERVE(batch, &batch->keys, most)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < batch->uploads.count; i++) {
        const struct batch_upload *upload = &batch->uploads.at[i];
        for (size_t j = 0; j < upload->change_count; j++) {
            if (upload->changes[j].slot_after == 0) {
                batch->keys.at[batch->keys.count++] = (struct batch_key){
                    .stream = upload->stream, .change = upload->changes[j].change};
            }
        }
    }
    SORT_UNIQUE(&batch->keys, compare_keys);
    return true;
}

static void link_keys(struct upload_batch *batch, struct batch_upload *upload)
{
    for (size_t i = 0; i < upload->change_count; i++) {
        struct batch_change *change = &upload->changes[i];
        struct batch_key wanted = {.stream = upload->stream, .change = change->change};
        if (change->slot_after == 0) {
            change->key = vec_find(&batch->keys, &wanted, compare_keys);
        }
    }
}

bool batch_look_up(struct upload_batch *batch, struct write *writes, struct error *error)
{
    static bool (*const steps[])(struct upload_batch *, struct error *) = {
        ask_locks, ask_totals, ask_uploads, ask_again, gather_keys};
    bool ok = gather(batch, writes, error);

    for (size_t i = 0; ok && i < COUNT_OF(steps); i++) {
        ok = steps[i](batch, error);
    }
    for (size_t i = 0; ok && i < batch->uploads.count; i++) {
        link_keys(batch, &batch->uploads.at[i]);
    }
    for (size_t i = 0; ok && i < batch->devices.count; i++) {
        batch->devices.at[i].labels = batch->devices.at[i].old_labels;
    }
    return ok;
}
