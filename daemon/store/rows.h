/*
 * What goes in and out of store.h. A row is what a query gives, and lives in the caller's arena. A
 * record is a change that the caller has prepared, and owns. docs/architecture.md explains the
 * words, such as member, slot and roster.
 *
 * Samples are the truth. Rosters, sizes, tallies and device counts can be rebuilt from them.
 */
#ifndef FLEETPROF_STORE_ROWS_H
#define FLEETPROF_STORE_ROWS_H

#include "api/sample_size.h"
#include "base/arena.h"
#include "base/cursor.h"
#include "base/vec.h"
#include "dex/dex_id.h"

/* Declares a list of rows. */
#define ROWS_OF(name, type)                                                                        \
    struct name {                                                                                  \
        type *at;                                                                                  \
        size_t count;                                                                              \
    }

enum {
    SLOT_BITS = 24,
    SLOT_LIMIT = 1 << SLOT_BITS,
    SHARD_SLOTS = 128,
    ALL_SHARDS = -1
};

ROWS_OF(id_rows, int64_t);
ROWS_OF(name_rows, const char *);

struct ids {
    VEC_FIELDS(int64_t);
};

static inline int ids_compare(const void *left, const void *right)
{
    return COMPARE(*(const int64_t *)left, *(const int64_t *)right);
}

struct usage {
    int64_t newest_journal_row;
    int64_t journal_rows;
    int64_t journal_bytes;
    int64_t database_bytes;
    int64_t log_bytes; /* of the write-ahead log */
};

struct build_row {
    int64_t id;
    const char *name;
    int64_t created;
    int64_t last_active;
    int64_t jars;
};
ROWS_OF(build_rows, struct build_row);

#define ROLE_BOOT "boot"
#define ROLE_MAINLINE "mainline"
#define ROLE_SYSTEM_SERVER "system-server"
#define ROLE_APP "app"

/* A classesN.dex entry of a jar, or a mapping. Each is stored once, by its content. */
struct dex_entry_row {
    const char *sha256;
    int64_t size;
    struct span deflated;
};

struct dex_entry_use {
    const char *sha256;
    const char *jar;  /* one of those that have it */
    const char *what; /* "a dex file" or "the mapping" */
};
ROWS_OF(dex_entry_uses, struct dex_entry_use);

/* A dex file, which starts at `header_offset` in its entry. */
struct dex_file_row {
    const char *entry; /* its SHA-256 */
    int64_t header_offset;
    int64_t checksum;
    int64_t other_checksum;
    /* store_add_jar() ignores the rest. */
    int64_t position;
    const char *jar;
    const char *role;
    int64_t is_update;
    const char *jar_digest;
    const char *mapping; /* its SHA-256; empty if there is none */
    int64_t version;     /* only from store_list_used_app_files(); a newer one is higher */
};
ROWS_OF(dex_file_rows, struct dex_file_row);

struct new_jar {
    const char *package;
    const char *name;
    const char *role;
    bool is_update;
    const char *digest;
    const char *mapping; /* its SHA-256; empty to keep any that this code has in the build */
    struct dex_file_rows files;
};

enum jar_change {
    JAR_ADDED,
    JAR_REPLACED,
    JAR_UNCHANGED
};

struct stream_row {
    int64_t id;
    const char *kind;
    const char *package;
    int64_t revision;
    int64_t devices;
    int64_t last_upload;
};
ROWS_OF(stream_rows, struct stream_row);

struct slot_row {
    int64_t number; /* first, for ids_compare() */
    const char *key;
    int64_t checksum;
    int64_t method_ids;
    int64_t type_ids;
};
ROWS_OF(slot_rows, struct slot_row);

struct member_row {
    int64_t id;
    int64_t device;
    int64_t version;
    int64_t last_upload;
};

/* A roster holds rising slots, each as a varint of its difference from the one before. */
struct roster {
    struct span slots;
    struct span sizes; /* see sizes.h */
};

struct roster_reader {
    struct cursor in;
    int64_t slot;
};

static inline struct roster_reader roster_open(struct span roster)
{
    return (struct roster_reader){cursor_over(roster), 0};
}

/* Moves `slot` to the next one. Returns false at the end. */
static inline bool roster_next(struct roster_reader *reader)
{
    bool more = cursor_left(&reader->in) > 0;
    reader->slot += more ? (int64_t)(cursor_varint(&reader->in) % SLOT_LIMIT) : 0;
    return more;
}

/* A sample, a tally, or a change in the journal. */
struct blob_row {
    int64_t slot;
    int64_t samples;  /* how many it stands for; of a change, 1, 0 or -1 */
    int64_t revision; /* of a tally, as it was read; 0 for a new one */
    struct span blob;
};

struct backlog_row {
    int64_t stream;
    const char *kind;
    int64_t shard;
    int64_t bytes;
    int64_t tally_bytes; /* of the shard's tallies as they are */
};
ROWS_OF(backlog_rows, struct backlog_row);

struct journal_row {
    int64_t id;        /* first, for ids_compare() */
    int64_t withdrawn; /* the first id of the samples that are deleted with it, or 0 */
};

struct journal_rows {
    VEC_FIELDS(struct journal_row);
};

struct folded_tally {
    int64_t stream;
    struct blob_row row;
};

/* Of one shard or several. */
struct fold_record {
    struct journal_rows journal_rows;
    VEC(struct folded_tally) tallies; /* by stream and slot */
};

enum {
    MAX_DEVICE_LABELS = 64
};

struct label {
    const char *name;
    const char *value; /* in an upload, empty to remove the label */
};

struct labels {
    VEC_FIELDS(struct label);
};

/* How many of each one token may create; 0 for any number. */
struct quota {
    int64_t builds;
    int64_t devices;
    int64_t keys;
};

/* How many items one device may have stored; 0 for any number. */
struct device_limits {
    int64_t build_items;
    int64_t total_items;
};

/* Whose uploads are wanted, among the phones that have enrolled. */
struct agent_policy {
    struct strings builds; /* globs; empty for all */
    struct strings apps;
    int64_t devices_per_build; /* 0 for any number */
};

/* What an agent's upload has beyond another's. Its id is 0 for any other sender. */
struct agent_upload {
    int64_t id;
    const struct agent_policy *policy;
    const char *base; /* the mark that the device must have for the build, or NULL */
    const char *mark; /* that it has afterwards; NULL to leave it */
};

/* What an upload brings for one slot. */
struct sample_change {
    const char *key;
    struct dex_id dex;
    int64_t digest;    /* of those two; the store sets it */
    size_t promised;   /* for ingest: its number in a sample_source */
    bool is_new;       /* the member has no sample in this slot yet */
    int64_t slot;      /* unless it is new */
    struct span whole; /* the sample to store; no bytes if the stored one stays as it is */
    struct span added; /* what it gains, for the journal */
    /* Of `whole`, and of the sample that it replaces. */
    struct sample_size size;
    struct sample_size old_size;
};

/* By key and dex file. */
int sample_changes_compare(const void *left, const void *right);

struct upload_record {
    const char *build;
    const char *device;
    const char *package; /* as sent */
    struct labels labels;
    int64_t time;
    int64_t token; /* 0 for none */
    struct agent_upload agent;
    struct quota quota;
    struct device_limits device_limits;
    bool is_incomplete; /* the policy has dropped some of its samples */
    const char *digest; /* for a receipt; NULL if the same bytes may decode to more later */

    const char *kind; /* NULL if the upload belongs to no stream */
    const char *stream_package;
    int64_t version;
    int64_t stream;   /* as it was read; 0 for a new one */
    int64_t member;   /* 0 for a new one */
    int64_t revision; /* the member's, as it was read */
    bool is_repeat;   /* known by its receipt, so it has no changes */
    VEC(struct sample_change) changes;
};

/* A stream of an upload's build, which has the upload's package or none. */
struct destination {
    int64_t stream;
    const char *kind;
    const char *package;
    int64_t member; /* the device's, or 0 */
    int64_t revision;
    /* The digest of the member's last upload for the package, or "", and what that held. */
    const char *receipt;
    int64_t version;
    int64_t samples;
};
ROWS_OF(destinations, struct destination);

struct job_key {
    const char *name;
    const char *build;
    const char *kind;
    const char *package;
};

struct job_row {
    int64_t id;
    struct job_key key;
    int64_t last_run;
    const char *outcome;
    const char *message;
    const char *stamp;     /* a digest of all that the last run read */
    int64_t last_result;   /* the time of the newest that is not held, or 0 */
    int64_t newest_result; /* its id, held or not */
    /* These two reasons outlast later runs, and are empty if there is no such hold. */
    const char *result_hold; /* of the held result, which is always the newest */
    const char *bare_hold;   /* of a hold without a result */
};
ROWS_OF(job_rows, struct job_row);

static inline bool job_is_held(const struct job_row *job)
{
    return *job->result_hold || *job->bare_hold;
}

static inline bool job_has_failed(const struct job_row *job)
{
    return strcmp(job->outcome, "failed") == 0;
}

struct result_row {
    int64_t id;
    int64_t created;
    int64_t held;
    const char *fingerprint; /* a digest of the options and the registered files */
    int64_t pinned;
};

struct result_file_row {
    const char *name;
    int64_t size;
    const char *sha256;
    int64_t methods;
    int64_t classes;
    struct span stored; /* deflated if shorter than `size`; no bytes in a listing */
};
ROWS_OF(result_file_rows, struct result_file_row);

/* What a result was made from. The merge packs these, and the store reads only the voters. */
struct snapshot_row {
    struct span voters; /* rising ids of devices, each a varint of its step from the one before */
    int64_t setting_size;
    struct span setting;
    struct span counts;
};

/* The names of those three parts in the store. */
#define SNAPSHOT_VOTERS "voters"
#define SNAPSHOT_SETTING "setting"
#define SNAPSHOT_COUNTS "counts"
enum {
    SNAPSHOT_PARTS = 3
};

struct run_record {
    struct job_key key;
    int64_t time;
    const char *outcome;
    const char *message;
    const char *stamp;
    bool held;
    bool inconclusive; /* it failed or was empty, and so solves no hold */
    int64_t witness;   /* one of the devices that took part, or 0 */
    bool pools;        /* it read other builds too */
    bool by_publisher; /* a publish token asked for it */
    const char *fingerprint;
    /* The ids that the run read. A new build may have taken the name meanwhile. */
    int64_t build;
    int64_t newest_result;
    struct result_file_rows files; /* none if there is no result */
    const char *main_file;
    int64_t devices;
    struct dex_file_rows code;
    struct result_file_rows snapshot_parts;
    int64_t setting_size;
};

struct schedule_row {
    const char *job;
    int64_t last_due;
    const char *error; /* or empty */
};
ROWS_OF(schedule_rows, struct schedule_row);

/* An agent's credential is found as a token too, with the id of the token that enrolled it. */
struct token_row {
    int64_t id;
    const char *name;
    const char *role;
    const char *device; /* empty for any */
    int64_t created;
    int64_t expires; /* 0 for never */
    int64_t revoked; /* an enrol token stays while it has devices */
    int64_t devices_made;
    int64_t settled; /* of an enrol token's rate; see allowance_take() */
    /* The rest is 0 but for a credential. */
    int64_t credential;
    int64_t agent;
    int64_t agent_state;
};
ROWS_OF(token_rows, struct token_row);

struct file_row {
    const char *name;
    int64_t version;
    int64_t size;
    const char *sha256;
    int64_t stored;
    struct span content;
};
ROWS_OF(file_rows, struct file_row);

struct audit_row {
    int64_t id;
    int64_t time;
    const char *actor;
    const char *action;
    const char *subject;
};
ROWS_OF(audit_rows, struct audit_row);

#endif
