/* Brings tasks from any thread to the loop. It must outlive its handle and all who post to it. */
#ifndef FLEETPROF_HTTP_MAILBOX_H
#define FLEETPROF_HTTP_MAILBOX_H

#include <pthread.h>
#include <uv.h>

#include "base/work_queue.h"

struct mailbox {
    uv_async_t bell;
    pthread_mutex_t mutex;
    struct task *first;
    struct task **end;
};

bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop, struct error *error);
/* The task runs on the loop, in the order of posting, and never within this call. */
void mailbox_post(struct mailbox *mailbox, struct task *task);

/* True unless `result` is one of libuv's errors. */
bool loop_check(int result, const char *subject, struct error *error);

#endif
