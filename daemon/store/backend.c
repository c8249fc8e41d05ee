#include "store/backend.h"

#include "store/schema.h"

bool schema_check_version(int64_t version, enum connect_mode mode, struct error *error)
{
    if (version > schema_version) {
        return error_set(error, ERROR_INVALID,
                         "a newer release wrote it (schema %lld, and this one knows %d); upgrade "
                         "fleetprof, or restore a backup",
                         (long long)version, schema_version);
    }
    if (mode == CONNECT_BACKUP && version == 0) {
        return error_set(error, ERROR_INVALID, "it is empty");
    }
    return mode != CONNECT_READER || version == schema_version ||
           error_set(error, ERROR_INVALID,
                     "it is empty or from an older release; start fleetprofd on it first");
}

void tx_disconnect(struct tx *tx)
{
    if (tx) {
        tx->backend->disconnect(tx);
    }
}

bool tx_run(struct tx *tx, store_work *work, void *context, struct error *error)
{
    bool ok = work(tx, context, error);
    /* What the work made of a failed statement's outcome is beside the point. */
    return tx->backend->settle(tx, error) && ok;
}

bool tx_commit(struct tx *tx, struct error *error)
{
    return tx->backend->settle(tx, error) && sql_run(tx, SQL("COMMIT"), error) &&
           tx->backend->settle(tx, error);
}

bool tx_roll_back(struct tx *tx)
{
    struct error ignored;

    tx->backend->settle(tx, &ignored);
    if (tx->backend->in_transaction(tx)) {
        sql_run(tx, SQL("ROLLBACK"), &ignored);
        tx->backend->settle(tx, &ignored);
    }
    return !tx->backend->in_transaction(tx) && tx->backend->is_alive(tx);
}

bool store_usage(struct tx *tx, struct usage *usage, struct error *error)
{
    return sql_row(tx, SQL("SELECT max(id), count(*), sum(size) FROM journal"), "iii", NULL, usage,
                   error) &&
           tx->backend->measure(tx, usage, error);
}

bool store_count_devices(struct tx *tx, int64_t *count, struct error *error)
{
    return sql_integer(tx, SQL("SELECT count(*) FROM devices"), count, error);
}

bool store_ping(struct tx *tx, struct error *error)
{
    int64_t build;
    return sql_integer(tx, SQL("SELECT max(id) FROM builds"), &build, error);
}

static bool compact(struct tx *tx, void *more, struct error *error)
{
    return !tx->backend->compact || tx->backend->compact(tx, more, error);
}

bool store_compact(struct store *store, bool *more, struct error *error)
{
    *more = false;
    return store_write(store, compact, more, error);
}

bool store_check(struct tx *tx, struct error *error)
{
    return !tx->backend->check || tx->backend->check(tx, error);
}
