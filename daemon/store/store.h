/*
 * All of the daemon's state, and the only way to it. It is kept in SQLite or in PostgreSQL, and
 * callers cannot tell which. rows.h explains what is stored; listings.h has the paged lists.
 *
 * Transactions. Work is a function that runs in one transaction, and passes its `tx` to the
 * functions below. Readers see a snapshot and never wait. Writes queue for a writer's thread, which
 * commits those that arrived together at once. A write's scope says which others may run beside it,
 * in any daemon. On SQLite none ever does.
 *
 * Conflicts. Slow work, such as uniting samples or merging, is done in a read, and a short write
 * then commits it. That write checks that what was read still holds. If not, it fails with
 * ERROR_CONFLICT and changes nothing, and the caller reads again.
 *
 * Ownership. Any thread may use a store; a transaction belongs to the work that it was given to.
 * Rows and their text live in the arena that the caller passes. What a visitor is shown lasts until
 * it returns, and a visitor that returns false fails the call.
 *
 * Text. Both databases keep printable UTF-8, since PostgreSQL refuses ill-formed text. Names are
 * checked before they come here, but a message may quote a bad file. Each control character or
 * ill-formed byte is stored as \xNN, as answers show it anyway. Spans and keys keep every byte.
 *
 * Times are milliseconds since 1970, and an empty package means none.
 */
#ifndef FLEETPROF_STORE_STORE_H
#define FLEETPROF_STORE_STORE_H

#include "base/digest.h"
#include "store/rows.h"

struct store;
struct tx;

enum store_access {
    STORE_OWNER,    /* creates or migrates the database. A data folder has one owner at a time */
    STORE_ONLOOKER, /* only reads, beside an owner or without one */
};

/* A place is a data folder, which holds a SQLite file, or the URL of a PostgreSQL database. */
bool store_is_url(const char *place);

bool store_open(const char *place, enum store_access access, struct store **store,
                struct error *error);
/* For the owner of a URL: creates and locks its data folder as store_open() would. */
bool store_claim_folder(struct store *store, const char *folder, struct error *error);
/* Finishes the queued writes. Accepts NULL. */
void store_close(struct store *store);

/* Transactions */

typedef bool store_work(struct tx *tx, void *context, struct error *error);

bool store_read(struct store *store, store_work *work, void *context, struct error *error);
/* For work that needs no snapshot. It spares a server two statements and a message. */
bool store_glance(struct store *store, store_work *work, void *context, struct error *error);

enum tx_scope {
    SCOPE_IN_TURN,  /* no other write of this scope runs beside it, but uploads and folds do */
    SCOPE_OWN_ROWS, /* any may run beside it. Only for the functions below that say so */
    SCOPE_ALONE,    /* no other write runs beside it */
    SCOPE_READ,
    SCOPE_GLANCE, /* a read whose statements may each see a later snapshot */
};

/* The caller owns it until `done` is called. That runs on a writer's thread, and must not block. */
struct write {
    store_work *work;
    void *context;
    const char *device; /* for SCOPE_OWN_ROWS: the one that the work locks, if any */
    /*
     * In place of the work. It fails with ERROR_CONFLICT if the member changed since it was read,
     * ERROR_QUOTA past the token's quota, and ERROR_TOO_LARGE past the device's limits. An agent
     * gets ERROR_FORBIDDEN if its upload is not wanted, and ERROR_NOT_FOUND if the store lacks its
     * base.
     */
    const struct upload_record *upload;
    void (*done)(struct write *write);
    enum tx_scope scope;   /* of the work */
    bool has_followers;    /* more are on their way, and may as well share its commit */
    size_t being_prepared; /* other uploads, which may soon follow */

    bool ok; /* the change is durable. A write that fails changes nothing */
    struct error error;
    struct write *next;
};

void store_write_later(struct store *store, struct write *write);
/* The same, but waits, and so needs no `done`. */
bool store_write_now(struct store *store, const struct write *write, struct error *error);
/* For the usual case, which is work in turn. */
bool store_write(struct store *store, store_work *work, void *context, struct error *error);
/* Rises with each of this process's commits, before anyone is told of it. */
int64_t store_write_count(struct store *store);

typedef bool store_chore(void *context, struct error *error);
/*
 * Does the chore, unless another daemon is doing one of that name. The claim of a daemon that
 * freezes expires, so the chore may still be done twice.
 */
bool store_alone(struct store *store, const char *name, store_chore *chore, void *context,
                 struct error *error);

/* The database as a whole */

/* Fails if the database does not answer, or would take no upload. */
bool store_check_ready(struct store *store, struct error *error);
bool store_usage(struct tx *tx, struct usage *usage, struct error *error);
/* Fills only the journal's figures, which is much quicker. */
bool store_journal_usage(struct tx *tx, struct usage *usage, struct error *error);
bool store_count_devices(struct tx *tx, int64_t *count, struct error *error);
/* Erases what is left of deleted keys, gives some free space back, and says if there is more. */
bool store_compact(struct store *store, bool *more, struct error *error);
/* Moves the write-ahead log into the database and empties it, unless a reader still needs it. */
bool store_checkpoint(struct store *store, struct error *error);
/* Checks pages, indexes and references. ERROR_CORRUPT names the first fault. */
bool store_check(struct tx *tx, struct error *error);
/* Writes a consistent copy to a new file. Uploads go on meanwhile. */
bool store_backup(const char *place, const char *file, struct error *error);
/* Checks a backup, and fills a folder without a database, or an empty database, from it. */
bool store_restore(const char *file, const char *place, struct error *error);
/* Does that from the database of a data folder that no daemon is using. */
bool store_move(const char *folder, const char *url, struct error *error);

/* For a verification */

/* Orphans are samples of no member, and tallies of no stream. */
bool store_count_orphans(struct tx *tx, int64_t *count, struct error *error);
bool store_remove_orphans(struct tx *tx, struct error *error);
/* The name is NULL if the device was removed. */
bool store_name_device(struct tx *tx, int64_t device, struct arena *arena, const char **name,
                       struct error *error);
bool store_write_roster(struct tx *tx, int64_t member, struct span roster, struct error *error);
bool store_list_dex_entries(struct tx *tx, struct arena *arena, struct dex_entry_uses *entries,
                            struct error *error);
bool store_list_results(struct tx *tx, int64_t job, struct arena *arena, struct id_rows *results,
                        struct error *error);

/* Builds and their code */

/* Sorted by name. */
bool store_list_builds(struct tx *tx, struct arena *arena, struct build_rows *builds,
                       struct error *error);
/* ERROR_NOT_FOUND if there is none. */
bool store_find_build(struct tx *tx, const char *name, int64_t *build, struct error *error);
/* Notes activity, and creates the build if it is new. */
bool store_touch_build(struct tx *tx, const char *name, int64_t now, int64_t *build,
                       struct error *error);
/* Hides the build at once. Its rows go with store_purge(). */
bool store_remove_build(struct tx *tx, const char *name, struct error *error);
/* Deletes a slice of what removed builds and revoked tokens left, and says whether there is more.
 */
bool store_purge(struct tx *tx, bool *more, struct error *error);

/* Keeps a dex entry for a jar that store_add_jar() will soon name it in. */
bool store_put_dex_entry(struct tx *tx, const struct dex_entry_row *entry, struct error *error);
/* A jar replaces the one of its name, unless either is an update. */
bool store_add_jar(struct tx *tx, int64_t build, const struct new_jar *jar, enum jar_change *change,
                   struct error *error);
/*
 * Whether adding the jar would change the code, name, role or mapping of a file that samples rely
 * on: the build's own samples, or any build's if that is the only copy of the code or its mapping
 * changes.
 */
bool store_jar_displaces_used(struct tx *tx, int64_t build, const struct new_jar *jar,
                              bool *displaces, struct error *error);
/* Gives the role of the platform's jar of that name, or NULL if there is no such jar. */
bool store_find_jar_role(struct tx *tx, int64_t build, const char *name, struct arena *arena,
                         const char **role, struct error *error);
/*
 * Removes every version of the file. A NULL package means the file that has no package, or else the
 * only app's file of that name.
 */
bool store_remove_jar(struct tx *tx, int64_t build, const char *package, const char *name,
                      struct error *error);
/* Whether any build has code of the package with a mapping. */
bool store_package_has_mapping(struct tx *tx, const char *package, bool *found,
                               struct error *error);
/* The build's own jars before its updates, each by name and then position. */
bool store_list_dex_files(struct tx *tx, int64_t build, const char *package, struct arena *arena,
                          struct dex_file_rows *files, struct error *error);
/*
 * The app's files from any build that have a checksum of this build's samples for it; for the
 * unnamed app, any app's. A version is a build's own files for the app, or one update. They come
 * by version, name and position.
 */
bool store_list_used_app_files(struct tx *tx, int64_t build, const char *package,
                               struct arena *arena, struct dex_file_rows *files,
                               struct error *error);

/*
 * For each checksum in the stream that neither build's jars have, one platform jar of any build
 * that has it. They are given as updates.
 */
bool store_list_borrowed_jars(struct tx *tx, int64_t stream, int64_t build, int64_t other_build,
                              struct arena *arena, struct dex_file_rows *files,
                              struct error *error);

/* Uploads and removals */

/*
 * Asks for the streams that the upload may go to, with what its device has in each. The answers to
 * all that were asked are there after store_await(), which takes one round trip.
 */
bool store_ask_destinations(struct tx *tx, const struct upload_record *upload, struct arena *arena,
                            struct destinations *destinations, struct error *error);
bool store_await(struct tx *tx, struct error *error);

/* The one of a record that has its stream, or NULL if that stream is new. */
const struct destination *destinations_find(struct destinations destinations,
                                            const struct upload_record *upload);
/* Completes a record that has its stream and its changes. */
bool upload_record_prepare(struct upload_record *upload, struct destinations destinations,
                           struct error *error);

typedef void old_sample_visitor(void *context, size_t upload, struct sample_change *change,
                                struct span old);
/* Visits the changes of prepared uploads that have a stored sample, with the upload's index. */
bool store_read_old_samples(struct tx *tx, struct upload_record *const *uploads, size_t count,
                            old_sample_visitor *visit, void *context, struct error *error);

/* Deletes the device, and journals the withdrawal of its samples. ERROR_NOT_FOUND if unknown. */
bool store_remove_device(struct tx *tx, const char *name, struct error *error);
/* Deletes the slots, streams, tokens, jobs and dex entries that nothing needs any more. */
bool store_sweep(struct tx *tx, struct error *error);

/* Streams */

/* Sorted by kind and package. */
bool store_list_streams(struct tx *tx, int64_t build, struct arena *arena,
                        struct stream_rows *streams, struct error *error);
/* `stream->id` is 0 if there is none. */
bool store_find_stream(struct tx *tx, int64_t build, const char *kind, const char *package,
                       struct arena *arena, struct stream_row *stream, struct error *error);
/* The apps whose code the build's boot profiles have samples of, and on request all of its own. */
bool store_list_registered_apps(struct tx *tx, int64_t build, bool also_own, struct arena *arena,
                                struct name_rows *packages, struct error *error);
/* Sorted by number. */
bool store_list_slots(struct tx *tx, int64_t stream, struct arena *arena, struct slot_rows *slots,
                      struct error *error);
/* Whether a device has the label, or an enrol token gives it. */
bool store_label_is_in_use(struct tx *tx, struct label label, bool *used, struct error *error);
/* Gives the ids of the devices with that label, sorted. */
bool store_list_labelled_devices(struct tx *tx, struct label label, struct arena *arena,
                                 struct id_rows *devices, struct error *error);

/* The stream's members that have no sample of more than `max_bytes`. Sorted. */
bool store_list_small_members(struct tx *tx, int64_t stream, int64_t max_bytes, struct arena *arena,
                              struct id_rows *members, struct error *error);

typedef bool member_visitor(void *context, const struct member_row *member, struct error *error);
bool store_each_member(struct tx *tx, int64_t stream, member_visitor *visit, void *context,
                       struct error *error);

typedef bool roster_visitor(void *context, size_t number, struct roster roster,
                            struct error *error);
/* Visits each member's roster, with the member's index in `members`. The sizes may be left empty.
 */
bool store_each_roster(struct tx *tx, const int64_t *members, size_t count, bool with_sizes,
                       roster_visitor *visit, void *context, struct error *error);

/* Samples and tallies come in the order of their slots. */
typedef bool blob_visitor(void *context, const struct blob_row *row, struct error *error);
bool store_each_sample(struct tx *tx, int64_t member, blob_visitor *visit, void *context,
                       struct error *error);
/* Only those in the slots from `first` up to `end`. */
bool store_each_sample_between(struct tx *tx, int64_t member, int64_t first, int64_t end,
                               blob_visitor *visit, void *context, struct error *error);
bool store_each_tally(struct tx *tx, int64_t stream, int64_t shard, blob_visitor *visit,
                      void *context, struct error *error);
/* These two read only the slots whose byte in `wanted` is 1. */
bool store_each_wanted_sample(struct tx *tx, int64_t member, struct span wanted,
                              blob_visitor *visit, void *context, struct error *error);
bool store_each_wanted_tally(struct tx *tx, int64_t stream, struct span wanted, blob_visitor *visit,
                             void *context, struct error *error);
/* Visits the journal. Stops after the row that passes `max_bytes`. Adds its rows to `rows`. */
bool store_each_change(struct tx *tx, int64_t stream, int64_t shard, size_t max_bytes,
                       blob_visitor *visit, void *context, struct journal_rows *rows,
                       struct error *error);
/*
 * Spares round trips, if the next reads are store_each_tally() and then store_each_change() of each
 * shard that is announced, in their order.
 */
bool store_announce_fold(struct tx *tx, int64_t stream, int64_t shard, size_t max_bytes,
                         struct error *error);

/* The shards with rows in the journal: of one stream, or of all for 0. Sorted. */
bool store_list_backlog(struct tx *tx, int64_t stream, struct arena *arena,
                        struct backlog_rows *backlog, struct error *error);
/*
 * Deletes the journal rows, which it sorts, and writes the tallies. ERROR_CONFLICT if another fold
 * came first. It may have SCOPE_OWN_ROWS.
 */
bool store_commit_fold(struct tx *tx, struct fold_record *fold, struct error *error);
/* Deletes a slice of the slots that have lost their last sample, and says if there may be more. */
bool store_drop_empty_slots(struct tx *tx, bool *more, struct error *error);
/* Empties the stream's tallies and journal, and writes these in their place. In SCOPE_ALONE. */
bool store_replace_tallies(struct tx *tx, int64_t stream, const struct blob_row *tallies,
                           size_t count, struct error *error);

/* Jobs and results */

/* `job->id` is 0 if it has never run. */
bool store_find_job(struct tx *tx, const struct job_key *key, struct arena *arena,
                    struct job_row *job, struct error *error);
/* Sorted by name, build, kind and package. */
bool store_list_jobs(struct tx *tx, struct arena *arena, struct job_rows *jobs,
                     struct error *error);
/*
 * Notes a run and keeps its result, if it has one. That replaces any held result of the job.
 * ERROR_CONFLICT if the job has gained a result since the run read, since that may be of later
 * samples.
 */
bool store_commit_run(struct tx *tx, const struct run_record *run, int64_t *result,
                      struct error *error);
/* The job's newest result, or the held one. `result->id` is 0 if there is none. */
bool store_find_result(struct tx *tx, const struct job_key *key, bool held, struct arena *arena,
                       struct result_row *result, struct error *error);
/* What a fetch gets: the pinned result, or else the newest. */
bool store_find_current_result(struct tx *tx, const struct job_key *key, struct arena *arena,
                               struct result_row *result, struct error *error);
/* Makes a held result the newest one. */
bool store_release_result(struct tx *tx, int64_t result, struct error *error);
/* Sorted by name, and without their content. */
bool store_list_result_files(struct tx *tx, int64_t result, struct arena *arena,
                             struct result_file_rows *files, struct error *error);
/* Appends the file. ERROR_NOT_FOUND if there is none. */
bool store_read_result_file(struct tx *tx, int64_t result, const char *name, struct buffer *out,
                            struct error *error);
/* Deletes the results past each job's last `keep`, but none that is newest, pinned or held. */
bool store_remove_old_results(struct tx *tx, int64_t keep, struct error *error);

bool store_list_schedules(struct tx *tx, struct arena *arena, struct schedule_rows *schedules,
                          struct error *error);

/* Tokens, stored files and the audit trail */

/* ERROR_CONFLICT if the name is taken. */
bool store_add_token(struct tx *tx, const struct token_row *token, const char *sha256,
                     struct error *error);
/* Fills a row for each of up to 512 digests, in one round trip. An unknown one gets the id 0. */
bool store_find_tokens(struct tx *tx, const struct digest *digests, size_t count,
                       struct arena *arena, struct token_row *tokens, struct error *error);
/* `token->id` is 0 if it is gone. */
bool store_get_token(struct tx *tx, int64_t id, struct arena *arena, struct token_row *token,
                     struct error *error);
bool store_list_tokens(struct tx *tx, struct arena *arena, struct token_rows *tokens,
                       struct error *error);
/* This and the others that take a name give ERROR_NOT_FOUND for an unknown one. */
bool store_revoke_token(struct tx *tx, const char *name, struct error *error);

bool store_put_file(struct tx *tx, const char *name, struct span content, int64_t now,
                    struct error *error);
bool store_has_file(struct tx *tx, const char *name, bool *found, struct error *error);
bool store_get_file(struct tx *tx, const char *name, struct arena *arena, struct file_row *file,
                    struct error *error);
/* Without their content. */
bool store_list_files(struct tx *tx, struct arena *arena, struct file_rows *files,
                      struct error *error);
bool store_remove_file(struct tx *tx, const char *name, struct error *error);

bool store_audit(struct tx *tx, const char *actor, const char *action, const char *subject,
                 struct error *error);
/* The newest first, with ids below `before`. */
bool store_list_audit(struct tx *tx, int64_t before, int64_t limit, struct arena *arena,
                      struct audit_rows *actions, struct error *error);

#endif
