#include "tally/tally_batch.h"

/* Settling rewrites the tallies, so a batch also grows with them, to keep the total cost linear. */
enum {
    SMALLEST_BATCH = 24 << 20
};

void ledger_fini(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        buffer_fini(&ledger->accounts.at[i].tally);
        vec_free(&ledger->accounts.at[i].waiting);
    }
    vec_free(&ledger->accounts);
    arena_fini(&ledger->waiting_blobs);
    buffer_fini(&ledger->settled);
    scratch_fini(&ledger->scratch);
}

static struct account *reach(struct ledger *ledger, size_t number)
{
    while (ledger->accounts.count <= number) {
        if (!vec_push(&ledger->accounts, (struct account){0})) {
            return NULL;
        }
    }
    return &ledger->accounts.at[number];
}

static bool set_tally(struct ledger *ledger, struct account *account, struct span tally,
                      struct error *error)
{
    ledger->tally_bytes += tally.size - account->tally.size;
    account->tally.size = 0;
    buffer_append(&account->tally, tally.data, tally.size);
    return buffer_check(&account->tally, error);
}

bool ledger_open(struct ledger *ledger, size_t account, struct span tally, int64_t samples,
                 struct error *error)
{
    struct account *opened = reach(ledger, account);
    if (!opened) {
        return error_no_memory(error);
    }
    opened->samples += samples;
    return set_tally(ledger, opened, tally, error);
}

static bool wait_for_settling(struct account *account, struct term term, struct error *error)
{
    return vec_push(&account->waiting, term) || error_no_memory(error);
}

bool ledger_post(struct ledger *ledger, size_t account, int samples, struct span blob,
                 struct error *error)
{
    struct account *posted = reach(ledger, account);
    struct term term = {samples < 0 ? TERM_SUBTRACT_SAMPLE : TERM_ADD_SAMPLE, blob};

    if (!posted) {
        return error_no_memory(error);
    }
    /* The tally goes first: its keys are then numbered in order, and need no sorting later. */
    if (posted->waiting.count == 0 && posted->tally.size > 0 &&
        !wait_for_settling(posted, (struct term){TERM_ADD_TALLY, buffer_span(&posted->tally)},
                           error)) {
        return false;
    }
    if (!arena_keep(&ledger->waiting_blobs, &term.blob, error) ||
        !wait_for_settling(posted, term, error)) {
        return false;
    }
    posted->samples += samples;
    posted->changed = true;
    return ledger->waiting_blobs.total < MAX(SMALLEST_BATCH, 2 * ledger->tally_bytes) ||
           ledger_settle(ledger, error);
}

bool ledger_settle(struct ledger *ledger, struct error *error)
{
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        struct account *account = &ledger->accounts.at[i];
        if (account->waiting.count == 0) {
            continue;
        }
        ledger->settled.size = 0;
        if (!ledger->kind->fold(&ledger->scratch, account->waiting.at, account->waiting.count,
                                &ledger->settled, error) ||
            !set_tally(ledger, account, buffer_span(&ledger->settled), error)) {
            return false;
        }
        vec_free(&account->waiting);
    }
    arena_fini(&ledger->waiting_blobs);
    return true;
}

const struct account *ledger_account(const struct ledger *ledger, size_t account)
{
    bool used = account < ledger->accounts.count && ledger->accounts.at[account].samples > 0;
    return used ? &ledger->accounts.at[account] : NULL;
}
