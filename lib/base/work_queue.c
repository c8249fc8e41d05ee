#include "base/work_queue.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct worker {
    pthread_t thread;
    int64_t caller; /* of the task that it runs, or 0 */
};

struct work_queue {
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    struct task *first;
    struct task **end; /* where the next task is linked in */
    bool stopping;
    size_t numbered; /* threads that have taken their number */
    size_t started;
    struct worker workers[];
};

static bool is_being_served(const struct work_queue *queue, int64_t caller)
{
    for (size_t i = 0; caller != 0 && i < queue->numbered; i++) {
        if (queue->workers[i].caller == caller) {
            return true;
        }
    }
    return false;
}

/* The queue is locked, and not empty. */
static struct task *take_task(struct work_queue *queue)
{
    struct task **link = &queue->first;

    while (*link && is_being_served(queue, (*link)->caller)) {
        link = &(*link)->next;
    }
    if (!*link) {
        link = &queue->first;
    }
    struct task *task = *link;
    *link = task->next;
    if (!task->next) {
        queue->end = link;
    }
    return task;
}

static void *serve(void *argument)
{
    struct work_queue *queue = argument;

    pthread_mutex_lock(&queue->mutex);
    size_t thread = queue->numbered++;
    while (queue->first || !queue->stopping) {
        if (!queue->first) {
            pthread_cond_wait(&queue->wake, &queue->mutex);
            continue;
        }
        struct task *task = take_task(queue);
        queue->workers[thread].caller = task->caller;
        pthread_mutex_unlock(&queue->mutex);
        task->run(task, thread);
        pthread_mutex_lock(&queue->mutex);
        queue->workers[thread].caller = 0;
    }
    pthread_mutex_unlock(&queue->mutex);
    return NULL;
}

bool work_queue_start(struct work_queue **queue, const char *name, size_t threads,
                      struct error *error)
{
    struct work_queue *made = calloc(1, sizeof *made + threads * sizeof made->workers[0]);
    if (!made) {
        return error_no_memory(error);
    }
    pthread_mutex_init(&made->mutex, NULL);
    pthread_cond_init(&made->wake, NULL);
    made->end = &made->first;
    for (; made->started < threads; made->started++) {
        int fault = pthread_create(&made->workers[made->started].thread, NULL, serve, made);
        if (fault) {
            work_queue_stop(made);
            return error_set(error, ERROR_NO_MEMORY, "cannot start a thread: %s", strerror(fault));
        }
        pthread_setname_np(made->workers[made->started].thread, name);
    }
    *queue = made;
    return true;
}

void work_queue_push(struct work_queue *queue, struct task *task)
{
    assert(task->run);
    task->next = NULL;
    pthread_mutex_lock(&queue->mutex);
    *queue->end = task;
    queue->end = &task->next;
    pthread_cond_signal(&queue->wake);
    pthread_mutex_unlock(&queue->mutex);
}

void work_queue_stop(struct work_queue *queue)
{
    if (!queue) {
        return;
    }
    pthread_mutex_lock(&queue->mutex);
    queue->stopping = true;
    pthread_cond_broadcast(&queue->wake);
    pthread_mutex_unlock(&queue->mutex);
    for (size_t i = 0; i < queue->started; i++) {
        pthread_join(queue->workers[i].thread, NULL);
    }
    assert(!queue->first);
    pthread_cond_destroy(&queue->wake);
    pthread_mutex_destroy(&queue->mutex);
    free(queue);
}
