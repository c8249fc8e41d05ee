#include "tool/output.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

static bool write_all(FILE *file, struct span content)
{
    return (content.size == 0 || fwrite(content.data, content.size, 1, file) == 1) &&
           fflush(file) == 0;
}

static bool replace(const char *path, mode_t mode, struct span content, struct error *error)
{
    char draft[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    if (descriptor < 0) {
        return error_system(error, path);
    }
    FILE *file = fdopen(descriptor, "wb");
    bool ok = file && write_all(file, content) && fchmod(descriptor, mode) == 0 &&
              fsync(descriptor) == 0 && rename(draft, path) == 0;
    if (!ok) {
        error_system(error, path);
        unlink(draft);
    }
    (void)(file ? fclose(file) : close(descriptor));
    return ok;
}

bool output_write(const char *path, struct span content, struct error *error)
{
    struct stat old;
    char target[PATH_MAX];

    if (strcmp(path, "-") == 0) {
        /* main() reports a failure of standard output, once for all commands. */
        write_all(stdout, content);
        return true;
    }
    if (stat(path, &old) != 0) {
        mode_t mask = umask(0);
        umask(mask);
        return replace(path, DEFFILEMODE & ~mask, content, error);
    }
    /* A device or pipe is written to, and a symbolic link stays one. */
    if (!S_ISREG(old.st_mode)) {
        return file_write(path, content, error);
    }
    return realpath(path, target) ? replace(target, old.st_mode & ACCESSPERMS, content, error)
                                  : error_system(error, path);
}
