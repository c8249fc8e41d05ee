#include "base/budget.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/vec.h"
#include "support/suite.h"

enum {
    MIB = 1 << 20
};

static atomic_bool abandoned;
static struct budget budget;

static void enter(int64_t max_time)
{
    abandoned = false;
    budget = (struct budget){.max_time = max_time, .max_bytes = MIB, .abandoned = &abandoned};
    budget_enter(&budget);
}

TEST(only_memory_in_use_counts)
{
    enter(HOUR);
    for (int round = 0; round < 10; round++) {
        struct arena arena = {0};
        struct buffer buffer = {0};
        VEC(char) vector = {0};

        ck_assert(arena_array(&arena, MIB / 4, 1));
        ck_assert(buffer_reserve(&buffer, MIB / 8));
        ck_assert(buffer_reserve(&buffer, MIB / 4));
        ck_assert(vec_reserve(&vector, MIB / 4));
        arena_fini(&arena);
        buffer_fini(&buffer);
        vec_free(&vector);
    }
    budget_leave();
    ck_assert_int_eq(budget.bytes, 0);
    ck_assert_int_eq(budget.overrun, OVERRUN_NONE);
}

TEST(an_overrun_lasts_until_the_budget_is_left)
{
    struct arena arena = {0};

    enter(HOUR);
    ck_assert(!arena_array(&arena, MIB + 1, 1));
    ck_assert(!arena_array(&arena, 1, 1));
    ck_assert(budget_spent());
    budget_leave();
    ck_assert_int_eq(budget.overrun, OVERRUN_MEMORY);
    ck_assert(!budget_spent());
    ck_assert(arena_array(&arena, MIB + 1, 1));
    arena_fini(&arena);
}

TEST(stored_data_is_exempt_and_earns_more)
{
    struct arena arena = {0};

    enter(HOUR);
    budget_begin_exempt();
    ck_assert(arena_array(&arena, 2, MIB));
    budget_end_exempt();
    ck_assert(arena_array(&arena, 8, MIB));
    ck_assert(!arena_array(&arena, 2, MIB));
    arena_fini(&arena);
    budget_leave();
    ck_assert_int_gt(budget.max_time, HOUR);
}

TEST(a_loop_ends_when_time_is_up)
{
    enter(10);
    while (!budget_spent()) {
    }
    budget_leave();
    ck_assert_int_eq(budget.overrun, OVERRUN_TIME);
}

TEST(exempt_work_ends_only_when_it_is_abandoned)
{
    int64_t start = clock_now();
    bool spent = false;

    enter(0);
    budget_begin_exempt();
    while (clock_now() < start + 30) {
        spent |= budget_spent();
    }
    ck_assert(!spent);
    abandoned = true;
    while (!budget_spent()) {
    }
    budget_end_exempt();
    budget_leave();
    ck_assert_int_eq(budget.overrun, OVERRUN_ABANDONED);
}
