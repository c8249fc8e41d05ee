/*
 * An upload's two transactions.
 *
 * A worker first reads the device's stored samples, and unites them with the upload. The writer
 * then notes the build, the device and its labels, gives each new key a slot, and writes the
 * member, its samples, the journal, a receipt and the device's totals.
 *
 * The member's revision ties the two together. If it moved in between, the commit fails with
 * ERROR_CONFLICT, and the caller starts over.
 */
#include <assert.h>

#include "store/internal.h"

#define MEMBERS_BY_NAME                                                                            \
    " FROM builds CROSS JOIN devices CROSS JOIN streams CROSS JOIN members"                        \
    " WHERE builds.name = $1 AND devices.name = $2 AND streams.build = builds.id"                  \
    " AND members.stream = streams.id AND members.device = devices.id"

bool store_find_receipt(struct tx *tx, const struct upload_record *upload, struct arena *arena,
                        struct receipt *receipt, struct error *error)
{
    /* The stream is the build's boot profiles or this package's, so two look-ups find it. */
    return sql_row(tx,
                   SQL("SELECT member, kind, stream_package, receipts.version, samples FROM"
                       " (SELECT members.id, kind, package AS stream_package" MEMBERS_BY_NAME
                       " AND package IN ('', $3)) AS found CROSS JOIN receipts"
                       " WHERE member = found.id AND package = $3 AND digest = $4",
                       TEXT(upload->build), TEXT(upload->device), TEXT(upload->package),
                       TEXT(upload->digest)),
                   INTO(receipt, member, kind, stream_package, version, samples), arena, error);
}

static const char select_old_sample[] =
    "SELECT number, items FROM slots JOIN samples ON id = $7 + number WHERE" SLOT_IS;

/* The member as an upload finds it, or zeros. */
struct old_member {
    int64_t id;
    int64_t revision;
    int64_t stream;
    int64_t version;
    struct span roster;
    struct span sizes;
};

static bool visit_old_sample(struct tx *tx, struct sql select, struct sample_change *change,
                             old_sample_visitor *visit, void *context, struct error *error)
{
    struct sql_query query = sql_open(tx, select, error);
    struct blob_row old;

    if (sql_next(&query, INTO(&old, slot, blob), NULL)) {
        change->is_new = false;
        change->slot = old.slot;
        query.failed = !visit(context, change, old.blob, error);
    }
    return sql_close(&query);
}

#define OLD_SAMPLE(member, change)                                                                 \
    SQL(select_old_sample, SLOT_VALUES((member).stream, change), INT(slot_id((member).id, 0)))

bool store_read_old_samples(struct tx *tx, struct upload_record *upload, old_sample_visitor *visit,
                            void *context, struct error *error)
{
    struct sample_change *changes = upload->changes.at;
    size_t count = upload->changes.count;
    struct old_member member;

    assert(upload->kind);
    if (!sql_row(tx,
                 SQL("SELECT members.id, members.revision, stream" MEMBERS_BY_NAME
                     " AND kind = $3 AND package = $4",
                     TEXT(upload->build), TEXT(upload->device), TEXT(upload->kind),
                     TEXT(upload->stream_package)),
                 INTO(&member, id, revision, stream), NULL, error)) {
        return false;
    }
    upload->member = member.id;
    upload->revision = member.revision;
    if (!slots_digest(upload, error)) {
        return false;
    }
    for (size_t i = 0, sent = 0; member.id && i < count; i++) {
        /* The next batch is sent once the last one has been read. */
        for (; i % SQL_AHEAD == 0 && sent < MIN(count, i + SQL_AHEAD); sent++) {
            if (!sql_send_ahead(tx, OLD_SAMPLE(member, &changes[sent]), error)) {
                return false;
            }
        }
        if (!visit_old_sample(tx, OLD_SAMPLE(member, &changes[i]), &changes[i], visit, context,
                              error)) {
            return false;
        }
    }
    return true;
}

/* The device as an upload finds it, or zeros. */
struct old_device {
    int64_t id;
    int64_t has_build;
    int64_t build_items;
    int64_t total_items;
};

struct upload_commit {
    struct tx *tx;
    const struct upload_record *upload;
    int64_t build;
    struct old_device device;
    struct slot_placement placement;
    int64_t member;
    bool input_changed; /* of a merge */
    struct quota made;  /* by this upload */
    struct sample_totals gain;
    struct buffer roster;
    struct buffer sizes;
    struct journal_writer journal;
};

static bool note_build_and_device(struct upload_commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;
    struct tx *tx = commit->tx;
    bool new_build;

    if (!store_touch_build(tx, upload->build, upload->time, &commit->build, &new_build, error)) {
        return false;
    }
    if (!sql_row(tx,
                 SQL("SELECT id, build, items, (SELECT sum(items + $3) FROM device_builds"
                     " WHERE device = id) FROM devices LEFT JOIN device_builds"
                     " ON device = id AND build = $2 WHERE name = $1",
                     TEXT(upload->device), INT(commit->build), INT(ITEMS_PER_BUILD)),
                 INTO(&commit->device, id, has_build, build_items, total_items), NULL, error)) {
        return false;
    }
    commit->made.builds = new_build;
    commit->made.devices = !commit->device.id;
    if (commit->device.id) {
        return sql_run(tx,
                       SQL("UPDATE devices SET last_upload = $2 WHERE id = $1",
                           INT(commit->device.id), INT(upload->time)),
                       error);
    }
    return sql_integer(tx,
                       SQL("INSERT INTO devices (name, first_seen, last_upload) VALUES ($1, $2, $2)"
                           " RETURNING id",
                           TEXT(upload->device), INT(upload->time)),
                       &commit->device.id, error);
}

static bool find_stream(struct upload_commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;

    if (!sql_row(commit->tx,
                 SQL("SELECT id, next_slot FROM streams"
                     " WHERE build = $1 AND kind = $2 AND package = $3",
                     INT(commit->build), TEXT(upload->kind), TEXT(upload->stream_package)),
                 INTO(&commit->placement, stream, next_slot), NULL, error)) {
        return false;
    }
    if (commit->placement.stream) {
        return true;
    }
    return sql_integer(commit->tx,
                       SQL("INSERT INTO streams (build, kind, package) VALUES ($1, $2, $3)"
                           " RETURNING id",
                           INT(commit->build), TEXT(upload->kind), TEXT(upload->stream_package)),
                       &commit->placement.stream, error);
}

/* Merges the changed slots and their sizes into the old ones. */
static bool extend_roster(struct upload_commit *commit, const struct old_member *old,
                          struct error *error)
{
    const struct placed_change *changes = commit->placement.changes.at;
    size_t count = commit->placement.changes.count;
    struct roster_reader reader = roster_open(old->roster);
    struct cursor old_sizes = cursor_over(old->sizes);
    bool has_old = roster_next(&reader);
    int64_t last = 0;

    for (size_t i = 0; has_old || i < count;) {
        int64_t changed = i < count ? changes[i].slot : INT64_MAX;
        int64_t slot = has_old ? MIN(reader.slot, changed) : changed;
        struct sample_size size = {0};

        if (has_old && reader.slot == slot) {
            size = sizes_next(&old_sizes);
            has_old = roster_next(&reader);
        }
        if (changed == slot) {
            size = changes[i++].change->size;
        }
        buffer_varint(&commit->roster, (uint64_t)(slot - last));
        sizes_append(&commit->sizes, size);
        last = slot;
    }
    if (!buffer_check(&commit->roster, error)) {
        return false;
    }
    return buffer_check(&commit->sizes, error);
}

static bool write_member(struct upload_commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;
    struct sql_query query = sql_open(commit->tx,
                                      SQL("SELECT id, revision, version, roster, sizes FROM members"
                                          " WHERE stream = $1 AND device = $2",
                                          INT(commit->placement.stream), INT(commit->device.id)),
                                      error);
    struct old_member old = {0};

    sql_next(&query, INTO(&old, id, revision, version, roster, sizes), NULL);
    if (!query.failed) {
        query.failed = !extend_roster(commit, &old, error);
    }
    if (!sql_close(&query)) {
        return false;
    }
    /* A repeat has read no samples, so it needs only its member to be there still. */
    if (old.id != upload->member || (!upload->is_repeat && old.revision != upload->revision)) {
        return error_set(error, ERROR_CONFLICT, "the device's samples changed meanwhile");
    }
    commit->member = old.id;
    commit->input_changed =
        !old.id || commit->placement.changes.count > 0 || upload->version > old.version;
    if (!old.id) {
        return sql_integer(commit->tx,
                           SQL("INSERT INTO members (stream, device, revision, version,"
                               " last_upload, roster, sizes) VALUES ($1, $2, 1, $3, $4, $5, $6)"
                               " RETURNING id",
                               INT(commit->placement.stream), INT(commit->device.id),
                               INT(upload->version), INT(upload->time),
                               BLOB(buffer_span(&commit->roster)),
                               BLOB(buffer_span(&commit->sizes))),
                           &commit->member, error);
    }
    return sql_run(commit->tx,
                   SQL("UPDATE members SET revision = revision + $2, version = $3,"
                       " last_upload = $4, roster = $5, sizes = $6 WHERE id = $1",
                       INT(old.id), INT(commit->input_changed),
                       INT(MAX(old.version, upload->version)), INT(upload->time),
                       BLOB(buffer_span(&commit->roster)), BLOB(buffer_span(&commit->sizes))),
                   error);
}

static bool write_samples(struct upload_commit *commit, struct error *error)
{
    struct journal_writer *journal = &commit->journal;

    *journal = (struct journal_writer){.tx = commit->tx, .stream = commit->placement.stream};
    if (!commit->upload->member) {
        journal->new_member = commit->member;
    } else if (commit->placement.changes.count > 0 &&
               !journal_detach(commit->tx, commit->member, error)) {
        return false;
    }
    for (size_t i = 0; i < commit->placement.changes.count; i++) {
        int64_t slot = commit->placement.changes.at[i].slot;
        const struct sample_change *change = commit->placement.changes.at[i].change;
        const char *put = change->is_new ? "INSERT INTO samples VALUES ($1, $2)"
                                         : "UPDATE samples SET items = $2 WHERE id = $1";
        if (!sql_run(commit->tx, SQL(put, INT(slot_id(commit->member, slot)), BLOB(change->whole)),
                     error)) {
            return false;
        }
        struct blob_row added = {slot, change->is_new, 0, change->added};
        if (!journal_append(journal, added, error)) {
            return false;
        }
    }
    return journal_flush(journal, error);
}

#define RECEIPT_VALUES(commit, upload)                                                             \
    INT((commit)->member), TEXT((upload)->package), TEXT((upload)->digest),                        \
        INT((upload)->version), INT((upload)->changes.count)

static bool write_receipt(struct upload_commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;

    if (!upload->digest || upload->is_repeat) {
        return true;
    }
    /* A new row must be paid for by a change, or package names alone could fill the disk. */
    if (!commit->input_changed) {
        return sql_run(commit->tx,
                       SQL("UPDATE receipts SET digest = $3, version = $4, samples = $5"
                           " WHERE member = $1 AND package = $2",
                           RECEIPT_VALUES(commit, upload)),
                       error);
    }
    return sql_run(commit->tx,
                   SQL("INSERT INTO receipts VALUES ($1, $2, $3, $4, $5)"
                       " ON CONFLICT (member, package)"
                       " DO UPDATE SET digest = $3, version = $4, samples = $5",
                       RECEIPT_VALUES(commit, upload)),
                   error);
}

static bool refuse_growth(const char *where, int64_t limit, const char *setting,
                          struct error *error)
{
    return error_set(error, ERROR_TOO_LARGE,
                     "the device would have over %lld items stored %s, which is limits.%s; remove "
                     "the device or its old builds, or raise that limit",
                     (long long)limit, where, setting);
}

/* Adds the upload's gain to the device's totals, unless they would pass a limit. */
static bool charge_device(struct upload_commit *commit, struct error *error)
{
    const struct old_device *old = &commit->device;
    struct device_limits most = commit->upload->device_limits;
    int64_t gain = commit->gain.items;
    int64_t total_gain = gain + (old->has_build ? 0 : ITEMS_PER_BUILD);

    if (old->has_build && !commit->input_changed) {
        return true;
    }
    if (gain > 0 && most.build_items && old->build_items + gain > most.build_items) {
        return refuse_growth("for this build", most.build_items, "device_items", error);
    }
    if (total_gain > 0 && most.total_items && old->total_items + total_gain > most.total_items) {
        return refuse_growth("in all", most.total_items, "device_total_items", error);
    }
    return add_to_device_build(commit->tx, old->id, commit->build, commit->gain, error);
}

static void add_up_gain(struct upload_commit *commit)
{
    const struct slot_placement *placement = &commit->placement;

    commit->gain.items = commit->upload->member ? 0 : ITEMS_PER_ROW;
    for (size_t i = 0; i < placement->changes.count; i++) {
        const struct placed_change *placed = &placement->changes.at[i];
        totals_add_change(&commit->gain, placement->stream, placed->slot, placed->change);
    }
}

static bool write_to_stream(struct upload_commit *commit, struct error *error)
{
    if (!find_stream(commit, error)) {
        return false;
    }
    if (!slots_place(commit->tx, commit->upload, &commit->placement, error)) {
        return false;
    }
    commit->made.keys = commit->placement.new_slots;
    if (!write_member(commit, error)) {
        return false;
    }
    /* Before the samples, so that a refusal has little to undo. */
    add_up_gain(commit);
    if (!charge_device(commit, error)) {
        return false;
    }
    if (!write_samples(commit, error)) {
        return false;
    }
    if (!write_receipt(commit, error)) {
        return false;
    }
    return sql_run(commit->tx,
                   SQL("UPDATE streams SET revision = revision + $2, devices = devices + $3,"
                       " next_slot = $4, last_upload = $5 WHERE id = $1",
                       INT(commit->placement.stream), INT(commit->input_changed),
                       INT(!commit->upload->member), INT(commit->placement.next_slot),
                       INT(commit->upload->time)),
                   error);
}

static bool charge_token(struct upload_commit *commit, struct error *error)
{
    struct quota now = commit->made;
    struct quota most = commit->upload->quota;
    struct quota total;

    if (!commit->upload->token || now.builds + now.devices + now.keys == 0) {
        return true;
    }
    if (!sql_row(commit->tx,
                 SQL("UPDATE tokens SET builds_made = builds_made + $2,"
                     " devices_made = devices_made + $3, keys_made = keys_made + $4"
                     " WHERE id = $1 RETURNING builds_made, devices_made, keys_made",
                     INT(commit->upload->token), INT(now.builds), INT(now.devices), INT(now.keys)),
                 INTO(&total, builds, devices, keys), NULL, error)) {
        return false;
    }
    const struct {
        const char *what;
        int64_t now, total, most;
    } counts[] = {{"builds", now.builds, total.builds, most.builds},
                  {"devices", now.devices, total.devices, most.devices},
                  {"keys", now.keys, total.keys, most.keys}};
    /* A token that is past one quota may still create the other things. */
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        if (counts[i].now > 0 && counts[i].most != 0 && counts[i].total > counts[i].most) {
            return error_set(error, ERROR_QUOTA,
                             "this token may create %lld %s at most (token_quota.%s)",
                             (long long)counts[i].most, counts[i].what, counts[i].what);
        }
    }
    return true;
}

/* A mark promises that all which the agent has sent so far is stored. */
static bool write_mark(struct upload_commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;

    if (!upload->agent.mark) {
        return true;
    }
    return sql_run(commit->tx,
                   SQL("UPDATE device_builds SET mark = $3 WHERE device = $1 AND build = $2",
                       INT(commit->device.id), INT(commit->build),
                       TEXT(upload->is_incomplete ? "" : upload->agent.mark)),
                   error);
}

static bool write_upload(struct upload_commit *commit, struct error *error)
{
    /* First, or the upload would bring back what was removed. */
    if (commit->upload->agent.id && !check_agent_upload(commit->tx, commit->upload, error)) {
        return false;
    }
    if (!note_build_and_device(commit, error)) {
        return false;
    }
    if (!set_labels(commit->tx, commit->device.id, commit->upload->labels, LABEL_FROM_UPLOAD,
                    error)) {
        return false;
    }
    /* Even an upload without samples gives the device a build. */
    bool ok = commit->upload->kind ? write_to_stream(commit, error) : charge_device(commit, error);
    if (!ok) {
        return false;
    }
    if (!write_mark(commit, error)) {
        return false;
    }
    /* Last, when all that the upload created is known. A refusal undoes it. */
    return charge_token(commit, error);
}

bool store_commit_upload(struct tx *tx, const struct upload_record *upload, struct error *error)
{
    struct upload_commit commit = {.tx = tx, .upload = upload};
    bool ok = write_upload(&commit, error);

    vec_free(&commit.placement.changes);
    buffer_fini(&commit.roster);
    buffer_fini(&commit.sizes);
    buffer_fini(&commit.journal.entries);
    return ok;
}
