/* Times and durations, both in milliseconds. Any thread. */
#ifndef FLEETPROF_BASE_CLOCK_H
#define FLEETPROF_BASE_CLOCK_H

#include <pthread.h>
#include <stdint.h>
#include <time.h>

#include "base/error.h"

#define SECOND INT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)

/* Since 1970, if the system's clock is right. */
int64_t clock_now(void);
/* Since some moment. Setting the system's clock does not move it, so it is for measuring. */
int64_t clock_steady(void);

/* For pthread_cond_timedwait() by the steady clock. */
void steady_cond_init(pthread_cond_t *condition);
struct timespec steady_time_after(int64_t duration);

/* Takes a positive whole number and one of s, m, h and d. */
bool duration_parse(const char *text, int64_t *duration, struct error *error);

/* Takes a duration before `now`, a date, or a date and time in UTC. */
bool moment_parse(const char *text, int64_t now, int64_t *moment, struct error *error);

#endif
