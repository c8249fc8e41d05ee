/* What the back ends share: the schema's version, ending transactions, and the data folder. */
#include "store/backend.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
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
    if ((mode == CONNECT_READER || mode == CONNECT_LANE) && version != schema_version) {
        return error_set(error, ERROR_INVALID,
                         "it is empty or from an older release; start fleetprofd on it first");
    }
    return true;
}

void tx_disconnect(struct tx *tx)
{
    if (tx) {
        vec_free(&tx->asked);
        tx->backend->disconnect(tx);
    }
}

bool tx_run(struct tx *tx, store_work *work, void *context, struct error *error)
{
    bool ok = work(tx, context, error);

    tx->asked.count = 0; /* work that failed may have left some */
    /* A statement that failed unnoticed misled the work, so its error replaces the work's. */
    if (!tx->backend->settle(tx, error)) {
        return false;
    }
    return ok;
}

bool tx_run_now(struct tx *tx, struct sql sql, struct error *error)
{
    if (!sql_run(tx, sql, error)) {
        return false;
    }
    return tx->backend->settle(tx, error);
}

bool tx_commit(struct tx *tx, struct error *error)
{
    assert(tx->asked.count == 0);
    return tx->backend->commit(tx, error);
}

void tx_roll_back(struct tx *tx)
{
    tx->asked.count = 0;
    tx->backend->roll_back(tx);
}

bool store_is_url(const char *place)
{
    struct span text = span_of_text(place);
    return span_has_prefix(text, "postgresql://") || span_has_prefix(text, "postgres://");
}

bool database_locate(const char *place, struct arena *arena, struct database_location *location,
                     struct error *error)
{
    if (!store_is_url(place)) {
        location->backend = &sqlite_backend;
        location->address =
            arena_printf(arena, "%s%s/fleetprof.db", sqlite_path_prefix(place), place);
    } else {
#ifdef HAVE_LIBPQ
        location->backend = &postgresql_backend;
        location->address = arena_text(arena, place);
#else
        return error_set(
            error, ERROR_INVALID,
            "this build has no PostgreSQL; install libpq's headers and build it again");
#endif
    }
    if (!location->address) {
        return error_no_memory(error);
    }
    return true;
}

bool folder_sync_entry(const char *path, struct error *error)
{
    char copy[PATH_MAX];

    (void)snprintf(copy, sizeof copy, "%s", path);
    const char *parent = dirname(copy);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) {
        return error_system(error, parent);
    }
    bool ok = fsync(fd) == 0;
    if (!ok) {
        error_system(error, parent);
    }
    close(fd);
    return ok;
}

static bool make_folders(const char *folder, struct error *error)
{
    char path[PATH_MAX];

    for (size_t end = 0; folder[end];) {
        end += strspn(folder + end, "/");
        end += strcspn(folder + end, "/");
        (void)snprintf(path, sizeof path, "%.*s", (int)end, folder);
        bool made = mkdir(path, S_IRWXU) == 0;
        if (!made && errno != EEXIST) {
            return error_system(error, path);
        }
        if (made && !folder_sync_entry(path, error)) {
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
    if (errno == EWOULDBLOCK) {
        return error_set(error, ERROR_CONFLICT, "%s is in use by another fleetprofd", folder);
    }
    return error_system(error, folder);
}
