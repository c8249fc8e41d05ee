/*
 * A backup is a SQLite file, whichever database it is of. A copy gets its name only once it is
 * whole and durable, and never takes another file's.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "store/copy.h"
#include "store/folder.h"
#include "store/location.h"
#include "store/schema.h"

static bool check_absent(const char *path, struct error *error)
{
    return access(path, F_OK) != 0 ||
           error_set(error, ERROR_CONFLICT, "%s exists already; move it away first", path);
}

static bool connect_to(struct location location, enum connect_mode mode, struct tx **tx,
                       struct error *error)
{
    return location.backend->connect(location.address, mode, tx, error);
}

static bool fill(struct tx *from, struct location target, struct error *error)
{
    struct tx *to = NULL;
    bool ok = connect_to(target, CONNECT_WRITER, &to, error) && copy_database(from, to, error);

    tx_disconnect(to);
    return ok;
}

static bool fill_file(struct tx *from, const char *path, struct error *error)
{
    struct tx *to = NULL;

    if (from->backend == &sqlite_backend) {
        return sql_run(from, SQL("VACUUM INTO ?1", TEXT(path)), error);
    }
    bool ok =
        sqlite_backend.connect(path, CONNECT_COPY, &to, error) && copy_database(from, to, error);
    tx_disconnect(to);
    return ok;
}

static bool write_file(struct tx *from, const char *target, struct error *error)
{
    char partial[PATH_MAX];

    if (!check_absent(target, error)) {
        return false;
    }
    (void)snprintf(partial, sizeof partial, "%s%s.XXXXXX", sqlite_path_prefix(target), target);
    int fd = mkostemp(partial, O_CLOEXEC);
    if (fd < 0) {
        return error_system(error, target);
    }
    bool ok = fill_file(from, partial, error) &&
              ((fsync(fd) == 0 && rename(partial, target) == 0) || error_system(error, target));
    close(fd);
    if (!ok) {
        unlink(partial);
    }
    return ok && folder_sync_entry(target, error);
}

bool store_backup(const char *place, const char *file, struct error *error)
{
    struct arena arena = {0};
    struct location location;
    struct tx *from = NULL;
    bool ok = locate(place, &arena, &location, error) &&
              connect_to(location, CONNECT_READER, &from, error) && write_file(from, file, error);

    tx_disconnect(from);
    arena_fini(&arena);
    return ok;
}

static bool restore_folder(struct tx *backup, const char *folder, const char *database,
                           struct arena *arena, struct error *error)
{
    /* SQLite would apply an old log to the new file. */
    const char *log = arena_printf(arena, "%s-wal", database);
    int lock = -1;
    bool ok = (log || error_no_memory(error)) && folder_claim(folder, &lock, error) &&
              check_absent(database, error) && check_absent(log, error) &&
              write_file(backup, database, error);

    if (lock >= 0) {
        close(lock);
    }
    return ok;
}

/* Rows are copied as they are, so an older release's backup is first migrated, in a copy. */
static bool fill_through_copy(struct tx *backup, struct location target, struct arena *arena,
                              struct error *error)
{
    const char *scratch = getenv("TMPDIR");
    char *folder = arena_printf(arena, "%s/fleetprof.XXXXXX", scratch ? scratch : P_tmpdir);

    if (!folder) {
        return error_no_memory(error);
    }
    if (!mkdtemp(folder)) {
        return error_system(error, folder);
    }
    const char *path = arena_printf(arena, "%s/copy", folder);
    struct tx *copy = NULL;
    bool ok = (path || error_no_memory(error)) && fill_file(backup, path, error);

    ok = ok && sqlite_backend.connect(path, CONNECT_WRITER, &copy, error);
    ok = ok && fill(copy, target, error);
    tx_disconnect(copy);
    if (path) {
        unlink(path);
    }
    rmdir(folder);
    return ok;
}

static bool restore_shared(struct tx *backup, struct location target, struct arena *arena,
                           struct error *error)
{
    int64_t version;

    if (!sql_integer(backup, SQL("PRAGMA user_version"), &version, error)) {
        return false;
    }
    return version == schema_version ? fill(backup, target, error)
                                     : fill_through_copy(backup, target, arena, error);
}

bool store_restore(const char *file, const char *place, struct error *error)
{
    struct arena arena = {0};
    const char *source = arena_printf(&arena, "%s%s", sqlite_path_prefix(file), file);
    bool shared = store_is_url(place);
    struct location location;
    struct tx *backup = NULL;

    bool ok = (source || error_no_memory(error)) && locate(place, &arena, &location, error) &&
              sqlite_backend.connect(source, CONNECT_BACKUP, &backup, error) &&
              store_check(backup, error) &&
              (shared ? restore_shared(backup, location, &arena, error)
                      : restore_folder(backup, place, location.address, &arena, error));
    tx_disconnect(backup);
    arena_fini(&arena);
    return ok;
}

bool store_move(const char *folder, const char *url, struct error *error)
{
    struct arena arena = {0};
    struct location location;
    int lock = -1;
    bool ok = locate(folder, &arena, &location, error) &&
              (access(location.address, F_OK) == 0 || error_system(error, location.address)) &&
              folder_claim(folder, &lock, error) && store_restore(location.address, url, error);

    if (lock >= 0) {
        close(lock);
    }
    arena_fini(&arena);
    return ok;
}
