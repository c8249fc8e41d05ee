/*
 * A queue with threads of its own, so that one kind of blocking work cannot hold up another.
 * Any thread may push. Tasks start in order, except that a caller who has one running lets other
 * callers go first.
 */
#ifndef FLEETPROF_BASE_WORK_QUEUE_H
#define FLEETPROF_BASE_WORK_QUEUE_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Lives in the caller's own struct. The queue does not touch it once `run` has been called. */
struct task {
    void (*run)(struct task *task, size_t thread); /* the queue's threads are numbered from 0 */
    int64_t caller; /* any number that tells callers apart; 0 never lets others go first */
    struct task *next;
};

struct work_queue;

bool work_queue_start(struct work_queue **queue, const char *name, size_t threads,
                      struct error *error);
void work_queue_push(struct work_queue *queue, struct task *task);
/* Runs what is queued, then frees the queue. Accepts NULL. */
void work_queue_stop(struct work_queue *queue);

#endif
