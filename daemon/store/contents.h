/*
 * The bytes of results: their files, and the parts of their snapshots. Equal bytes are stored once,
 * by their SHA-256, however many results have them. The rules of store.h apply.
 */
#ifndef FLEETPROF_STORE_CONTENTS_H
#define FLEETPROF_STORE_CONTENTS_H

#include "store/store.h"

/* Stores the run's files and snapshot for a result that has just been made. */
bool store_put_contents(struct tx *tx, int64_t result, const struct run_record *run,
                        struct error *error);

/* What a result was made from. A part that is gone has no bytes. */
bool store_read_snapshot(struct tx *tx, int64_t result, struct arena *arena,
                         struct snapshot_row *snapshot, struct error *error);
/* These two leave the rest of the snapshot empty, and so spare reading the large counts. */
bool store_read_snapshot_voters(struct tx *tx, int64_t result, struct arena *arena,
                                struct snapshot_row *snapshot, struct error *error);
bool store_read_snapshot_setting(struct tx *tx, int64_t result, struct arena *arena,
                                 struct snapshot_row *snapshot, struct error *error);

/* Deletes a slice of the bytes that only deleted results had, and says whether there may be more.
 */
bool store_purge_contents(struct tx *tx, bool *more, struct error *error);

/* For a verification */

/* Sorted by name, and without their content. */
bool store_list_snapshot_parts(struct tx *tx, int64_t result, struct arena *arena,
                               struct result_file_rows *parts, struct error *error);
/* Appends the bytes with that digest. ERROR_CORRUPT if there are none. */
bool store_read_content(struct tx *tx, const char *sha256, struct buffer *out, struct error *error);
/* Strays are bytes that no result has, and that no purge would find. */
bool store_count_stray_contents(struct tx *tx, int64_t *count, struct error *error);
bool store_remove_stray_contents(struct tx *tx, struct error *error);

#endif
