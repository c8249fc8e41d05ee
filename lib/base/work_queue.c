#include "base/work_queue.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

struct lane {
    pthread_mutex_t mutex;
    pthread_cond_t wake;
    struct task *first;
    struct task **end;
    bool stopping;
    size_t numbered;
    size_t started;
    pthread_t threads[];
};

static void *serve(void *argument)
{
    struct lane *lane = argument;

    pthread_mutex_lock(&lane->mutex);
    size_t thread = lane->numbered++;
    while (lane->first || !lane->stopping) {
        struct task *task = lane->first;
        if (!task) {
            pthread_cond_wait(&lane->wake, &lane->mutex);
            continue;
        }
        lane->first = task->next;
        if (!lane->first) {
            lane->end = &lane->first;
        }
        pthread_mutex_unlock(&lane->mutex);
        task->run(task, thread);
        pthread_mutex_lock(&lane->mutex);
    }
    pthread_mutex_unlock(&lane->mutex);
    return NULL;
}

bool lane_start(struct lane **lane, const char *name, size_t threads, struct error *error)
{
    struct lane *made = calloc(1, sizeof *made + threads * sizeof made->threads[0]);
    if (!made) {
        return error_no_memory(error);
    }
    pthread_mutex_init(&made->mutex, NULL);
    pthread_cond_init(&made->wake, NULL);
    made->end = &made->first;
    for (; made->started < threads; made->started++) {
        int fault = pthread_create(&made->threads[made->started], NULL, serve, made);
        if (fault) {
            lane_stop(made);
            return error_set(error, ERROR_NO_MEMORY, "cannot start a thread: %s", strerror(fault));
        }
        pthread_setname_np(made->threads[made->started], name);
    }
    *lane = made;
    return true;
}

void lane_push(struct lane *lane, struct task *task)
{
    task->next = NULL;
    pthread_mutex_lock(&lane->mutex);
    *lane->end = task;
    lane->end = &task->next;
    pthread_cond_signal(&lane->wake);
    pthread_mutex_unlock(&lane->mutex);
}

void lane_stop(struct lane *lane)
{
    if (!lane) {
        return;
    }
    pthread_mutex_lock(&lane->mutex);
    lane->stopping = true;
    pthread_cond_broadcast(&lane->wake);
    pthread_mutex_unlock(&lane->mutex);
    for (size_t i = 0; i < lane->started; i++) {
        pthread_join(lane->threads[i], NULL);
    }
    pthread_cond_destroy(&lane->wake);
    pthread_mutex_destroy(&lane->mutex);
    free(lane);
}
