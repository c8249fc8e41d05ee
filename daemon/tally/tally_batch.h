/*
 * Numbered tallies in memory, and changes waiting to be applied to them. Changes arrive device by
 * device but are cheap to count only tally by tally, so they are settled in batches.
 *
 * Zero it and set `kind`. It copies the blobs that it is given. One thread at a time.
 */
#ifndef FLEETPROF_TALLY_TALLY_BATCH_H
#define FLEETPROF_TALLY_TALLY_BATCH_H

#include "base/arena.h"
#include "tally/stream_kind.h"

struct account {
    struct buffer tally; /* no bytes until it is opened or settled */
    int64_t samples;
    bool changed;
    VEC(struct term) waiting;
};

struct ledger {
    const struct kind *kind;
    VEC(struct account) accounts;
    size_t tally_bytes;
    struct arena waiting_blobs;
    struct buffer settled;
    struct scratch scratch;
};

void ledger_fini(struct ledger *ledger);

/* Gives an account its opening tally. */
bool ledger_open(struct ledger *ledger, size_t account, struct span tally, int64_t samples,
                 struct error *error);

/* `samples` is 1 for a new sample, 0 for what was added to one, and -1 for one withdrawn. */
bool ledger_post(struct ledger *ledger, size_t account, int samples, struct span blob,
                 struct error *error);

/* Brings every tally up to date. */
bool ledger_settle(struct ledger *ledger, struct error *error);

/* NULL unless the account has samples. */
const struct account *ledger_account(const struct ledger *ledger, size_t account);

#endif
