/*
 * Writes changes to the journal, a row for each shard. Within one transaction.
 *
 * A new member's changes are just its samples, so its rows point at them and hold no copy.
 */
#ifndef FLEETPROF_STORE_INTERNAL_H
#define FLEETPROF_STORE_INTERNAL_H

#include "archive/compress.h"
#include "store/sql.h"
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

/* For the store's own files, in the caller's transaction. */

/*
 * Fails with "there is no WHAT", and then those of `names` that are nearest to `name`, or else
 * `advice`.
 */
bool no_such_name(struct tx *tx, const char *what, const char *name, struct sql names,
                  const char *advice, struct error *error);

/* Deflated content from the database, where a fault is damage and not a sender's bad file. */

/* Comes before any memory is spent on `size`. */
static inline bool packed_check_size(struct span packed, int64_t size, struct error *error)
{
    return (uint64_t)size / DEFLATE_MAX_RATIO <= packed.size ||
           error_set(error, ERROR_CORRUPT, "a stored file's size is damaged");
}

static inline bool packed_inflate(struct span packed, uint8_t *out, size_t size,
                                  struct error *error)
{
    return inflate_exactly(packed, out, size, error) ||
           (error->code == ERROR_BAD_FILE &&
            error_set(error, ERROR_CORRUPT, "a stored file is damaged"));
}

#endif
