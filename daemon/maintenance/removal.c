/*
 * A removal on request first takes effect, in one write with its audit row. It then erases the
 * traces, in slices, so that uploads go on meanwhile. If that fails or the daemon stops, the
 * removal still holds, and the upkeep erases the rest.
 */
#include "maintenance/removal.h"

#include "base/clock.h"
#include "base/log.h"
#include "tally/fold.h"

#define RETENTION_ACTOR "retention"

struct removal {
    const char *name;
    const char *actor;
};

static bool delete_device(struct tx *tx, void *context, struct error *error)
{
    const struct removal *removal = context;

    if (!store_remove_device(tx, removal->name, error)) {
        return false;
    }
    return store_audit(tx, removal->actor, "device remove", removal->name, error);
}

static bool hide_build(struct tx *tx, void *context, struct error *error)
{
    const struct removal *removal = context;
    int64_t build;

    if (!store_find_build(tx, removal->name, &build, error)) {
        return false;
    }
    if (!store_remove_build(tx, build, error)) {
        return false;
    }
    return store_audit(tx, removal->actor, "build remove", removal->name, error);
}

static bool purge_and_sweep(struct tx *tx, void *more, struct error *error)
{
    if (!store_purge(tx, more, error)) {
        return false;
    }
    return store_sweep(tx, clock_now(), error);
}

/* Free pages and the log still hold what was removed, and a busy daemon has no pause to tidy in. */
static bool erase_traces(struct store *store, struct error *error)
{
    for (bool more = true; more;) {
        if (!store_write(store, purge_and_sweep, &more, error)) {
            return false;
        }
    }
    for (bool more = true; more;) {
        if (!store_compact(store, &more, error)) {
            return false;
        }
    }
    return store_checkpoint(store, error);
}

/* Says that the removal holds, since trying again would only find nothing to remove. */
static bool fail_after_removal(const char *name, struct error *error)
{
    return error_wrap(error, "\"%s\" is removed, but its traces are not erased yet", name);
}

bool remove_device(struct store *store, const char *name, const char *actor, struct error *error)
{
    if (!store_write(store, delete_device, &(struct removal){name, actor}, error)) {
        return false;
    }
    /* Its samples are in the journal until a fold has taken them out of the tallies. */
    if (!fold_backlog(store, 0, error) || !erase_traces(store, error)) {
        return fail_after_removal(name, error);
    }
    return true;
}

bool remove_build(struct store *store, const char *name, const char *actor, struct error *error)
{
    if (!store_write(store, hide_build, &(struct removal){name, actor}, error)) {
        return false;
    }
    if (!erase_traces(store, error)) {
        return fail_after_removal(name, error);
    }
    return true;
}

struct expiry {
    const struct retention *retention;
    int64_t now;
    size_t devices;
    bool more;
};

static bool expire_build(struct tx *tx, const struct build_row *build, struct error *error)
{
    if (!store_expire_build(tx, build->id, error)) {
        return false;
    }
    return store_audit(tx, RETENTION_ACTOR, "build remove", build->name, error);
}

static bool expire_idle_builds(struct tx *tx, int64_t time, struct error *error)
{
    struct arena arena = {0};
    struct build_rows builds;
    bool ok = store_list_builds(tx, &arena, &builds, error);

    for (size_t i = 0; ok && i < builds.count; i++) {
        if (builds.at[i].last_active < time) {
            ok = expire_build(tx, &builds.at[i], error);
        }
    }
    arena_fini(&arena);
    return ok;
}

static bool expire(struct tx *tx, void *context, struct error *error)
{
    struct expiry *expiry = context;
    struct retention keep = *expiry->retention;
    int64_t now = expiry->now;

    if (keep.silent_devices &&
        !store_remove_silent_devices(tx, now - keep.silent_devices, &expiry->devices, error)) {
        return false;
    }
    if (keep.idle_builds && !expire_idle_builds(tx, now - keep.idle_builds, error)) {
        return false;
    }
    if (keep.old_results || keep.results_per_job) {
        int64_t oldest = keep.old_results ? now - keep.old_results : 0;
        int64_t most = keep.results_per_job ? keep.results_per_job : INT64_MAX;
        if (!store_remove_old_results(tx, oldest, most, error)) {
            return false;
        }
    }
    return purge_and_sweep(tx, &expiry->more, error);
}

bool remove_expired(struct store *store, const struct retention *retention, int64_t now, bool *more,
                    struct error *error)
{
    struct expiry expiry = {.retention = retention, .now = now};
    bool ok = store_write(store, expire, &expiry, error);

    if (ok && expiry.devices > 0) {
        log_info("retention: removed %zu silent devices", expiry.devices);
    }
    *more = ok && (expiry.more || expiry.devices > 0);
    return ok;
}
