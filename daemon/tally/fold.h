/*
 * Applies the journal to the tallies. The counting is done on a snapshot, so the writer only has to
 * store the outcome. Folds may run at once; the later of two over the same rows is dropped.
 * These block; any thread but the loop's.
 */
#ifndef FLEETPROF_TALLY_FOLD_H
#define FLEETPROF_TALLY_FOLD_H

#include "store/store.h"
#include "tally/tally_batch.h"

/* Folds what is waiting: of one stream, or of all for 0. */
bool fold_backlog(struct store *store, int64_t stream, struct error *error);
/* Folds each shard that has `least_bytes` or more waiting, unless another daemon is at it. */
bool fold_a_share(struct store *store, int64_t least_bytes, struct error *error);
/* Folds all without waiting for this process's other folds, as another daemon would not. */
bool fold_out_of_turn(struct store *store, struct error *error);

/*
 * Fills the empty `batch`, by slot, with a stream's tallies as they would be after a fold. Unless
 * `wanted` is NULL, it has a byte for each slot, and only those with a 1 are read.
 */
bool fold_in_memory(struct tx *tx, int64_t stream, const struct span *wanted,
                    struct tally_batch *batch, struct error *error);

#endif
