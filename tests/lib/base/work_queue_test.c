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

/* Keeps its thread from the test's first meeting until its second. */
static void occupy(struct task *task, size_t thread)
{
    (void)task, (void)thread;
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
}

static pthread_barrier_t gate;

static void wait_at_gate(struct task *task, size_t thread)
{
    (void)task, (void)thread;
    pthread_barrier_wait(&gate);
}

TEST(a_caller_that_is_being_served_lets_others_go_first)
{
    struct task long_one = {occupy, .caller = 1};
    struct task gates[] = {{wait_at_gate, .caller = 1}, {wait_at_gate, .caller = 1}};
    struct job same = {.task = {take_turn, .caller = 1}};
    struct job other = {.task = {take_turn, .caller = 2}};
    struct work_queue *queue;

    pthread_barrier_init(&meeting, NULL, 2);
    pthread_barrier_init(&gate, NULL, 2);
    ASSERT_OK(work_queue_start(&queue, "test", 2, &error));
    work_queue_push(queue, &long_one);
    pthread_barrier_wait(&meeting);
    /* The second thread cannot reach `same` before both jobs are queued. */
    work_queue_push(queue, &gates[0]);
    work_queue_push(queue, &same.task);
    work_queue_push(queue, &other.task);
    work_queue_push(queue, &gates[1]);
    pthread_barrier_wait(&gate);
    pthread_barrier_wait(&gate);
    pthread_barrier_wait(&meeting);
    work_queue_stop(queue);
    pthread_barrier_destroy(&meeting);
    pthread_barrier_destroy(&gate);
    ck_assert_uint_eq(same.turn, other.turn + 1);
}
