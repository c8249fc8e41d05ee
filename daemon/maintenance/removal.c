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
    return store_remove_device(tx, removal->name, error) &&
           store_audit(tx, removal->actor, "device remove", removal->name, error);
}

static bool hide_build(struct tx *tx, void *context, struct error *error)
{
    const struct removal *removal = context;
    int64_t build;

    return store_find_build(tx, removal->name, &build, error) &&
           store_remove_build(tx, build, error) &&
           store_audit(tx, removal->actor, "build remove", removal->name, error);
}

static bool clear_away(struct tx *tx, void *more, struct error *error)
{
    return store_purge(tx, more, error) && store_sweep(tx, clock_now(), error);
}

/* Free pages and the log still hold what was removed, and a busy daemon has no pause to tidy in. */
static bool erase_traces(struct store *store, struct error *error)
{
    bool ok = true;

    for (bool more = true; ok && more;) {
        ok = store_write(store, clear_away, &more, error);
    }
    for (bool more = true; ok && more;) {
        ok = store_compact(store, &more, error);
    }
    return ok && store_checkpoint(store, error);
}

/* Trying again would only find nothing to remove. The upkeep finishes the work. */
static bool fail_after_removal(const char *name, struct error *error)
{
    return error_wrap(error, "\"%s\" is removed, but its traces are not erased yet", name);
}

bool remove_device(struct store *store, const char *name, const char *actor, struct error *error)
{
    return store_write(store, delete_device, &(struct removal){name, actor}, error) &&
           ((fold_backlog(store, 0, error) && erase_traces(store, error)) ||
            fail_after_removal(name, error));
}

bool remove_build(struct store *store, const char *name, const char *actor, struct error *error)
{
    return store_write(store, hide_build, &(struct removal){name, actor}, error) &&
           (erase_traces(store, error) || fail_after_removal(name, error));
}

struct expiry {
    const struct retention *retention;
    int64_t now;
    size_t devices;
    bool more;
};

static bool hide_idle_builds(struct tx *tx, int64_t time, struct error *error)
{
    struct arena arena = {0};
    struct build_rows builds;
    bool ok = store_list_builds(tx, &arena, &builds, error);

    for (size_t i = 0; ok && i < builds.count; i++) {
        const struct build_row *build = &builds.at[i];
        if (build->last_active < time) {
            ok = store_expire_build(tx, build->id, error) &&
                 store_audit(tx, RETENTION_ACTOR, "build remove", build->name, error);
        }
    }
    arena_fini(&arena);
    return ok;
}

static bool expire(struct tx *tx, void *context, struct error *error)
{
    struct expiry *expiry = context;
    struct retention keep = *expiry->retention;

    return (!keep.silent_devices ||
            store_remove_silent_devices(tx, expiry->now - keep.silent_devices, &expiry->devices,
                                        error)) &&
           (!keep.idle_builds || hide_idle_builds(tx, expiry->now - keep.idle_builds, error)) &&
           ((!keep.old_results && !keep.results_per_job) ||
            store_remove_old_results(tx, keep.old_results ? expiry->now - keep.old_results : 0,
                                     keep.results_per_job ? keep.results_per_job : INT64_MAX,
                                     error)) &&
           clear_away(tx, &expiry->more, error);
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
