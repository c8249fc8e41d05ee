#include "base/budget.h"

#include <assert.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/param.h>
#include <time.h>

enum {
    CALLS_PER_REVIEW = 16,
    /* Naming and sorting all the methods of a dex file takes about three times its size. */
    BYTES_PER_STORED_BYTE = 4,
    STORED_BYTES_PER_MILLISECOND = 20000,
};

_Thread_local struct budget *thread_budget;

static int64_t milliseconds_of(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* Waiting for a core or for the database is not the work's fault, so it does not count. */
static int64_t thread_time(void)
{
    return milliseconds_of(CLOCK_THREAD_CPUTIME_ID);
}

void budget_enter(struct budget *budget)
{
    assert(!thread_budget);
    budget->started = thread_time();
    thread_budget = budget;
}

void budget_leave(void)
{
    assert(thread_budget && !thread_budget->exempt);
    thread_budget = NULL;
}

static bool is_out_of_time(struct budget *budget)
{
    /* The thread's clock takes a system call, so it is read only when a cheap one has moved. */
    int64_t tick = milliseconds_of(CLOCK_MONOTONIC_COARSE);

    if (budget->exempt || tick == budget->last_tick) {
        return false;
    }
    budget->last_tick = tick;
    return thread_time() - budget->started > budget->max_time;
}

bool budget_review(struct budget *budget)
{
    if (!budget->overrun && atomic_load(budget->abandoned)) {
        budget->overrun = OVERRUN_ABANDONED;
    }
    if (!budget->overrun && is_out_of_time(budget)) {
        budget->overrun = OVERRUN_TIME;
    }
    budget->calls_to_skip = budget->overrun ? 0 : CALLS_PER_REVIEW;
    return budget->overrun != OVERRUN_NONE;
}

void budget_begin_exempt(void)
{
    struct budget *budget = thread_budget;

    if (!budget) {
        return;
    }
    assert(!budget->exempt);
    budget->exempt = true;
    budget->exempt_since = thread_time();
    budget->bytes_before_exempt = budget->bytes;
}

void budget_end_exempt(void)
{
    struct budget *budget = thread_budget;

    if (!budget) {
        return;
    }
    assert(budget->exempt);
    int64_t kept = MAX(budget->bytes - budget->bytes_before_exempt, 0);
    budget->exempt = false;
    budget->started += thread_time() - budget->exempt_since;
    budget->max_bytes += kept;
    budget_grant(kept);
}

void budget_grant(int64_t stored_bytes)
{
    if (thread_budget) {
        thread_budget->max_bytes += stored_bytes * BYTES_PER_STORED_BYTE;
    }
    budget_grant_time(stored_bytes / STORED_BYTES_PER_MILLISECOND);
}

void budget_grant_time(int64_t milliseconds)
{
    if (thread_budget) {
        thread_budget->max_time += milliseconds;
    }
}

/* Whether a block of `old` bytes may become one of `size`. */
static bool may_allocate(struct budget *budget, size_t old, size_t size)
{
    int64_t room = MAX(budget->max_bytes - budget->bytes + (int64_t)old, 0);

    if (!budget_review(budget) && !budget->exempt && size > (uint64_t)room) {
        budget->overrun = OVERRUN_MEMORY;
        budget->calls_to_skip = 0;
    }
    if (budget->overrun) {
        errno = ENOMEM;
    }
    return !budget->overrun;
}

void *budget_malloc(size_t size)
{
    return thread_budget ? budget_reallocarray(NULL, size, 1) : malloc(size);
}

void *budget_reallocarray(void *memory, size_t count, size_t size)
{
    struct budget *budget = thread_budget;
    size_t total;

    /* The library refuses a size that overflows. */
    if (!budget || __builtin_mul_overflow(count, size, &total)) {
        return reallocarray(memory, count, size);
    }
    size_t old = malloc_usable_size(memory);
    if (!may_allocate(budget, old, total)) {
        return NULL;
    }
    void *moved = reallocarray(memory, MAX(total, 1), 1);
    if (moved) {
        budget->bytes += (int64_t)malloc_usable_size(moved) - (int64_t)old;
        budget->peak_bytes = MAX(budget->peak_bytes, budget->bytes);
    }
    return moved;
}

void budget_free(void *memory)
{
    if (thread_budget) {
        thread_budget->bytes -= (int64_t)malloc_usable_size(memory);
    }
    free(memory);
}
