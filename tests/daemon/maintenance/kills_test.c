#include "base/clock.h"
#include "maintenance/kills.h"
#include "support/suite.h"

#define START (20000 * DAY)

enum {
    SETTING = 7,
    TARGETS = 100
};

static struct unfinished_row killed(int64_t target, int64_t times)
{
    return (struct unfinished_row){
        .target = target, .setting = SETTING, .kills = times, .last_kill = START};
}

TEST(the_bar_starts_with_the_second_kill_and_doubles_up_to_a_week)
{
    static const int64_t hours[] = {0, 0, 1, 2, 4, 8, 16, 32, 64, 128, 168, 168};

    for (size_t times = 0; times < COUNT_OF(hours); times++) {
        struct unfinished_row row = killed(1, (int64_t)times);
        struct kills kills = {{&row, 1}, SETTING};
        ck_assert_int_eq(kills_bar(&kills, &row, START), hours[times] * HOUR);
        ck_assert_int_eq(kills_bar(&kills, &row, START + hours[times] * HOUR), 0);
        ck_assert_int_eq(kills_pause(&kills, START), 0);
    }
}

TEST(a_changed_job_or_a_clock_set_back_ends_the_waits)
{
    struct unfinished_row rows[] = {killed(1, 2), killed(2, 2)};
    struct kills kills = {{rows, COUNT_OF(rows)}, SETTING};

    ck_assert_int_eq(kills_pause(&kills, START), 2 * MINUTE);
    ck_assert_int_eq(kills_pause(&kills, START - DAY), 0);
    ck_assert_int_eq(kills_bar(&kills, &rows[0], START - DAY), 0);
    kills.setting++;
    ck_assert_int_eq(kills_pause(&kills, START), 0);
    ck_assert_int_eq(kills_bar(&kills, &rows[0], START), 0);
}

/* The job is due all the time, and each of its merges kills at once. */
TEST(a_job_of_many_deadly_merges_soon_kills_once_an_hour_at_most)
{
    struct unfinished_row rows[TARGETS];
    struct kills kills = {{rows, TARGETS}, SETTING};
    int64_t last_kill = START;

    for (int64_t i = 0; i < TARGETS; i++) {
        rows[i] = killed(i, 0);
    }
    for (int64_t now = START; now < START + 30 * DAY; now += MINUTE) {
        for (size_t i = 0; i < TARGETS && kills_pause(&kills, now) == 0; i++) {
            if (kills_bar(&kills, &rows[i], now) == 0) {
                ck_assert(now < START + 2 * HOUR || now - last_kill >= HOUR);
                rows[i].kills++;
                rows[i].last_kill = last_kill = now;
                break;
            }
        }
        now += kills_pause(&kills, now);
    }
    ck_assert_int_gt(last_kill, START + 29 * DAY);
}
