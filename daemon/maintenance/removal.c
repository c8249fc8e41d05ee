/*
 * A removal on request first takes effect, in one write with its audit row. It then erases the
 * traces, in slices, so that uploads go on meanwhile. If that fails or the daemon stops, the
 * removal still holds, and the upkeep erases the rest.
 */
#include "maintenance/removal.h"

#include "store/agents.h"
#include "store/contents.h"
#include "tally/fold.h"

enum {
    MAX_CONFLICTS = 8
};

struct removal {
    const char *name;
    const char *actor;
    int64_t *devices; /* gets how many a token takes along */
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

    if (!store_remove_build(tx, removal->name, error)) {
        return false;
    }
    return store_audit(tx, removal->actor, "build remove", removal->name, error);
}

static bool dismiss_agents(struct tx *tx, void *context, struct error *error)
{
    const struct removal *removal = context;

    if (!store_dismiss_agents(tx, removal->name, removal->devices, error)) {
        return false;
    }
    return store_audit(tx, removal->actor, "token revoke --remove-devices", removal->name, error);
}

bool purge_and_sweep(struct tx *tx, void *more, struct error *error)
{
    if (!store_purge(tx, more, error)) {
        return false;
    }
    /* A sweep looks at much that a slice has not touched, so it follows only the last. */
    if (*(bool *)more) {
        return true;
    }
    if (!store_sweep(tx, error)) {
        return false;
    }
    /* Last, since both of those delete results. */
    return store_purge_contents(tx, more, error);
}

static bool purge_all(struct store *store, struct error *error)
{
    int conflicts = 0;

    for (bool more = true; more;) {
        if (store_write(store, purge_and_sweep, &more, error)) {
            continue;
        }
        /* A slice that has lost a deadlock can simply be done again. */
        conflicts++;
        if (error->code != ERROR_CONFLICT || conflicts > MAX_CONFLICTS) {
            return false;
        }
        more = true;
    }
    return true;
}

/* Free pages and the log still hold what was removed, and a busy daemon has no pause to tidy in. */
static bool erase_traces(struct store *store, struct error *error)
{
    if (!purge_all(store, error)) {
        return false;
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
    if (!store_write(store, delete_device, &(struct removal){name, actor, NULL}, error)) {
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
    if (!store_write(store, hide_build, &(struct removal){name, actor, NULL}, error)) {
        return false;
    }
    if (!erase_traces(store, error)) {
        return fail_after_removal(name, error);
    }
    return true;
}

bool remove_token_with_devices(struct store *store, const char *name, const char *actor,
                               int64_t *devices, struct error *error)
{
    if (!store_write(store, dismiss_agents, &(struct removal){name, actor, devices}, error)) {
        return false;
    }
    if (!purge_all(store, error)) {
        return error_wrap(error, "\"%s\" is revoked, but its devices are not removed yet", name);
    }
    if (!fold_backlog(store, 0, error) || !erase_traces(store, error)) {
        return fail_after_removal(name, error);
    }
    return true;
}
