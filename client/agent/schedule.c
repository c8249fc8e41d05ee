#include "schedule.h"

#include <stdio.h>

#include "base/clock.h"
#include "chance.h"
#include "state.h"

#define NAME "schedule"
#define FIRST_BACK_OFF (15 * MINUTE)
/* Whatever a daemon says, a phone comes back. */
#define LONGEST_INTERVAL (90 * DAY)

enum {
    FORMAT = 1,
    MAX_DOUBLINGS = 7 /* which pass a day */
};

void schedule_load(struct round_schedule *schedule, int folder)
{
    struct state_file file = state_begin_reading(folder, NAME, FORMAT);
    struct error ignored;

    schedule->planned = state_get_number(&file);
    schedule->due = state_get_number(&file);
    schedule->failures = state_get_number(&file);
    state_get_text(&file, schedule->build, sizeof schedule->build);
    if (!state_end_reading(&file, &ignored)) {
        *schedule = (struct round_schedule){0};
    }
}

bool schedule_save(const struct round_schedule *schedule, int folder, struct error *error)
{
    struct state_file file = state_begin_writing(folder, NAME, FORMAT);

    state_put_number(&file, schedule->planned);
    state_put_number(&file, schedule->due);
    state_put_number(&file, schedule->failures);
    state_put_text(&file, schedule->build);
    return state_end_writing(&file, error);
}

void schedule_meet_build(struct round_schedule *schedule, const char *build, int64_t now)
{
    if (strcmp(schedule->build, build) == 0) {
        return;
    }
    /* A round that is near stays, or daily updates would put it off for ever. */
    if (!*schedule->build || schedule->due > now + DAY) {
        schedule->planned = now;
        schedule->due = now + chance_between(0, DAY);
    }
    schedule->failures = 0;
    snprintf(schedule->build, sizeof schedule->build, "%s", build);
}

bool schedule_is_due(const struct round_schedule *schedule, int64_t now)
{
    /* A clock that was far ahead must not leave the round there. */
    return now >= schedule->due || now < schedule->planned - DAY;
}

void schedule_next(struct round_schedule *schedule, struct round_outcome outcome, int64_t now)
{
    /* If the daemon was reached, asking sooner helps only with trouble that may pass. */
    bool backs_off = outcome.status == AGENT_TRY_LATER || (outcome.status && !outcome.every);
    int64_t wait;

    if (backs_off) {
        int64_t longest = MIN(FIRST_BACK_OFF << MIN(schedule->failures, MAX_DOUBLINGS), DAY);
        wait = outcome.retry_after + chance_between(longest / 2, longest);
    } else {
        int64_t every = outcome.every ? MIN(outcome.every, LONGEST_INTERVAL) : DAY;
        wait = chance_between(every - every / 10, every + every / 10);
    }
    schedule->failures = backs_off ? schedule->failures + 1 : 0;
    schedule->planned = now;
    schedule->due = now + wait;
}
