/* What the store's files of statements share. All of it runs in the caller's transaction. */
#ifndef FLEETPROF_STORE_INTERNAL_H
#define FLEETPROF_STORE_INTERNAL_H

#include "store/sizes.h"
#include "store/sql.h"

/* A slice ends once it has deleted this many rows, so that uploads need not wait long. */
enum {
    SLICE_ROWS = 5000
};

/* As an expression; see ages.h. */
#define UPTIME "(SELECT coalesce(max(elapsed), 0) FROM uptime)"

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

/* Notes that the input of every merge that reads the device has changed. */
bool touch_streams_of(struct tx *tx, int64_t device, struct error *error);

/* The schema has these numbers too. */
enum label_source {
    LABEL_FROM_UPLOAD = 0,
    LABEL_FROM_REPORT = 1,
    LABEL_FROM_TOKEN = 2,
};

/* Sets or removes each, but none that is from a token. A report also removes those it lacks. */
bool set_labels(struct tx *tx, int64_t device, struct labels labels, enum label_source source,
                struct error *error);
/* Gives the device the token's labels, in place of those that another token has fixed. */
bool fix_labels(struct tx *tx, int64_t device, int64_t token, struct error *error);

/* AGENT_LEAVING, spelled out so that the databases use its partial index. */
#define IS_LEAVING "state = 2"

/* Deletes the revoked tokens that have no devices left. */
bool sweep_tokens(struct tx *tx, struct error *error);

/* Fails unless the agent is active, its build is wanted from it, and its base is there. */
bool check_agent_upload(struct tx *tx, const struct upload_record *upload, struct error *error);

/* Sets the digest of each change. */
bool slots_digest(struct upload_record *upload, struct error *error);

struct placed_change {
    int64_t slot;
    const struct sample_change *change;
};

/* Where an upload's samples go. Set the first two, and zero the rest. */
struct slot_placement {
    int64_t stream;
    int64_t next_slot; /* no lower number is free; the caller stores it again */
    int64_t new_slots;
    VEC(struct placed_change) changes; /* those that alter a sample, by slot; the caller frees it */
};

bool slots_place(struct tx *tx, const struct upload_record *upload,
                 struct slot_placement *placement, struct error *error);

void totals_add_change(struct sample_totals *totals, int64_t stream, int64_t slot,
                       const struct sample_change *change);
bool add_to_device_build(struct tx *tx, int64_t device, int64_t build, struct sample_totals totals,
                         struct error *error);

/* Journals the withdrawal of its samples too, and adds the rows that it deletes to `*rows`. */
bool delete_device(struct tx *tx, int64_t device, int64_t *rows, struct error *error);

/* These two are for stored content, where a fault is ERROR_CORRUPT and not a sender's bad file. */
bool check_inflated_size(struct span deflated, int64_t size, struct error *error);
/* Check the size first, before any memory is spent on it. */
bool inflate_stored(struct span deflated, uint8_t *out, size_t size, struct error *error);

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
/* Gives the rows that point at the member's samples their own copy. Call it before those change. */
bool journal_detach(struct tx *tx, int64_t member, struct error *error);

#endif
