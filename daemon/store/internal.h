/* What the store's files of statements share. All of it runs in the caller's transaction. */
#ifndef FLEETPROF_STORE_INTERNAL_H
#define FLEETPROF_STORE_INTERNAL_H

#include "store/sql.h"

/* The id of a sample or a tally: its member's or stream's id, and then its slot. */
static inline int64_t slot_id(int64_t owner, int64_t slot)
{
    return (owner << SLOT_BITS) + slot;
}

/* The members of a struct dex_file_row that every query of them fills. */
#define DEX_FILE_MEMBERS                                                                           \
    entry, header_offset, checksum, other_checksum, position, jar, role, is_update, jar_digest,    \
        mapping

/* Visits the rows of a query whose columns are a slot, samples, a revision and a blob. */
bool each_blob(struct tx *tx, struct sql sql, blob_visitor *visit, void *context,
               struct error *error);

/*
 * Fails with "there is no WHAT", and then those of `names` that are nearest to `name`, or else
 * `advice`.
 */
bool no_such_name(struct tx *tx, const char *what, const char *name, struct sql names,
                  const char *advice, struct error *error);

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
