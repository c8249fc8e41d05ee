/*
 * Each step removes what has expired, and then folds the journal. Once the journal is empty and
 * uploads pause, it gives free space back. A step that fails is logged, and tried again later.
 *
 * A fold rewrites each tally that it touches, so it pays to let changes gather. A shard is folded
 * once it has gathered enough; and all are, once uploads pause or the journal is old or long.
 */
#include "maintenance/upkeep.h"

#include <malloc.h>

#include "base/clock.h"
#include "base/log.h"
#include "tally/fold.h"

#define STEP_EVERY (SECOND / 2)
#define QUIET_AFTER SECOND
#define FULL_FOLD_EVERY MINUTE
#define LONGEST_STEP MINUTE
#define RETRY_AFTER_FAILURE (5 * SECOND)

enum {
    FULL_SHARD_BYTES = 8 << 20,
    LONG_JOURNAL_BYTES = 512 << 20,
    LONG_JOURNAL_ROWS = 50000
};

static bool read_usage(struct tx *tx, void *usage, struct error *error)
{
    return store_usage(tx, usage, error);
}

static bool read_journal_usage(struct tx *tx, void *usage, struct error *error)
{
    return store_journal_usage(tx, usage, error);
}

static bool give_space_back(struct upkeep *upkeep, bool *more, struct error *error)
{
    struct usage usage;

    if (!store_compact(upkeep->store, more, error)) {
        return false;
    }
    if (!*more && !store_checkpoint(upkeep->store, error)) {
        return false;
    }
    /* Before the usage is read, so that the next step notices any write which that read misses. */
    upkeep->writes = store_write_count(upkeep->store);
    if (!store_read(upkeep->store, read_usage, &usage, error)) {
        return false;
    }
    malloc_trim(0); /* what the folds have freed */
    upkeep->tidy = !*more && usage.log_bytes == 0 && usage.journal_rows == 0;
    return true;
}

/* Measures the time since the last step, for the uptime. */
static void count_time(struct upkeep *upkeep, int64_t now)
{
    int64_t passed = now - upkeep->last_step;

    /* A longer gap is a machine that was frozen, and no device could be heard in that time. */
    if (upkeep->last_step != 0 && passed > 0 && passed <= LONGEST_STEP) {
        upkeep->expiry.passed += passed;
    }
    upkeep->last_step = now;
}

static bool expire(struct upkeep *upkeep, const struct retention *retention, int64_t now,
                   bool *more, struct error *error)
{
    if (upkeep->last_expiry != 0 &&
        llabs(now - upkeep->last_expiry) < retention_interval(retention)) {
        return true;
    }
    upkeep->tidy = false;
    if (!retention_step(upkeep->store, retention, &upkeep->expiry, error)) {
        return false;
    }
    *more = upkeep->expiry.unfinished;
    upkeep->last_expiry = *more ? 0 : now;
    return true;
}

static bool fold_or_tidy(struct upkeep *upkeep, int64_t now, bool *more, struct error *error)
{
    struct usage usage;

    if (!store_glance(upkeep->store, read_journal_usage, &usage, error)) {
        return false;
    }
    if (usage.newest_journal_row > upkeep->newest_journal_row) { /* perhaps another daemon's */
        upkeep->newest_journal_row = usage.newest_journal_row;
        upkeep->last_write = now;
    }
    bool quiet = llabs(now - upkeep->last_write) >= QUIET_AFTER;
    if (usage.journal_rows == 0) {
        upkeep->last_full_fold = now;
        if (!quiet || *more) {
            return true;
        }
        return give_space_back(upkeep, more, error);
    }
    bool is_old = llabs(now - upkeep->last_full_fold) >= FULL_FOLD_EVERY;
    bool is_long =
        usage.journal_bytes >= LONG_JOURNAL_BYTES || usage.journal_rows >= LONG_JOURNAL_ROWS;
    if (quiet || is_old || is_long) {
        upkeep->last_full_fold = now;
        return fold_a_share(upkeep->store, 0, error);
    }
    if (usage.journal_bytes < FULL_SHARD_BYTES) {
        return true;
    }
    return fold_a_share(upkeep->store, FULL_SHARD_BYTES, error);
}

int64_t upkeep_step(struct upkeep *upkeep, const struct retention *retention)
{
    int64_t now = clock_steady();
    struct error error;
    bool more = false;

    count_time(upkeep, now);
    if (store_write_count(upkeep->store) != upkeep->writes) {
        upkeep->last_write = now;
        upkeep->tidy = false;
    }
    bool ok = expire(upkeep, retention, now, &more, &error);
    if (ok && !upkeep->tidy) {
        ok = fold_or_tidy(upkeep, now, &more, &error);
    }
    /* The upkeep's own writes do not end a pause. */
    if (!upkeep->tidy) {
        upkeep->writes = store_write_count(upkeep->store);
    }
    if (!ok) {
        log_warning("upkeep: %s", error.message);
        return RETRY_AFTER_FAILURE;
    }
    return more ? 0 : STEP_EVERY;
}
