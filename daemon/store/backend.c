#include "store/backend.h"

#include "store/backend.h"
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool store_is_url(const char *place)
{
    struct span text = span_of_text(place);
    return span_has_prefix(text, "postgresql://") || span_has_prefix(text, "postgres://");
}

bool locate(const char *place, struct arena *arena, struct location *location, struct error *error)
{
    if (!store_is_url(place)) {
        *location =
            (struct location){&sqlite_backend, arena_printf(arena, "%s%s/fleetprof.db",
                                                            sqlite_path_prefix(place), place)};
    } else {
#ifdef HAVE_LIBPQ
        *location = (struct location){&postgresql_backend, arena_text(arena, place)};
#else
        return error_set(
            error, ERROR_INVALID,
            "this build has no PostgreSQL; install libpq's headers and build it again");
#endif
    }
    return location->address || error_no_memory(error);
}

bool folder_sync_entry(const char *path, struct error *error)
{
    char copy[PATH_MAX];

    (void)snprintf(copy, sizeof copy, "%s", path);
    const char *parent = dirname(copy);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || error_system(error, parent);
    if (fd >= 0) {
        close(fd);
    }
    return ok;
}

static bool make_folders(const char *folder, struct error *error)
{
    char path[PATH_MAX];

    for (size_t end = 0; folder[end];) {
        end += strspn(folder + end, "/");
        end += strcspn(folder + end, "/");
        (void)snprintf(path, sizeof path, "%.*s", (int)end, folder);
        if (mkdir(path, S_IRWXU) == 0 ? !folder_sync_entry(path, error)
                                      : errno != EEXIST && !error_system(error, path)) {
            return false;
        }
    }
    return true;
}

bool folder_claim(const char *folder, int *lock, struct error *error)
{
    *lock = -1;
    if (!make_folders(folder, error)) {
        return false;
    }
    *lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock >= 0 && flock(*lock, LOCK_EX | LOCK_NB) == 0) {
        return true;
    }
    return errno == EWOULDBLOCK
               ? error_set(error, ERROR_CONFLICT, "%s is in use by another fleetprofd", folder)
               : error_system(error, folder);
}
