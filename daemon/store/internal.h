/*
 * What the store's files of statements share. All of it runs in the caller's transaction. A
 * function with "ask" in its name has its answer only after sql_await().
 *
 * On PostgreSQL, uploads and folds run beside each other and beside the write whose turn it is.
 * These rules keep them apart, and taking the locks in this order keeps deadlocks rare.
 *
 * 1. An upload shares a lock on its build's name, and whoever removes the build takes it alone. So
 *    no upload is under way for a build that is hidden. Several builds are locked by name.
 * 2. Whoever changes a device's members, samples, labels or totals locks the device's row first,
 *    and several devices by name.
 * 3. An upload shares a lock on the streams and slots that it adds to. Whoever deletes one locks it
 *    first, and then asks again whether it is still unused.
 * 4. Whoever gives out or frees slot numbers locks the stream's row against others that do.
 *    Streams are locked by their build's name, their kind and their package.
 * 5. Journal rows are changed and deleted in the order of their ids, and before any tally.
 *
 * Nothing else that two devices' uploads change has a row in common: see counts.c.
 */
#ifndef FLEETPROF_STORE_INTERNAL_H
#define FLEETPROF_STORE_INTERNAL_H

#include "store/agents.h"
#include "store/sizes.h"
#include "store/sql.h"

/* A slice ends once it has deleted this many rows, so that uploads need not wait long. */
enum {
    SLICE_ROWS = 5000
};

/* As an expression; see ages.h. */
#define UPTIME "(SELECT coalesce(max(elapsed), 0) FROM uptime)"

/* Whether the row of `streams` has any. */
#define HAS_MEMBERS "EXISTS (SELECT 1 FROM members WHERE members.stream = streams.id)"

/* An order in which no date from a wrong clock stays on top. */
#define NEWEST_REFUSAL_FIRST "since DESC, last_time DESC, id DESC"

/* The id of a sample or a tally: its member's or stream's id, and then its slot. */
static inline int64_t slot_id(int64_t owner, int64_t slot)
{
    return (owner << SLOT_BITS) + slot;
}

/* The members of a struct dex_file_row that every query of them fills. */
#define DEX_FILE_MEMBERS                                                                           \
    entry, header_offset, checksum, other_checksum, position, jar, role, is_update, jar_digest,    \
        mapping

/* A struct build_row, of builds that the statement calls `chosen`. */
#define BUILD_COLUMNS                                                                              \
    "id, name, created, last_active, (SELECT count(*) FROM jars WHERE build = chosen.id)"
#define BUILD_MEMBERS id, name, created, last_active, jars

/* A struct job_row. */
#define NEWEST_RESULT " (SELECT max(id) FROM results WHERE job = jobs.id)"
#define JOB_COLUMNS                                                                                \
    "jobs.id, jobs.name, builds.name, kind, package, last_run, outcome, message, stamp,"           \
    " (SELECT max(created) FROM results WHERE job = jobs.id AND held = 0)," NEWEST_RESULT ","      \
    " coalesce((SELECT results.hold FROM results WHERE job = jobs.id AND held = 1), ''), "         \
    "jobs.hold"
#define JOB_MEMBERS                                                                                \
    id, key.name, key.build, key.kind, key.package, last_run, outcome, message, stamp,             \
        last_result, newest_result, result_hold, bare_hold

/* Finds the job of a struct job_key. */
#define JOBS " FROM builds JOIN jobs ON build = builds.id"
#define JOB_IS " WHERE jobs.name = $1 AND builds.name = $2 AND kind = $3 AND package = $4"
#define JOB_KEY(key) TEXT((key)->name), TEXT((key)->build), TEXT((key)->kind), TEXT((key)->package)

/* Finds the slot of a struct sample_change. */
#define SLOT_IS                                                                                    \
    " stream = $1 AND digest = $2 AND key = $3"                                                    \
    " AND checksum = $4 AND method_ids = $5 AND type_ids = $6"
#define SLOT_VALUES(stream, change)                                                                \
    INT(stream), INT((change)->digest), BLOB(span_of_text((change)->key)),                         \
        INT((change)->dex.checksum), INT((change)->dex.method_ids), INT((change)->dex.type_ids)

/* Ends a query of samples or tallies, of which it reads only those whose byte in `wanted` is 1. */
#define WANTED_SLOTS                                                                               \
    " WHERE id >= $1 AND id < $2"                                                                  \
    " AND substr($3, CAST(id % $4 AS INTEGER) + 1, 1) = $5 ORDER BY id"
#define WANTED_VALUES(owner, wanted)                                                               \
    INT(slot_id(owner, 0)), INT(slot_id(owner, (int64_t)(wanted).size)), BLOB(wanted),             \
        INT(SLOT_LIMIT), BLOB(span_of_text("\1"))

/* Visits the rows of a query whose columns are a slot, samples, a revision and a blob. */
bool each_blob(struct tx *tx, struct sql sql, blob_visitor *visit, void *context,
               struct error *error);

/*
 * Fails with "there is no WHAT", and then those of `names` that are nearest to `name`, or else
 * `advice`.
 */
bool no_such_name(struct tx *tx, const char *what, const char *name, struct sql names,
                  const char *advice, struct error *error);

bool no_such_device(struct tx *tx, const char *name, struct error *error);

/* Sets the outcome of each write in the list. If it fails, they all have. It makes its own
 * transaction. */
bool commit_uploads(struct tx *tx, struct write *writes, struct error *error);

/* For store_count_deletions(). */
bool note_deletion(struct tx *tx, struct error *error);

/* Devices */

/* Asks for the id, which is 0 if there is no such device. */
bool lock_device(struct tx *tx, const char *name, int64_t *device, struct error *error);
/* The same, but it waits. */
bool lock_device_now(struct tx *tx, const char *name, int64_t *device, struct error *error);
bool note_device_activity(struct tx *tx, int64_t device, int64_t time, struct error *error);

/* A device that is locked, and is to be deleted. */
struct leaving_device {
    int64_t id;
    const char *name;
    int64_t weight; /* about the number of its samples */
};
ROWS_OF(leaving_devices, struct leaving_device);

#define DEVICE_WEIGHT "(SELECT sum(length(roster)) FROM members WHERE device = devices.id)"
#define LEAVING_DEVICE_COLUMNS "id, name, " DEVICE_WEIGHT

/*
 * Deletes as many of the first as make a slice, and leaves that number in `count`. It journals the
 * withdrawal of their samples, and waits for nothing.
 */
bool delete_some_devices(struct tx *tx, struct leaving_devices *devices, struct error *error);

/* Counts */

struct stream_counts {
    int64_t revision;
    int64_t devices;
    int64_t last_upload;
};

bool count_in_stream(struct tx *tx, int64_t stream, struct stream_counts gain, struct error *error);
/* Notes that the input of every merge that reads the device has changed. */
bool touch_streams_of(struct tx *tx, int64_t device, int64_t devices_gained, struct error *error);
/* Makes the stream's count of devices that of its members. */
bool recount_stream(struct tx *tx, int64_t stream, struct error *error);
bool count_in_token(struct tx *tx, int64_t token, struct quota made, struct error *error);
bool note_build_activity(struct tx *tx, const char *build, int64_t time, struct error *error);

/* Builds */

bool share_build(struct tx *tx, const char *name, struct error *error);
/* Takes the lock alone, unless an upload has it. */
bool try_lock_build(struct tx *tx, const char *name, bool *locked, struct error *error);
/* As store_remove_build(), once it is locked. Its apps' code stays while another build uses it. */
bool expire_build(struct tx *tx, int64_t build, struct error *error);
/* Makes a build. The id is 0 if it is there already. */
bool build_ask_new(struct tx *tx, const char *name, int64_t now, int64_t *build,
                   struct error *error);

/* Labels */

/* The schema has these numbers too. */
enum label_source {
    LABEL_FROM_UPLOAD = 0,
    LABEL_FROM_REPORT = 1,
    LABEL_FROM_TOKEN = 2,
};

struct stored_label {
    const char *name;
    const char *value;
    int64_t source;
};
ROWS_OF(stored_labels, struct stored_label);

bool labels_ask(struct tx *tx, const char *device, struct arena *arena,
                struct stored_labels *labels, struct error *error);
/*
 * Gives `old` with each of `given` set or removed, but none that is from a token. A report also
 * removes those that it lacks. ERROR_TOO_LARGE if that makes too many.
 */
bool labels_apply(struct stored_labels old, struct labels given, enum label_source source,
                  struct arena *arena, struct stored_labels *labels, struct error *error);
/* Stores the difference. */
bool labels_write(struct tx *tx, int64_t device, struct stored_labels old,
                  struct stored_labels labels, struct error *error);
/* Gives the device the token's labels, in place of those that another token has fixed. */
bool fix_labels(struct tx *tx, int64_t device, int64_t token, struct error *error);

/* Agents */

/* AGENT_LEAVING, spelled out so that the databases use its partial index. */
#define IS_LEAVING "state = 2"

/* Deletes the revoked tokens that have no devices left. */
bool sweep_tokens(struct tx *tx, struct error *error);

/* What a device has for a build, and whether the build has room for it. Neither need exist. */
struct device_standing {
    int64_t has_build;
    int64_t items;
    const char *mark;
    int64_t was_removed;
    int64_t
        devices; /* of the build, counted up to its limit, and only if this is not one of them */
};

bool standing_ask(struct tx *tx, const char *device, const char *build, int64_t most_devices,
                  struct arena *arena, struct device_standing *standing, struct error *error);
/* A constant sentence, or NULL if the build is wanted from an agent with this standing. */
const char *standing_refusal(const struct device_standing *standing,
                             const struct agent_policy *policy, const char *build);

/* Slots */

/* Sets the digest of each change. */
bool slots_digest(struct upload_record *upload, struct error *error);
/* Asks for the change's slot plus one, which is 0 if the stream lacks its key. */
bool slot_ask(struct tx *tx, int64_t stream, const struct sample_change *change,
              int64_t *slot_after, struct error *error);

/* Finds a stream's free numbers. Starts zeroed. */
struct slot_search {
    int64_t stream;
    int64_t next; /* no lower number is free */
    int64_t end;
    struct id_rows taken; /* from `next` up to `end` */
};

/* Locks the stream, and starts the search. */
bool slot_search_ask(struct tx *tx, int64_t stream, struct arena *arena, struct slot_search *search,
                     struct error *error);
/* Gives the change's key the lowest free number. */
bool slot_add(struct tx *tx, struct slot_search *search, const struct sample_change *change,
              struct arena *arena, int64_t *slot, struct error *error);
/* Stores how far it has come, if it was started. */
bool slot_search_end(struct tx *tx, const struct slot_search *search, struct error *error);

/* Deletes the streams that have lost their last member, once their journal is folded. */
bool sweep_streams(struct tx *tx, struct error *error);

/* Totals */

/* Leaves the digest alone, since that needs the change's slot. */
void totals_add_change(struct sample_totals *totals, const struct sample_change *change);
uint64_t digest_of_change(int64_t stream, int64_t slot, const struct sample_change *change);
bool add_to_device_build(struct tx *tx, int64_t device, int64_t build, struct sample_totals totals,
                         struct error *error);

/* These two are for stored content, where a fault is ERROR_CORRUPT and not a sender's bad file. */
bool check_inflated_size(struct span deflated, int64_t size, struct error *error);
/* Check the size first, before any memory is spent on it. */
bool inflate_stored(struct span deflated, uint8_t *out, size_t size, struct error *error);

/* The journal */

/* Writes changes to the journal, a row for each shard. Set the first three, and zero the rest. */
struct journal_writer {
    struct tx *tx;
    int64_t stream;
    int64_t new_member; /* or 0 */
    int64_t shard;
    size_t size;
    struct buffer entries; /* the caller frees it */
};

/* Changes in the order of their slots make the fewest rows. */
bool journal_append(struct journal_writer *writer, struct blob_row change, struct error *error);
/* Writes the last row. */
bool journal_flush(struct journal_writer *writer, struct error *error);
/* Adds rows that withdraw all of the device's samples. Its members must then be deleted. */
bool journal_withdraw(struct tx *tx, int64_t device, struct error *error);
/* Deletes a stream's journal and tallies. The caller keeps folds out, by locking those rows. */
bool journal_clear(struct tx *tx, int64_t stream, struct error *error);

/* A row that stands for a new member's samples in a shard, and has no copy of them. */
struct pointing_row {
    int64_t id; /* first, for ids_compare() */
    int64_t shard;
    int64_t first_sample;
    int64_t size;
};
ROWS_OF(pointing_rows, struct pointing_row);

bool journal_ask_pointing(struct tx *tx, int64_t member, struct arena *arena,
                          struct pointing_rows *rows, struct error *error);
/* Gives the rows their own copy, and sorts them. Call it before their samples change. */
bool journal_detach(struct tx *tx, struct pointing_rows rows, struct error *error);

#endif
