#include "files.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/utf8.h"
#include "output.h"

bool is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool is_file(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *folder_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash) {
        return ".";
    }
    return slash == path ? "/" : copy(path, (size_t)(slash - path));
}

char *path_join(const char *folder, const char *name)
{
    return format("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

const char *path_from(const char *folder, const char *path)
{
    return *path == '/' || same(folder, ".") ? path : path_join(folder, path);
}

static bool append_to_end(int descriptor, struct buffer *content)
{
    char chunk[1 << 16];

    while (content->size <= FILE_MAX_BYTES && !content->failed) {
        ssize_t size = read(descriptor, chunk, sizeof chunk);
        if (size <= 0) {
            return size == 0;
        }
        buffer_append(content, chunk, (size_t)size);
    }
    errno = EFBIG;
    return false;
}

bool read_to_end(int descriptor, struct span *content)
{
    struct buffer bytes = {0};
    bool ended = append_to_end(descriptor, &bytes);
    int cause = errno;

    *content = keep(&bytes);
    errno = cause;
    return ended;
}

struct span read_file(const char *path)
{
    struct buffer bytes = {0};
    struct error error;
    bool ok = file_read(path, FILE_MAX_BYTES, &bytes, &error);
    struct span content = keep(&bytes);

    if (!ok) {
        fail("file", "%s", error.message);
    }
    return content;
}

static void make_folders_for(const char *path)
{
    for (const char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        const char *folder = copy(path, (size_t)(slash - path));
        if (!is_folder(folder) && mkdir(folder, 0777) != 0 && errno != EEXIST) {
            fail_on_file(folder);
        }
    }
}

static mode_t mode_for(const char *path)
{
    struct stat facts;
    if (stat(path, &facts) == 0) {
        return facts.st_mode & 0777;
    }
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static bool write_all(int descriptor, struct span content)
{
    for (size_t done = 0; done < content.size;) {
        ssize_t size = write(descriptor, content.data + done, content.size - done);
        if (size < 0) {
            return false;
        }
        done += (size_t)size;
    }
    return true;
}

/* Sets errno on failure. The caller then exits, which closes the file. */
static bool write_temporary(const char *path, struct span content, struct strings *made)
{
    if (is_folder(path)) {
        errno = EISDIR;
        return false;
    }
    char *temporary = path_join(folder_of(path), ".fleetprof-XXXXXX");
    int descriptor = mkstemp(temporary);
    if (descriptor < 0) {
        return false;
    }
    list_push(made, temporary);
    if (fchmod(descriptor, mode_for(path)) != 0) {
        return false;
    }
    if (!write_all(descriptor, content)) {
        return false;
    }
    if (fsync(descriptor) != 0) {
        return false;
    }
    return close(descriptor) == 0;
}

static noreturn void give_up(const char *path, const struct strings *temporaries)
{
    int cause = errno;
    for (size_t i = 0; i < temporaries->count; i++) {
        unlink(temporaries->at[i]);
    }
    errno = cause;
    fail_on_file(path);
}

static const char *follow_links(const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) ? format("%s", real) : path;
}

void files_replace(const struct new_files *files)
{
    for (size_t i = 0; i < files->count; i++) {
        make_folders_for(files->at[i].path);
    }
    /* Signals wait, since an interrupt would leave temporary files, or half of the set. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    struct strings temporaries = {0};
    for (size_t i = 0; i < files->count; i++) {
        const struct new_file *file = &files->at[i];
        if (!write_temporary(follow_links(file->path), file->content, &temporaries)) {
            give_up(file->path, &temporaries);
        }
    }
    for (size_t i = 0; i < temporaries.count; i++) {
        if (rename(temporaries.at[i], follow_links(files->at[i].path)) != 0) {
            give_up(files->at[i].path, &temporaries);
        }
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static bool is_lock(const char *name)
{
    const char *dot = strrchr(name, '.');

    if (!dot) {
        return same(name, "lock");
    }
    return same(dot, ".lock") || same(dot, ".flock") || same(dot, ".tmp");
}

static void visit(const FTSENT *entry, struct strings *files, struct passed_over *passed)
{
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
        errno = entry->fts_errno;
        fail_on_file(entry->fts_path);
    }
    if (entry->fts_info != FTS_F) {
        passed->special += entry->fts_info != FTS_D;
    } else if (is_lock(entry->fts_name)) {
        passed->locks++;
    } else if (entry->fts_statp->st_size == 0) {
        passed->empty++;
    } else {
        list_push(files, format("%s", entry->fts_path));
    }
}

struct strings walk(const char *folder, struct passed_over *passed)
{
    FTS *tree = fts_open((char *[]){format("%s", folder), NULL}, FTS_LOGICAL, by_name);
    if (!tree) {
        fail_on_file(folder);
    }
    struct strings files = {0};
    for (FTSENT *entry = fts_read(tree); entry; entry = fts_read(tree)) {
        if (entry->fts_info == FTS_DP) {
            continue;
        }
        if (entry->fts_level > FTS_ROOTLEVEL && entry->fts_name[0] == '.') {
            passed->hidden++;
            fts_set(tree, entry, FTS_SKIP);
        } else {
            visit(entry, &files, passed);
        }
    }
    if (errno) {
        fail_on_file(folder);
    }
    fts_close(tree);
    return files;
}

const char *printable_path(const char *path)
{
    struct buffer name = {0};

    utf8_append_printable(&name, path);
    return text_of(keep(&name));
}
