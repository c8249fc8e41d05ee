#include "client/agent/schedule.h"

#include "base/clock.h"
#include "support/suite.h"

#define NOW (20000 * DAY)

enum {
    PHONES = 1000
};

struct wait_range {
    int64_t least;
    int64_t most;
};

/* Of many phones, which have each had the outcome `times` times in a row. */
static struct wait_range waits_after(struct round_outcome outcome, int times)
{
    struct wait_range range = {INT64_MAX, 0};

    for (int phone = 0; phone < PHONES; phone++) {
        struct round_schedule schedule = {0};
        schedule_meet_build(&schedule, "b", NOW);
        for (int i = 0; i < times; i++) {
            schedule_next(&schedule, outcome, NOW);
        }
        range.least = MIN(range.least, schedule.due - NOW);
        range.most = MAX(range.most, schedule.due - NOW);
    }
    return range;
}

static const struct {
    struct round_outcome outcome;
    int times;
    struct wait_range waits;
} cases[] = {
    {{AGENT_OK, 0, 0}, 0, {0, DAY}},
    {{AGENT_OK, 10 * HOUR, 0}, 1, {9 * HOUR, 11 * HOUR}},
    {{AGENT_OK, 9999 * DAY, 0}, 1, {81 * DAY, 99 * DAY}},
    {{AGENT_FAILED, 10 * HOUR, 0}, 3, {9 * HOUR, 11 * HOUR}},
    {{AGENT_FAILED, 0, 0}, 2, {15 * MINUTE, 30 * MINUTE}},
    {{AGENT_TRY_LATER, DAY, 0}, 3, {30 * MINUTE, HOUR}},
    {{AGENT_TRY_LATER, 0, HOUR}, 3, {90 * MINUTE, 2 * HOUR}},
    {{AGENT_TRY_LATER, 0, 0}, 70, {DAY / 2, DAY}},
};

TEST_EACH(phones_spread_over_their_whole_range, COUNT_OF(cases))
{
    struct wait_range wanted = cases[_i].waits;
    struct wait_range got = waits_after(cases[_i].outcome, cases[_i].times);
    int64_t tenth = (wanted.most - wanted.least) / 10;

    ck_assert(got.least >= wanted.least && got.least < wanted.least + tenth);
    ck_assert(got.most <= wanted.most && got.most > wanted.most - tenth);
}

TEST(a_success_ends_the_back_off)
{
    struct round_schedule schedule = {.failures = 9};

    schedule_next(&schedule, (struct round_outcome){AGENT_OK, DAY, 0}, NOW);
    schedule_next(&schedule, (struct round_outcome){AGENT_TRY_LATER, 0, 0}, NOW);
    ck_assert_int_le(schedule.due - NOW, 15 * MINUTE);
}

TEST(only_a_new_build_cuts_a_long_wait_short)
{
    struct round_schedule schedule = {NOW, NOW + 7 * DAY, 0, "b"};

    schedule_meet_build(&schedule, "b", NOW);
    ck_assert_int_eq(schedule.due, NOW + 7 * DAY);
    schedule_meet_build(&schedule, "next", NOW);
    ck_assert_int_le(schedule.due, NOW + DAY);

    int64_t due = schedule.due;
    schedule_meet_build(&schedule, "nightly", NOW);
    ck_assert_int_eq(schedule.due, due);
}

TEST(a_clock_that_was_far_ahead_puts_off_no_round)
{
    struct round_schedule schedule = {NOW, NOW + DAY, 0, "b"};

    ck_assert(!schedule_is_due(&schedule, NOW + DAY - 1));
    ck_assert(schedule_is_due(&schedule, NOW + DAY));
    ck_assert(!schedule_is_due(&schedule, NOW - HOUR));
    ck_assert(schedule_is_due(&schedule, NOW - 365 * DAY));
}
