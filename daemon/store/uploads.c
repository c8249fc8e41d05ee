/*
 * An upload's two transactions.
 *
 * A worker first reads the device's stored samples, and unites them with the upload. The writer
 * then notes the build, the device and its labels, gives each new key a slot, and writes the
 * member, its samples, the journal and a receipt.
 *
 * The member's revision ties the two together. If it moved in between, the commit fails with
 * ERROR_CONFLICT, and the caller starts over.
 */
#include <assert.h>

#include "base/digest.h"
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

#define SLOT_IS                                                                                    \
    " stream = $1 AND digest = $2 AND key = $3"                                                    \
    " AND checksum = $4 AND method_ids = $5 AND type_ids = $6"
#define SLOT_VALUES(stream, change)                                                                \
    INT(stream), INT((change)->digest), BLOB(span_of_text((change)->key)),                         \
        INT((change)->dex.checksum), INT((change)->dex.method_ids), INT((change)->dex.type_ids)

static const char select_old_sample[] =
    "SELECT number, items FROM slots JOIN samples ON id = $7 + number WHERE" SLOT_IS;
/* Plus one, since no row reads as 0. */
static const char select_slot[] = "SELECT number + 1 FROM slots WHERE" SLOT_IS;

/*
 * A slot's digest is the first eight bytes of a SHA-256, and is stored, so it must never change.
 * Uploaders choose the keys, and a weaker hash would let them crowd one place in the index.
 */
static bool digest_slots(struct upload_record *upload, struct error *error)
{
    struct buffer input = {0};

    for (size_t i = 0; i < upload->changes.count; i++) {
        struct sample_change *change = &upload->changes.at[i];
        int64_t numbers[] = {change->dex.checksum, change->dex.method_ids, change->dex.type_ids};
        uint8_t hash[DIGEST_BYTES];

        input.size = 0;
        buffer_append(&input, numbers, sizeof numbers);
        buffer_text(&input, change->key);
        digest_bytes(buffer_span(&input), hash);
        memcpy(&change->digest, hash, sizeof change->digest);
    }
    bool ok = buffer_check(&input, error);
    buffer_fini(&input);
    return ok;
}

/* The member as an upload finds it, or zeros. */
struct old_member {
    int64_t id;
    int64_t revision;
    int64_t stream;
    int64_t version;
    struct span roster;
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
    if (!digest_slots(upload, error)) {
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

struct placed_change {
    int64_t slot;
    const struct sample_change *change;
};

struct upload_commit {
    struct tx *tx;
    const struct upload_record *upload;
    int64_t build;
    int64_t device;
    struct {
        int64_t id;
        int64_t next_slot;
    } stream;
    int64_t member;
    bool input_changed; /* of a merge */
    struct quota made;  /* by this upload */
    VEC(struct placed_change) placed;
    struct buffer roster;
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
    if (!sql_integer(tx, SQL("SELECT id FROM devices WHERE name = $1", TEXT(upload->device)),
                     &commit->device, error)) {
        return false;
    }
    commit->made.builds = new_build;
    commit->made.devices = !commit->device;
    if (commit->device) {
        return sql_run(tx,
                       SQL("UPDATE devices SET last_upload = $2 WHERE id = $1", INT(commit->device),
                           INT(upload->time)),
                       error);
    }
    return sql_integer(tx,
                       SQL("INSERT INTO devices (name, first_seen, last_upload) VALUES ($1, $2, $2)"
                           " RETURNING id",
                           TEXT(upload->device), INT(upload->time)),
                       &commit->device, error);
}

static bool set_labels(struct upload_commit *commit, struct error *error)
{
    int64_t changes = 0;

    for (size_t i = 0; i < commit->upload->labels.count; i++) {
        struct label label = commit->upload->labels.at[i];
        if (!sql_run(commit->tx,
                     label.value[0]
                         ? SQL("INSERT INTO labels VALUES ($1, $2, $3) ON CONFLICT (device, name)"
                               " DO UPDATE SET value = $3 WHERE labels.value <> $3",
                               INT(commit->device), TEXT(label.name), TEXT(label.value))
                         : SQL("DELETE FROM labels WHERE device = $1 AND name = $2",
                               INT(commit->device), TEXT(label.name)),
                     error)) {
            return false;
        }
        changes += sql_changes(commit->tx);
    }
    if (changes == 0) {
        return true;
    }
    int64_t count;
    if (!sql_integer(commit->tx,
                     SQL("SELECT count(*) FROM labels WHERE device = $1", INT(commit->device)),
                     &count, error)) {
        return false;
    }
    if (count > MAX_DEVICE_LABELS) {
        return error_set(error, ERROR_TOO_LARGE, "a device can have %d labels at most",
                         MAX_DEVICE_LABELS);
    }
    /* A merge may choose devices by label, so the input of all the device's streams has changed. */
    return sql_run(commit->tx,
                   SQL("UPDATE streams SET revision = revision + 1"
                       " WHERE id IN (SELECT stream FROM members WHERE device = $1)",
                       INT(commit->device)),
                   error);
}

static bool find_stream(struct upload_commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;

    if (!sql_row(commit->tx,
                 SQL("SELECT id, next_slot FROM streams"
                     " WHERE build = $1 AND kind = $2 AND package = $3",
                     INT(commit->build), TEXT(upload->kind), TEXT(upload->stream_package)),
                 INTO(&commit->stream, id, next_slot), NULL, error)) {
        return false;
    }
    if (commit->stream.id) {
        return true;
    }
    return sql_integer(commit->tx,
                       SQL("INSERT INTO streams (build, kind, package) VALUES ($1, $2, $3)"
                           " RETURNING id",
                           INT(commit->build), TEXT(upload->kind), TEXT(upload->stream_package)),
                       &commit->stream.id, error);
}

static bool find_slot(struct upload_commit *commit, const struct sample_change *change,
                      int64_t *slot, struct error *error)
{
    int64_t found;

    if (!sql_integer(commit->tx, SQL(select_slot, SLOT_VALUES(commit->stream.id, change)), &found,
                     error)) {
        return false;
    }
    if (found) {
        *slot = found - 1;
        return true;
    }
    if (commit->stream.next_slot == SLOT_LIMIT) {
        return error_set(error, ERROR_TOO_LARGE, "the stream has had %d keys, the most that it can",
                         SLOT_LIMIT);
    }
    *slot = commit->stream.next_slot++;
    commit->made.keys++;
    return sql_run(
        commit->tx,
        SQL("INSERT INTO slots (stream, digest, key, checksum, method_ids, type_ids, number)"
            " VALUES ($1, $2, $3, $4, $5, $6, $7)",
            SLOT_VALUES(commit->stream.id, change), INT(*slot)),
        error);
}

static int compare_placed(const void *left, const void *right)
{
    return COMPARE(((const struct placed_change *)left)->slot,
                   ((const struct placed_change *)right)->slot);
}

/* Finds the slot of each change, and lists those that alter a sample, by slot. */
static bool place_changes(struct upload_commit *commit, struct error *error)
{
    for (size_t i = 0; i < commit->upload->changes.count; i++) {
        const struct sample_change *change = &commit->upload->changes.at[i];
        if (change->is_new &&
            !sql_send_ahead(commit->tx, SQL(select_slot, SLOT_VALUES(commit->stream.id, change)),
                            error)) {
            return false;
        }
    }
    for (size_t i = 0; i < commit->upload->changes.count; i++) {
        const struct sample_change *change = &commit->upload->changes.at[i];
        struct placed_change placed = {change->slot, change};
        if (change->is_new && !find_slot(commit, change, &placed.slot, error)) {
            return false;
        }
        if (change->whole.size > 0 && !vec_push(&commit->placed, placed)) {
            return error_no_memory(error);
        }
    }
    vec_sort(&commit->placed, compare_placed);
    return true;
}

/* Merges the changed slots into the old roster. */
static bool extend_roster(struct upload_commit *commit, struct span old, struct error *error)
{
    struct roster_reader reader = roster_open(old);
    bool has_old = roster_next(&reader);
    int64_t last = 0;

    for (size_t i = 0; has_old || i < commit->placed.count;) {
        int64_t placed = i < commit->placed.count ? commit->placed.at[i].slot : INT64_MAX;
        int64_t slot = has_old ? MIN(reader.slot, placed) : placed;
        buffer_varint(&commit->roster, (uint64_t)(slot - last));
        last = slot;
        i += placed == slot;
        if (has_old && reader.slot == slot) {
            has_old = roster_next(&reader);
        }
    }
    return buffer_check(&commit->roster, error);
}

static bool write_member(struct upload_commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;
    struct sql_query query = sql_open(commit->tx,
                                      SQL("SELECT id, revision, version, roster FROM members"
                                          " WHERE stream = $1 AND device = $2",
                                          INT(commit->stream.id), INT(commit->device)),
                                      error);
    struct old_member old = {0};

    sql_next(&query, INTO(&old, id, revision, version, roster), NULL);
    if (!query.failed) {
        query.failed = !extend_roster(commit, old.roster, error);
    }
    if (!sql_close(&query)) {
        return false;
    }
    /* A repeat has read no samples, so it needs only its member to be there still. */
    if (old.id != upload->member || (!upload->is_repeat && old.revision != upload->revision)) {
        return error_set(error, ERROR_CONFLICT, "the device's samples changed meanwhile");
    }
    commit->member = old.id;
    commit->input_changed = commit->placed.count > 0 || upload->version > old.version;
    if (!old.id) {
        return sql_integer(commit->tx,
                           SQL("INSERT INTO members (stream, device, revision, version,"
                               " last_upload, roster) VALUES ($1, $2, 1, $3, $4, $5) RETURNING id",
                               INT(commit->stream.id), INT(commit->device), INT(upload->version),
                               INT(upload->time), BLOB(buffer_span(&commit->roster))),
                           &commit->member, error);
    }
    return sql_run(commit->tx,
                   SQL("UPDATE members SET revision = revision + $2, version = $3,"
                       " last_upload = $4, roster = $5 WHERE id = $1",
                       INT(old.id), INT(commit->input_changed),
                       INT(MAX(old.version, upload->version)), INT(upload->time),
                       BLOB(buffer_span(&commit->roster))),
                   error);
}

static bool write_samples(struct upload_commit *commit, struct error *error)
{
    struct journal_writer *journal = &commit->journal;

    *journal = (struct journal_writer){.tx = commit->tx, .stream = commit->stream.id};
    if (!commit->upload->member) {
        journal->new_member = commit->member;
    } else if (commit->placed.count > 0 && !journal_detach(commit->tx, commit->member, error)) {
        return false;
    }
    for (size_t i = 0; i < commit->placed.count; i++) {
        int64_t slot = commit->placed.at[i].slot;
        const struct sample_change *change = commit->placed.at[i].change;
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

static bool write_receipt(struct upload_commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;

    if (!upload->digest || upload->is_repeat) {
        return true;
    }
    return sql_run(commit->tx,
                   SQL("INSERT INTO receipts VALUES ($1, $2, $3, $4, $5)"
                       " ON CONFLICT (member, package)"
                       " DO UPDATE SET digest = $3, version = $4, samples = $5",
                       INT(commit->member), TEXT(upload->package), TEXT(upload->digest),
                       INT(upload->version), INT(upload->changes.count)),
                   error);
}

static bool write_to_stream(struct upload_commit *commit, struct error *error)
{
    if (!find_stream(commit, error)) {
        return false;
    }
    if (!place_changes(commit, error)) {
        return false;
    }
    if (!write_member(commit, error)) {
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
                       INT(commit->stream.id), INT(commit->input_changed),
                       INT(!commit->upload->member), INT(commit->stream.next_slot),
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
            return error_set(error, ERROR_QUOTA, "this token may create %lld %s at most",
                             (long long)counts[i].most, counts[i].what);
        }
    }
    return true;
}

static bool write_upload(struct upload_commit *commit, struct error *error)
{
    if (!note_build_and_device(commit, error)) {
        return false;
    }
    if (!set_labels(commit, error)) {
        return false;
    }
    if (commit->upload->kind && !write_to_stream(commit, error)) {
        return false;
    }
    /* Last, when all that the upload created is known. A refusal undoes it. */
    return charge_token(commit, error);
}

bool store_commit_upload(struct tx *tx, const struct upload_record *upload, struct error *error)
{
    struct upload_commit commit = {.tx = tx, .upload = upload};
    bool ok = write_upload(&commit, error);

    vec_free(&commit.placed);
    buffer_fini(&commit.roster);
    buffer_fini(&commit.journal.entries);
    return ok;
}
