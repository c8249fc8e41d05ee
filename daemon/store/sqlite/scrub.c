/*
 * The offsets here are from SQLite's "Database File Format", which never changes.
 *
 * A page is judged by its own bytes and its number alone. The pointer maps say what each page is,
 * but a checkpoint that readers hold up may copy a page without the map that goes with it.
 */
#include "store/sqlite/scrub.h"

#include <sqlite3.h>
#include <stdalign.h>
#include <stddef.h>
#include <sys/stat.h>

enum {
    MIN_PAGE_BYTES = 512,
    MAX_PAGE_BYTES = 65536,
    LOCK_BYTE_OFFSET = 1 << 30, /* the page with this byte is never used */
    MAP_ENTRY_BYTES = 5,

    /* The file's header. */
    FILE_HEADER_BYTES = 100,
    RESERVED_BYTES_AT = 20,
    LARGEST_ROOT_AT = 52, /* not 0 if there are pointer maps */

    /* A b-tree page's header. The cell pointers follow it. */
    INTERIOR_INDEX = 2,
    INTERIOR_TABLE = 5,
    LEAF_INDEX = 10,
    LEAF_TABLE = 13,
    CELL_COUNT_AT = 3,
    CELLS_START_AT = 5,
    LEAF_HEADER_BYTES = 8,
    INTERIOR_HEADER_BYTES = 12,
    CELL_POINTER_BYTES = 2,
};

static size_t big_endian(const uint8_t *bytes, size_t size)
{
    size_t value = 0;

    for (size_t i = 0; i < size; i++) {
        value = value << 8 | bytes[i];
    }
    return value;
}

/* The first is page 2. Each is followed by the pages that it has entries for, and then the next. */
static bool is_pointer_map(int64_t number, int64_t page_bytes)
{
    int64_t step = page_bytes / MAP_ENTRY_BYTES + 1;
    int64_t map = number - (number - 2) % step;

    if (map == LOCK_BYTE_OFFSET / page_bytes + 1) {
        map++;
    }
    return number == map;
}

struct page_gap scrub_find_gap(struct span page, int64_t number, struct file_shape file)
{
    const struct page_gap none = {0};
    uint8_t type = page.data[0];
    bool is_leaf = type == LEAF_INDEX || type == LEAF_TABLE;
    bool is_interior = type == INTERIOR_INDEX || type == INTERIOR_TABLE;

    /* The first page has only the schema. */
    if (number == 1 || !(is_leaf || is_interior)) {
        return none;
    }
    if (file.has_pointer_maps && is_pointer_map(number, (int64_t)page.size)) {
        return none;
    }
    /*
     * An overflow page and a trunk of the free list start with another page's number. From 2^25
     * pages on, that can look like a type. A leaf of the free list can look like anything, but
     * nothing reads it.
     */
    if ((int64_t)big_endian(page.data, 4) <= file.most_pages) {
        return none;
    }
    size_t start = is_leaf ? LEAF_HEADER_BYTES : INTERIOR_HEADER_BYTES;
    start += CELL_POINTER_BYTES * big_endian(page.data + CELL_COUNT_AT, 2);
    size_t end = big_endian(page.data + CELLS_START_AT, 2);
    if (end == 0) {
        end = MAX_PAGE_BYTES;
    }
    if (start > end || end > page.size) {
        return none;
    }
    return (struct page_gap){start, end - start};
}

/* Follows the system's own file in memory, so that its methods work on that unchanged. */
struct scrubber {
    sqlite3_io_methods methods; /* the system's, but for two */
    const sqlite3_io_methods *system;
    const char *log_path;
    bool in_checkpoint;

    /* Of this checkpoint, once its first write has found them. */
    bool knows_shape;
    bool is_plain; /* no extension keeps checksums or the like in the pages */
    struct file_shape shape;
};

static sqlite3_vfs *system_vfs;
static size_t scrubber_offset;

static struct scrubber *scrubber_of(sqlite3_file *file)
{
    return (void *)((char *)file + scrubber_offset);
}

static int find_shape(sqlite3_file *file, int page_bytes)
{
    struct scrubber *scrubber = scrubber_of(file);
    uint8_t header[FILE_HEADER_BYTES];
    sqlite3_int64 file_bytes;
    struct stat log;

    int status = scrubber->system->xRead(file, header, sizeof header, 0);
    if (status != SQLITE_OK) {
        return status;
    }
    status = scrubber->system->xFileSize(file, &file_bytes);
    if (status != SQLITE_OK) {
        return status;
    }
    if (stat(scrubber->log_path, &log) != 0) {
        return SQLITE_IOERR_FSTAT;
    }
    /* Every page but the lock byte's is in one of the two. SQLite checks the same sum. */
    scrubber->shape.most_pages = (file_bytes + log.st_size + MAX_PAGE_BYTES) / page_bytes;
    scrubber->shape.has_pointer_maps = big_endian(header + LARGEST_ROOT_AT, 4) != 0;
    scrubber->is_plain = header[RESERVED_BYTES_AT] == 0;
    scrubber->knows_shape = true;
    return SQLITE_OK;
}

static int write_scrubbed(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    struct scrubber *scrubber = scrubber_of(file);
    bool is_page = size >= MIN_PAGE_BYTES && size <= MAX_PAGE_BYTES && offset % size == 0;
    uint8_t copy[MAX_PAGE_BYTES];

    if (!scrubber->in_checkpoint || !is_page) {
        return scrubber->system->xWrite(file, data, size, offset);
    }
    int status = scrubber->knows_shape ? SQLITE_OK : find_shape(file, size);
    if (status != SQLITE_OK) {
        return status;
    }
    struct span page = {data, (size_t)size};
    struct page_gap gap = scrub_find_gap(page, offset / size + 1, scrubber->shape);
    if (gap.size > 0 && scrubber->is_plain) {
        memcpy(copy, page.data, page.size);
        memset(copy + gap.start, 0, gap.size);
        data = copy;
    }
    return scrubber->system->xWrite(file, data, size, offset);
}

/* Between these two notices, each write to the file is one whole page of a committed state. */
static int watch_checkpoints(sqlite3_file *file, int operation, void *argument)
{
    struct scrubber *scrubber = scrubber_of(file);

    if (operation == SQLITE_FCNTL_CKPT_START || operation == SQLITE_FCNTL_CKPT_DONE) {
        scrubber->in_checkpoint = operation == SQLITE_FCNTL_CKPT_START;
        scrubber->knows_shape = false;
    }
    return scrubber->system->xFileControl(file, operation, argument);
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags,
                     int *opened_flags)
{
    struct scrubber *scrubber = scrubber_of(file);
    int status = system_vfs->xOpen(system_vfs, path, file, flags, opened_flags);

    (void)vfs;
    if (status != SQLITE_OK || !(flags & SQLITE_OPEN_MAIN_DB)) {
        return status;
    }
    *scrubber = (struct scrubber){.methods = *file->pMethods,
                                  .system = file->pMethods,
                                  .log_path = sqlite3_filename_wal(path)};
    scrubber->methods.xWrite = write_scrubbed;
    scrubber->methods.xFileControl = watch_checkpoints;
    file->pMethods = &scrubber->methods;
    return SQLITE_OK;
}

void scrub_register(void)
{
    static sqlite3_vfs vfs;
    const size_t alignment = alignof(struct scrubber);

    system_vfs = sqlite3_vfs_find(NULL);
    if (!system_vfs) {
        return;
    }
    scrubber_offset = ((size_t)system_vfs->szOsFile + alignment - 1) / alignment * alignment;
    vfs = *system_vfs;
    vfs.zName = SCRUB_VFS;
    vfs.szOsFile = (int)(scrubber_offset + sizeof(struct scrubber));
    vfs.xOpen = open_file;
    sqlite3_vfs_register(&vfs, 0);
}
