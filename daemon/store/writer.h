/*
 * The one thread that writes. It runs all waiting writes in one transaction, so that they share the
 * cost of a sync; but each fails alone. Any thread may push.
 */
#ifndef FLEETPROF_STORE_WRITER_H
#define FLEETPROF_STORE_WRITER_H

#include "store/pool.h"

struct writer;

/* Borrows the pool until it stops. */
bool writer_start(struct pool *pool, struct writer **writer, struct error *error);
/* Commits what is waiting. Accepts NULL. */
void writer_stop(struct writer *writer);

/* A write without work asks for the log to be emptied. */
void writer_push(struct writer *writer, struct write *write);
int64_t writer_commit_count(struct writer *writer);

#endif
