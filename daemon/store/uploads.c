/* An upload: what it reads beforehand, and then its one transaction. */
#include "base/digest.h"
#include "store/internal.h"
#include "store/sql.h"

#define MEMBERS_BY_NAME                                                                            \
    " FROM builds CROSS JOIN devices CROSS JOIN streams CROSS JOIN members"                        \
    " WHERE builds.name = ?1 AND devices.name = ?2 AND streams.build = builds.id"                  \
    " AND members.stream = streams.id AND members.device = devices.id"

bool store_find_receipt(struct tx *tx, const struct upload_record *upload, struct arena *arena,
                        struct receipt *receipt, struct error *error)
{
    /* The stream is the build's boot profiles or this package's, so two look-ups find it. */
    return sql_row(tx,
                   SQL("SELECT member, kind, stream_package, receipts.version, samples FROM"
                       " (SELECT members.id, kind, package AS stream_package" MEMBERS_BY_NAME
                       " AND package IN ('', ?3)) AS found CROSS JOIN receipts"
                       " WHERE member = found.id AND package = ?3 AND digest = ?4",
                       TEXT(upload->build), TEXT(upload->device), TEXT(upload->package),
                       TEXT(upload->digest)),
                   "ittii", arena, receipt, error);
}

#define SLOT_IS                                                                                    \
    " stream = ?1 AND digest = ?2 AND key = ?3"                                                    \
    " AND checksum = ?4 AND method_ids = ?5 AND type_ids = ?6"
#define SLOT_VALUES(stream, change)                                                                \
    INT(stream), INT((change)->digest), BLOB(span_of_text((change)->key)),                         \
        INT((change)->dex.checksum), INT((change)->dex.method_ids), INT((change)->dex.type_ids)

static const char select_old_sample[] =
    "SELECT number, items FROM slots JOIN samples ON id = ?7 + number WHERE" SLOT_IS;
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

struct old_sample {
    int64_t slot;
    struct span items;
};

static bool visit_old_sample(struct query *query, struct sample_change *change,
                             old_sample_visitor *visit, void *context)
{
    struct old_sample old;
    bool ok = true;

    if (sql_next(query, "ib", &old, NULL)) {
        change->is_new = false;
        change->slot = old.slot;
        ok = visit(context, change, old.items, query->error);
    }
    return sql_close(query) && ok;
}

bool store_read_old_samples(struct tx *tx, struct upload_record *upload, old_sample_visitor *visit,
                            void *context, struct error *error)
{
    struct {
        int64_t id;
        int64_t revision;
        int64_t stream;
    } member;
    bool ok = sql_row(tx,
                      SQL("SELECT members.id, members.revision, stream" MEMBERS_BY_NAME
                          " AND kind = ?3 AND package = ?4",
                          TEXT(upload->build), TEXT(upload->device), TEXT(upload->kind),
                          TEXT(upload->stream_package)),
                      "iii", NULL, &member, error);

    upload->member = member.id;
    upload->revision = member.revision;
    struct sample_change *changes = upload->changes.at;
    size_t count = upload->changes.count;
    int64_t first = slot_id(member.id, 0);
    if (!ok || !digest_slots(upload, error)) {
        return false;
    }
    for (size_t i = 0, sent = 0; ok && member.id && i < count; i++) {
        for (; ok && i % SQL_AHEAD == 0 && sent < MIN(count, i + SQL_AHEAD); sent++) {
            ok = sql_send_ahead(
                tx, SQL(select_old_sample, SLOT_VALUES(member.stream, &changes[sent]), INT(first)),
                error);
        }
        struct query query = sql_open(
            tx, SQL(select_old_sample, SLOT_VALUES(member.stream, &changes[i]), INT(first)), error);
        ok = visit_old_sample(&query, &changes[i], visit, context);
    }
    return ok;
}

struct placed_change {
    int64_t slot;
    const struct sample_change *change;
};

struct commit {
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
    struct quota made;
    VEC(struct placed_change) placed;
    struct buffer roster;
};

static bool note_build_and_device(struct commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;
    struct tx *tx = commit->tx;
    bool new_build;

    if (!store_touch_build(tx, upload->build, upload->time, &commit->build, &new_build, error) ||
        !sql_integer(tx, SQL("SELECT id FROM devices WHERE name = ?1", TEXT(upload->device)),
                     &commit->device, error)) {
        return false;
    }
    commit->made.builds = new_build;
    commit->made.devices = !commit->device;
    if (commit->device) {
        return sql_run(tx,
                       SQL("UPDATE devices SET last_upload = ?2 WHERE id = ?1", INT(commit->device),
                           INT(upload->time)),
                       error);
    }
    return sql_integer(tx,
                       SQL("INSERT INTO devices (name, first_seen, last_upload) VALUES (?1, ?2, ?2)"
                           " RETURNING id",
                           TEXT(upload->device), INT(upload->time)),
                       &commit->device, error);
}

static bool set_labels(struct commit *commit, struct error *error)
{
    int64_t changes = 0;

    for (size_t i = 0; i < commit->upload->labels.count; i++) {
        struct label label = commit->upload->labels.at[i];
        if (!sql_run(commit->tx,
                     label.value[0]
                         ? SQL("INSERT INTO labels VALUES (?1, ?2, ?3) ON CONFLICT (device, name)"
                               " DO UPDATE SET value = ?3 WHERE labels.value <> ?3",
                               INT(commit->device), TEXT(label.name), TEXT(label.value))
                         : SQL("DELETE FROM labels WHERE device = ?1 AND name = ?2",
                               INT(commit->device), TEXT(label.name)),
                     error)) {
            return false;
        }
        changes += sql_changes(commit->tx);
    }
    int64_t count = 0;
    if (changes > 0 &&
        (!sql_integer(commit->tx,
                      SQL("SELECT count(*) FROM labels WHERE device = ?1", INT(commit->device)),
                      &count, error) ||
         !sql_run(commit->tx,
                  SQL("UPDATE streams SET revision = revision + 1"
                      " WHERE id IN (SELECT stream FROM members WHERE device = ?1)",
                      INT(commit->device)),
                  error))) {
        return false;
    }
    return count <= MAX_DEVICE_LABELS ||
           error_set(error, ERROR_TOO_LARGE, "a device can have %d labels at most",
                     MAX_DEVICE_LABELS);
}

static bool find_stream(struct commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;

    return sql_row(commit->tx,
                   SQL("SELECT id, next_slot FROM streams"
                       " WHERE build = ?1 AND kind = ?2 AND package = ?3",
                       INT(commit->build), TEXT(upload->kind), TEXT(upload->stream_package)),
                   "ii", NULL, &commit->stream, error) &&
           (commit->stream.id ||
            sql_integer(commit->tx,
                        SQL("INSERT INTO streams (build, kind, package) VALUES (?1, ?2, ?3)"
                            " RETURNING id",
                            INT(commit->build), TEXT(upload->kind), TEXT(upload->stream_package)),
                        &commit->stream.id, error));
}

static bool find_slot(struct commit *commit, const struct sample_change *change, int64_t *slot,
                      struct error *error)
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
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
            SLOT_VALUES(commit->stream.id, change), INT(*slot)),
        error);
}

static int compare_placed(const void *left, const void *right)
{
    return COMPARE(((const struct placed_change *)left)->slot,
                   ((const struct placed_change *)right)->slot);
}

static bool place_changes(struct commit *commit, struct error *error)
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
static bool extend_roster(struct commit *commit, struct span old, struct error *error)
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
        has_old = has_old && (reader.slot != slot || roster_next(&reader));
    }
    return buffer_check(&commit->roster, error);
}

struct old_member {
    int64_t id;
    int64_t revision;
    int64_t version;
    struct span roster;
};

static bool write_member(struct commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;
    struct query query = sql_open(commit->tx,
                                  SQL("SELECT id, revision, version, roster FROM members"
                                      " WHERE stream = ?1 AND device = ?2",
                                      INT(commit->stream.id), INT(commit->device)),
                                  error);
    struct old_member old = {0};

    sql_next(&query, "iiib", &old, NULL);
    bool ok = !query.failed && extend_roster(commit, old.roster, error);
    if (!sql_close(&query) || !ok) {
        return false;
    }
    if (old.id != upload->member || (!upload->is_repeat && old.revision != upload->revision)) {
        return error_set(error, ERROR_CONFLICT, "the device's samples changed meanwhile");
    }
    commit->member = old.id;
    commit->input_changed = commit->placed.count > 0 || upload->version > old.version;
    if (!old.id) {
        return sql_integer(commit->tx,
                           SQL("INSERT INTO members (stream, device, revision, version,"
                               " last_upload, roster) VALUES (?1, ?2, 1, ?3, ?4, ?5) RETURNING id",
                               INT(commit->stream.id), INT(commit->device), INT(upload->version),
                               INT(upload->time), BLOB(buffer_span(&commit->roster))),
                           &commit->member, error);
    }
    return sql_run(commit->tx,
                   SQL("UPDATE members SET revision = revision + ?2, version = ?3,"
                       " last_upload = ?4, roster = ?5 WHERE id = ?1",
                       INT(old.id), INT(commit->input_changed),
                       INT(MAX(old.version, upload->version)), INT(upload->time),
                       BLOB(buffer_span(&commit->roster))),
                   error);
}

static bool write_samples(struct commit *commit, struct error *error)
{
    bool is_new = !commit->upload->member;
    struct journal_writer journal = {
        .tx = commit->tx, .stream = commit->stream.id, .new_member = is_new ? commit->member : 0};
    bool ok =
        is_new || commit->placed.count == 0 || journal_detach(commit->tx, commit->member, error);

    for (size_t i = 0; ok && i < commit->placed.count; i++) {
        int64_t slot = commit->placed.at[i].slot;
        const struct sample_change *change = commit->placed.at[i].change;
        ok = sql_run(commit->tx,
                     change->is_new ? SQL("INSERT INTO samples VALUES (?1, ?2)",
                                          INT(slot_id(commit->member, slot)), BLOB(change->whole))
                                    : SQL("UPDATE samples SET items = ?2 WHERE id = ?1",
                                          INT(slot_id(commit->member, slot)), BLOB(change->whole)),
                     error) &&
             journal_append(&journal, &(struct blob_row){slot, change->is_new, 0, change->added},
                            error);
    }
    return journal_finish(&journal, ok, error);
}

static bool write_receipt(struct commit *commit, struct error *error)
{
    const struct upload_record *upload = commit->upload;

    return !upload->digest || upload->is_repeat ||
           sql_run(commit->tx,
                   SQL("INSERT INTO receipts VALUES (?1, ?2, ?3, ?4, ?5)"
                       " ON CONFLICT (member, package)"
                       " DO UPDATE SET digest = ?3, version = ?4, samples = ?5",
                       INT(commit->member), TEXT(upload->package), TEXT(upload->digest),
                       INT(upload->version), INT(upload->changes.count)),
                   error);
}

static bool write_to_stream(struct commit *commit, struct error *error)
{
    return find_stream(commit, error) && place_changes(commit, error) &&
           write_member(commit, error) && write_samples(commit, error) &&
           write_receipt(commit, error) &&
           sql_run(commit->tx,
                   SQL("UPDATE streams SET revision = revision + ?2, devices = devices + ?3,"
                       " next_slot = ?4, last_upload = ?5 WHERE id = ?1",
                       INT(commit->stream.id), INT(commit->input_changed),
                       INT(!commit->upload->member), INT(commit->stream.next_slot),
                       INT(commit->upload->time)),
                   error);
}

static bool check_quota(const char *what, int64_t made_now, int64_t made, int64_t most,
                        struct error *error)
{
    return made_now == 0 || most == 0 || made <= most ||
           error_set(error, ERROR_QUOTA, "this token may create %lld %s at most", (long long)most,
                     what);
}

static bool charge_token(struct commit *commit, struct error *error)
{
    struct quota now = commit->made;
    struct quota most = commit->upload->quota;
    struct quota made;

    if (!commit->upload->token || now.builds + now.devices + now.keys == 0) {
        return true;
    }
    return sql_row(commit->tx,
                   SQL("UPDATE tokens SET builds_made = builds_made + ?2,"
                       " devices_made = devices_made + ?3, keys_made = keys_made + ?4"
                       " WHERE id = ?1 RETURNING builds_made, devices_made, keys_made",
                       INT(commit->upload->token), INT(now.builds), INT(now.devices),
                       INT(now.keys)),
                   "iii", NULL, &made, error) &&
           check_quota("builds", now.builds, made.builds, most.builds, error) &&
           check_quota("devices", now.devices, made.devices, most.devices, error) &&
           check_quota("keys", now.keys, made.keys, most.keys, error);
}

bool store_commit_upload(struct tx *tx, const struct upload_record *upload, struct error *error)
{
    struct commit commit = {.tx = tx, .upload = upload};
    bool ok = note_build_and_device(&commit, error) && set_labels(&commit, error) &&
              (!upload->kind || write_to_stream(&commit, error)) && charge_token(&commit, error);

    vec_free(&commit.placed);
    buffer_fini(&commit.roster);
    return ok;
}
