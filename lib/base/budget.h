/*
 * A budget bounds the processor time and the memory of one piece of work, and stops it when nobody
 * wants it any more. It belongs to the thread that entered it. On a thread without one, nothing
 * here has any effect.
 *
 * Vectors, buffers and arenas allocate through it. Once it is spent they fail, so the work unwinds
 * as it does when memory runs out. A long loop that allocates nothing asks budget_spent(), and may
 * then give any answer: whoever entered the budget discards the outcome, and reports `overrun`.
 */
#ifndef FLEETPROF_BASE_BUDGET_H
#define FLEETPROF_BASE_BUDGET_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

enum overrun {
    OVERRUN_NONE,
    OVERRUN_TIME,
    OVERRUN_MEMORY,
    OVERRUN_ABANDONED
};

/* The owner sets the first four, and zeroes the rest. */
struct budget {
    int64_t max_time; /* in milliseconds; it grows with each grant, and so does `max_bytes` */
    int64_t max_bytes;
    int64_t bytes;                /* in use */
    const atomic_bool *abandoned; /* another thread may set it */

    enum overrun overrun; /* the first, which stays */
    int64_t peak_bytes;

    /* For budget.c. */
    int calls_to_skip;
    int64_t last_tick;
    int64_t started; /* by the thread's clock, and later by as much as was exempt */
    bool exempt;
    int64_t exempt_since;
    int64_t bytes_before_exempt;
};

void budget_enter(struct budget *budget);
void budget_leave(void);

/*
 * Work between these two depends on the stored data alone, such as reading it. That is not charged,
 * though it can still be abandoned. The memory that it leaves in use is granted. They do not nest.
 */
void budget_begin_exempt(void);
void budget_end_exempt(void);
/* Adds the time and memory that ordinary work on so much stored data needs. */
void budget_grant(int64_t stored_bytes);
void budget_grant_time(int64_t milliseconds);

/* As the C library's, but they count, and fail with ENOMEM once the budget is spent. */
void *budget_malloc(size_t size);
void *budget_reallocarray(void *memory, size_t count, size_t size);
void budget_free(void *memory);

/* These two are for budget_spent(). */
extern _Thread_local struct budget *thread_budget;
bool budget_review(struct budget *budget);

/* Cheap enough for an inner loop. It may notice a few calls late. */
static inline bool budget_spent(void)
{
    struct budget *budget = thread_budget;

    return budget && --budget->calls_to_skip < 0 && budget_review(budget);
}

/* The same, for a function that can fail. */
static inline bool budget_check(struct error *error)
{
    if (budget_spent()) {
        return error_set(error, ERROR_BUSY, "the work was stopped");
    }
    return true;
}

#endif
