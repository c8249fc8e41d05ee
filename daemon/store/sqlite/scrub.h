/*
 * Keeps stale copies of rows out of a SQLite file.
 *
 * With secure_delete, SQLite zeroes a row that it deletes and a page that it frees. But when it
 * moves rows between the pages of a b-tree, it leaves copies in a page's gap: the unallocated bytes
 * between the cell pointers and the cells. Those would outlast the row. So this layer over the file
 * system zeroes the gap of each page that a checkpoint copies from the log into the file.
 *
 * The log and a connection's cache still have the copies, and the connection must see to those.
 * Any thread.
 */
#ifndef FLEETPROF_STORE_SQLITE_SCRUB_H
#define FLEETPROF_STORE_SQLITE_SCRUB_H

#include "base/buffer.h"

/* The name for sqlite3_open_v2(). */
#define SCRUB_VFS "fleetprof-scrub"

/* Call it once. If it fails, so does any attempt to open a file with SCRUB_VFS. */
void scrub_register(void);

struct file_shape {
    int64_t most_pages; /* no page refers to a higher number */
    bool has_pointer_maps;
};

struct page_gap {
    size_t start;
    size_t size;
};

/* Has no size unless this is certainly a b-tree page. Pages are numbered from 1. */
struct page_gap scrub_find_gap(struct span page, int64_t number, struct file_shape file);

#endif
