#include "maintenance/kills.h"

#include "base/clock.h"

#define FIRST_BAR HOUR
#define LONGEST_BAR (7 * DAY)
#define FIRST_PAUSE MINUTE
#define LONGEST_PAUSE HOUR

enum {
    KILLS_TO_BAR = 2
};

bool kills_are_uncounted(const struct kills *kills, int64_t runner)
{
    for (size_t i = 0; i < kills->rows.count; i++) {
        if (kills->rows.at[i].runner != 0 && kills->rows.at[i].runner != runner) {
            return true;
        }
    }
    return false;
}

const struct unfinished_row *kills_find(const struct kills *kills, int64_t target)
{
    /* A row starts with its target. */
    return vec_find(&kills->rows, &target, ids_compare);
}

static int64_t doubled(int64_t first, int64_t times, int64_t longest)
{
    int64_t wait = first;

    for (; times > 0 && wait < longest; times--) {
        wait *= 2;
    }
    return MIN(wait, longest);
}

/* Every wait starts at the job's last kill, so that its barred merges do not all return at once. */
static int64_t time_left(const struct kills *kills, int64_t wait, int64_t now)
{
    int64_t passed = INT64_MAX;

    for (size_t i = 0; i < kills->rows.count; i++) {
        /* A clock that was set back must not silence the job until it catches up. */
        passed = MIN(passed, llabs(now - kills->rows.at[i].last_kill));
    }
    return MAX(wait - passed, 0);
}

int64_t kills_bar(const struct kills *kills, const struct unfinished_row *row, int64_t now)
{
    if (!row || row->kills < KILLS_TO_BAR || row->setting != kills->setting) {
        return 0;
    }
    return time_left(kills, doubled(FIRST_BAR, row->kills - KILLS_TO_BAR, LONGEST_BAR), now);
}

int64_t kills_pause(const struct kills *kills, int64_t now)
{
    int64_t total = 0;

    /* A merge's later kills only lengthen its own bar. */
    for (size_t i = 0; i < kills->rows.count; i++) {
        if (kills->rows.at[i].setting == kills->setting) {
            total += MIN(kills->rows.at[i].kills, KILLS_TO_BAR);
        }
    }
    if (total <= KILLS_TO_BAR) {
        return 0;
    }
    return time_left(kills, doubled(FIRST_PAUSE, total - KILLS_TO_BAR - 1, LONGEST_PAUSE), now);
}
