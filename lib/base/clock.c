#include "base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/vec.h"

enum {
    MAX_DURATION_DIGITS = 8
};

int64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

int64_t clock_steady(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

void steady_cond_init(pthread_cond_t *condition)
{
    pthread_condattr_t steady;

    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &steady);
    pthread_condattr_destroy(&steady);
}

struct timespec steady_time_after(int64_t duration)
{
    const int64_t billion = 1000000000;
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t nanoseconds = time.tv_nsec + duration * (billion / SECOND);
    time.tv_sec += (time_t)(nanoseconds / billion);
    time.tv_nsec = (long)(nanoseconds % billion);
    return time;
}

bool duration_parse(const char *text, int64_t *duration, struct error *error)
{
    static const char letters[] = "smhd";
    static const int64_t units[] = {SECOND, MINUTE, HOUR, DAY};
    size_t digits = strspn(text, "0123456789");
    const char *letter = strlen(text + digits) == 1 ? strchr(letters, text[digits]) : NULL;

    *duration = 0;
    if (letter && digits <= MAX_DURATION_DIGITS) {
        *duration = strtoll(text, NULL, 10) * units[letter - letters];
    }
    if (*duration == 0) {
        return error_set(error, ERROR_INVALID,
                         "\"%s\" is no duration: give a whole number above zero and s, m, h or d, "
                         "such as 24h",
                         text);
    }
    return true;
}

static bool parse_utc(const char *text, const char *layout, int64_t *moment)
{
    struct tm fields = {0};
    const char *end = strptime(text, layout, &fields);
    int day = fields.tm_mday;

    *moment = timegm(&fields) * SECOND;
    /* timegm() would take February 30 for a day in March. */
    bool day_exists = fields.tm_mday == day;
    bool took_all = end && *end == '\0';
    return took_all && day_exists && *moment > 0;
}

bool moment_parse(const char *text, int64_t now, int64_t *moment, struct error *error)
{
    int64_t duration;

    if (duration_parse(text, &duration, error)) {
        *moment = MAX(now - duration, 1);
        return true;
    }
    if (parse_utc(text, "%Y-%m-%d", moment) || parse_utc(text, "%Y-%m-%dT%H:%M:%SZ", moment)) {
        return true;
    }
    return error_set(error, ERROR_INVALID,
                     "\"%s\" is no time: give one like 7d, 2026-01-31 or 2026-01-31T02:00:00Z",
                     text);
}
