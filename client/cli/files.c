#include "files.h"
#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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
    return !slash ? "." : slash == path ? "/" : copy(path, (size_t)(slash - path));
}

char *path_join(const char *folder, const char *name)
{
    return format("%s%s%s", folder, ends_with(folder, "/") ? "" : "/", name);
}

const char *path_from(const char *folder, const char *path)
{
    return *path == '/' || same(folder, ".") ? path : path_join(folder, path);
}

bool file_read_from(int descriptor, struct text *content)
{
    char chunk[1 << 16];
    while (content->count <= FILE_MAX_BYTES) {
        ssize_t size = read(descriptor, chunk, sizeof chunk);
        if (size < 0) {
            return false;
        }
        text_append(content, chunk, (size_t)size);
        if (size == 0) {
            return true;
        }
    }
    errno = EFBIG;
    return false;
}

struct text file_read(const char *path)
{
    struct text content = {0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0 || !file_read_from(descriptor, &content)) {
        fail_on_file(path);
    }
    close(descriptor);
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

static bool write_all(int descriptor, const struct text *content)
{
    for (size_t done = 0; done < content->count;) {
        ssize_t size = write(descriptor, content->at + done, content->count - done);
        if (size < 0) {
            return false;
        }
        done += (size_t)size;
    }
    return true;
}

static bool write_temporary(const char *path, const struct text *content, struct strings *made)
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
    return fchmod(descriptor, mode_for(path)) == 0 && write_all(descriptor, content) &&
           fsync(descriptor) == 0 && close(descriptor) == 0;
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
    /* An interrupt waits, or it would leave temporary files, or half of the set. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    struct strings temporaries = {0};
    for (size_t i = 0; i < files->count; i++) {
        const struct new_file *file = &files->at[i];
        if (!write_temporary(follow_links(file->path), &file->content, &temporaries)) {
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
    return same(name, "lock") || ends_with(name, ".lock") || ends_with(name, ".flock") ||
           ends_with(name, ".tmp");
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

static void add_count(struct text *list, size_t count, const char *noun)
{
    if (count) {
        text_add(list, list->count ? ", " : "");
        text_add(list, counted(count, noun));
    }
}

const char *passed_over_describe(const struct passed_over *passed)
{
    struct text list = {0};
    add_count(&list, passed->locks, "lock");
    add_count(&list, passed->hidden, "hidden file");
    add_count(&list, passed->empty, "empty file");
    add_count(&list, passed->special, "special file");
    return list.at;
}
