#include "base/clock.h"
#include "maintenance/schedule.h"
#include "support/random.h"
#include "support/suite.h"

#define START (20000 * DAY + 7)

TEST(a_job_is_due_at_once_and_then_after_each_period)
{
    ck_assert_int_eq(schedule_due_time(0, HOUR, START), START);
    ck_assert_int_eq(schedule_due_time(START, HOUR, START), START);
    ck_assert_int_eq(schedule_due_time(START, HOUR, START + HOUR - 1), START);
    ck_assert_int_eq(schedule_due_time(START, HOUR, START + HOUR), START + HOUR);
}

TEST(missed_periods_make_one_run)
{
    ck_assert_int_eq(schedule_due_time(START, HOUR, START + DAY + MINUTE), START + DAY);
}

TEST(a_clock_set_back_far_starts_a_new_rhythm)
{
    ck_assert_int_eq(schedule_due_time(START, HOUR, START - MINUTE), START);
    ck_assert_int_eq(schedule_due_time(START, HOUR, START - DAY), START - DAY);
}

TEST(a_job_is_overdue_after_an_hour_in_which_it_was_due_and_watched)
{
    ck_assert(!schedule_is_overdue(START, DAY, START + HOUR));
    ck_assert(schedule_is_overdue(START, DAY, START + HOUR + 1));
    ck_assert(!schedule_is_overdue(START, HOUR, START + 7 * DAY));
    ck_assert(!schedule_is_overdue(0, HOUR, START));
    ck_assert(schedule_is_overdue(0, HOUR + 1, START));
}

TEST_EACH(late_runs_never_shift_the_rhythm, 5)
{
    uint64_t seed = (uint64_t)_i;
    uint32_t every = 1000 * (1 + random_below(&seed, 86400));
    int64_t due = START;

    for (int64_t step = 0, now = START; step < 100; step++) {
        now += random_below(&seed, 3 * every);
        due = schedule_due_time(due, every, now);
        ck_assert_int_eq((due - START) % every, 0);
        ck_assert(due <= now && now < due + every);
    }
}
