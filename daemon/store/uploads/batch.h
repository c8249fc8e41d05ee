/*
 * Commits many uploads in one transaction, whose round trips do not grow with their number. A batch
 * belongs to its writer's thread.
 *
 * 1. look_up.c locks the devices, and reads all that the uploads depend on.
 * 2. verdict.c accepts or refuses each upload, in memory. So a refusal has nothing to undo.
 * 3. rows.c makes the rows that are new. It waits only for builds, streams and slots.
 * 4. commit.c sends the rest along with the commit.
 *
 * A row that is not there yet cannot be locked. If another writer makes it first, the batch fails
 * with ERROR_CONFLICT and starts again.
 */
#ifndef FLEETPROF_STORE_UPLOADS_BATCH_H
#define FLEETPROF_STORE_UPLOADS_BATCH_H

#include "store/internal.h"

/* Below, an id is 0 until the row exists, and `is_used` means by an accepted upload. */

struct batch_build {
    const char *name;
    int64_t id;
    bool is_used;
    int64_t last_upload;
    int64_t newcomers; /* devices that had nothing for it */
};

struct batch_stream {
    struct batch_build *build;
    const char *kind;
    const char *package;
    struct {
        int64_t id;
        int64_t build;
    } row;
    bool is_used;
    struct stream_counts gain;
    struct slot_search free_slots;
};

struct batch_device {
    const char *name;
    int64_t id;
    int64_t reserved_id; /* for a new one, or 0 */
    bool is_used;
    bool is_new;
    int64_t last_upload;
    int64_t total_items;
    bool may_be_new; /* an upload of it has found no member */
    bool has_labels; /* an upload brings some, so the next two are read */
    struct stored_labels old_labels;
    struct stored_labels labels;
};

/* A device on a build. */
struct batch_visit {
    struct batch_device *device;
    struct batch_build *build;
    int64_t most_devices; /* that the build takes from agents, or 0 */
    struct device_standing standing;
    bool has_gained;
    bool has_new_mark;
    struct sample_totals gain;
};

struct batch_token {
    int64_t id;
    bool has_quota;
    struct quota made_before;
    struct quota made;
};

/* A key that its stream lacks. */
struct batch_key {
    struct batch_stream *stream;
    const struct sample_change *change;
    struct batch_token *payer;
    bool is_used;
    int64_t slot_after; /* see struct batch_change */
};

/* A change that alters a sample. */
struct batch_change {
    const struct sample_change *change;
    int64_t slot_after;    /* its slot plus one, since no row reads as 0 */
    struct batch_key *key; /* NULL unless the key is new to the stream */
};

struct batch_upload {
    struct write *write;
    const struct upload_record *record;
    struct batch_visit *visit;
    struct batch_stream *stream; /* NULL if it has none */
    struct batch_token *token;   /* may be NULL */

    int64_t agent_is_active;
    struct {
        int64_t id;
        int64_t revision;
        int64_t version;
        struct span roster; /* these two are only read if there are changes */
        struct span sizes;
    } member;
    int64_t reserved_member; /* the id for a new one, or 0 */
    struct pointing_rows pointing_rows;
    struct batch_change *changes;
    size_t change_count;

    bool is_accepted;
    bool changes_input; /* of a merge */
};

/* No vector ever moves, since each starts with room for one element from each upload. */
struct upload_batch {
    struct tx *tx;
    struct arena arena; /* for everything here */
    VEC(struct batch_upload) uploads;
    VEC(struct batch_build) builds;   /* sorted by name */
    VEC(struct batch_stream) streams; /* sorted by build, kind and package */
    VEC(struct batch_device) devices; /* sorted by name */
    VEC(struct batch_visit) visits;
    VEC(struct batch_token) tokens;
    VEC(struct batch_key) keys; /* sorted by stream and key */
    bool nears_limit;           /* of a token or a build, which other writers may also be nearing */
};

/* Fills the zeroed batch but for `tx`. */
bool batch_look_up(struct upload_batch *batch, struct write *writes, struct error *error);
/* Gives each write its outcome. */
void batch_judge(struct upload_batch *batch);
/* Afterwards all that an accepted upload uses has an id, and its changes are sorted by slot. */
bool batch_make_rows(struct upload_batch *batch, struct error *error);

#endif
