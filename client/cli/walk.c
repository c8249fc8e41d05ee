#include "walk.h"

#include "files.h"
#include "output.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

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
