#include "base/clock.h"
#include "base/vec.h"
#include "support/suite.h"

#define NOW (1000 * DAY)

static struct error error;

static const struct {
    const char *text;
    int64_t moment;
} moments[] = {
    {"90s", NOW - 90 * SECOND},
    {"5m", NOW - 5 * MINUTE},
    {"24h", NOW - DAY},
    {"7d", NOW - 7 * DAY},
    {"99999999d", 1}, /* zero would mean "never" */
    {"1972-02-29", (365 + 365 + 31 + 28) * DAY},
    {"1970-01-02T03:04:05Z", DAY + 3 * HOUR + 4 * MINUTE + 5 * SECOND},
};

TEST_EACH(a_moment_is_a_duration_ago_or_a_date, COUNT_OF(moments))
{
    int64_t moment;
    ASSERT_OK(moment_parse(moments[_i].text, NOW, &moment, &error));
    ck_assert_int_eq(moment, moments[_i].moment);
}

static const char *const bad_durations[] = {"",    "5",    "h",   "0s", "-1h",
                                            "1 h", "1.5h", "1hh", "1w", "999999999d"};

TEST_EACH(a_bad_duration_is_refused, COUNT_OF(bad_durations))
{
    int64_t duration;
    ASSERT_FAILS(duration_parse(bad_durations[_i], &duration, &error), ERROR_INVALID,
                 "is no duration");
}

static const char *const bad_moments[] = {"2026-02-30", "2026-13-01", "01/02/2026",
                                          "26-01-31",   "1969-12-31", "2026-01-31T02:00:00+01:00"};

TEST_EACH(a_bad_moment_is_refused, COUNT_OF(bad_moments))
{
    int64_t moment;
    ASSERT_FAILS(moment_parse(bad_moments[_i], NOW, &moment, &error), ERROR_INVALID, "is no time");
}
