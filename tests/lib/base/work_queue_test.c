#include "base/work_queue.h"

#include <pthread.h>

#include "base/vec.h"
#include "support/suite.h"

enum {
    THREADS = 3
};

static struct error error;

struct job {
    struct task task;
    size_t turn;
    size_t thread;
};

static size_t turns;
static pthread_barrier_t meeting;

static void take_turn(struct task *task, size_t thread)
{
    (void)thread;
    CONTAINER_OF(task, struct job, task)->turn = ++turns;
}

static void meet(struct task *task, size_t thread)
{
    CONTAINER_OF(task, struct job, task)->thread = thread;
    pthread_barrier_wait(&meeting);
}

TEST(one_thread_runs_all_in_order_before_it_stops)
{
    static struct job jobs[1000];
    struct work_queue *queue;
    ASSERT_OK(work_queue_start(&queue, "test", 1, &error));
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        jobs[i].task.run = take_turn;
        work_queue_push(queue, &jobs[i].task);
    }
    work_queue_stop(queue);
    for (size_t i = 0; i < COUNT_OF(jobs); i++) {
        ck_assert_uint_eq(jobs[i].turn, i + 1);
    }
}

TEST(threads_run_at_once_under_their_own_numbers)
{
    struct job jobs[THREADS] = {0};
    struct work_queue *queue;
    unsigned numbers = 0;
    pthread_barrier_init(&meeting, NULL, THREADS);
    ASSERT_OK(work_queue_start(&queue, "test", THREADS, &error));
    for (size_t i = 0; i < THREADS; i++) {
        jobs[i].task.run = meet;
        work_queue_push(queue, &jobs[i].task);
    }
    work_queue_stop(queue);
    pthread_barrier_destroy(&meeting);
    for (size_t i = 0; i < THREADS; i++) {
        numbers |= 1U << jobs[i].thread;
    }
    ck_assert_uint_eq(numbers, (1U << THREADS) - 1);
}
