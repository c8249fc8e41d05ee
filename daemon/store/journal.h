/*
 * Writes changes to the journal, a row for each shard. Within one transaction.
 *
 * A new member's changes are just its samples, so its rows point at them and hold no copy.
 */
#ifndef FLEETPROF_STORE_JOURNAL_H
#define FLEETPROF_STORE_JOURNAL_H

#include "store/store.h"

/* Set the first three, and zero the rest. */
struct journal_writer {
    struct tx *tx;
    int64_t stream;
    int64_t new_member; /* or 0 */
    int64_t shard;
    size_t size;
    struct buffer entries;
};

/* A blob_visitor. Changes in the order of their slots make the fewest rows. */
bool journal_append(void *writer, const struct blob_row *change, struct error *error);
/* Writes the last row if all is `ok` so far, and frees the writer. */
bool journal_finish(struct journal_writer *writer, bool ok, struct error *error);

/* Gives the rows that point at the member's samples their own copy. Before those samples change. */
bool journal_detach(struct tx *tx, int64_t member, struct error *error);

#endif
