#include "http/mailbox.h"

#include <errno.h>

static void deliver(uv_async_t *bell)
{
    struct mailbox *mailbox = CONTAINER_OF(bell, struct mailbox, bell);

    pthread_mutex_lock(&mailbox->mutex);
    struct task *next = mailbox->first;
    mailbox->first = NULL;
    mailbox->end = &mailbox->first;
    pthread_mutex_unlock(&mailbox->mutex);

    while (next) {
        struct task *task = next;
        next = task->next;
        task->run(task, 0);
    }
}

bool mailbox_init(struct mailbox *mailbox, uv_loop_t *loop, struct error *error)
{
    *mailbox = (struct mailbox){.mutex = PTHREAD_MUTEX_INITIALIZER, .end = &mailbox->first};
    return loop_check(uv_async_init(loop, &mailbox->bell, deliver), "the event loop", error);
}

void mailbox_post(struct mailbox *mailbox, struct task *task)
{
    task->next = NULL;
    pthread_mutex_lock(&mailbox->mutex);
    bool was_empty = !mailbox->first;
    *mailbox->end = task;
    mailbox->end = &task->next;
    /* Under the lock: once the loop has its last task, it may close the handle. */
    if (was_empty) {
        uv_async_send(&mailbox->bell);
    }
    pthread_mutex_unlock(&mailbox->mutex);
}

bool loop_check(int result, const char *subject, struct error *error)
{
    if (result >= 0) {
        return true;
    }
    errno = -result;
    return error_system(error, subject);
}
