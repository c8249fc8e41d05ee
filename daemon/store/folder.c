#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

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
