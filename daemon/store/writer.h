/* A thread with a connection of its own, which commits writes in groups. Any thread may add one. */
#ifndef FLEETPROF_STORE_WRITER_H
#define FLEETPROF_STORE_WRITER_H

#include "store/pool.h"

struct writer;

/* Borrows the address and the counts. A lane connects at its first write, and any other at once. */
bool writer_start(struct database_location location, enum connect_mode mode,
                  struct pool_counts *counts, struct writer **writer, struct error *error);
/* Finishes the waiting writes. Accepts NULL. */
void writer_stop(struct writer *writer);

void writer_add(struct writer *writer, struct write *write);
/* Rises with each group, before any of its writes is told. It is 0 for NULL. */
int64_t writer_commits(struct writer *writer);

#endif
