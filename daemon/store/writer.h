/* Threads that commit writes in groups, each on a connection of its own. Any thread may add one. */
#ifndef FLEETPROF_STORE_WRITER_H
#define FLEETPROF_STORE_WRITER_H

#include "store/pool.h"

struct writer;

/*
 * Borrows the address and the counts. With CONNECT_LANE it has several threads, the lanes, which
 * connect when they are needed. Otherwise it has one, and connects at once.
 */
bool writer_start(struct database_location location, enum connect_mode mode,
                  struct pool_counts *counts, struct writer **writer, struct error *error);
/* Finishes the waiting writes. Accepts NULL. */
void writer_stop(struct writer *writer);

/* The device that the write locks, or NULL. */
const char *write_device(const struct write *write);

void writer_add(struct writer *writer, struct write *write);
/* Its connections, for any thread to borrow. Only lanes can have more than one. */
struct connection_pool *writer_pool(struct writer *writer);
/* Rises with each group, before any of its writes is told. It is 0 for NULL. */
int64_t writer_commits(struct writer *writer);

#endif
