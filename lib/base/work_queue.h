/*
 * A queue with threads of its own, so that one kind of blocking work cannot hold up another.
 * Any thread may push. Tasks start in order.
 */
#ifndef FLEETPROF_BASE_WORK_QUEUE_H
#define FLEETPROF_BASE_WORK_QUEUE_H

#include <stddef.h>

#include "base/error.h"

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Lives in the caller's own struct. The lane does not touch it once `run` has been called. */
struct task {
    void (*run)(struct task *task, size_t thread); /* the lane's threads are numbered from 0 */
    struct task *next;
};

struct lane;

bool lane_start(struct lane **lane, const char *name, size_t threads, struct error *error);
void lane_push(struct lane *lane, struct task *task);
/* Runs what is queued, then frees the lane. Accepts NULL. */
void lane_stop(struct lane *lane);

#endif
