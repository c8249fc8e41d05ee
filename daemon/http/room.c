/*
 * While there is room, growing costs a few additions. Only a shortage walks the list of holds, and
 * each walk leads to an eviction or a refusal, or admits a request.
 */
#include "http/room.h"

#include <assert.h>
#include <search.h>
#include <string.h>

#include "base/vec.h"

static int compare_holders(const void *left, const void *right)
{
    const struct holder *a = left;
    const struct holder *b = right;

    if (a->token != b->token) {
        return a->token < b->token ? -1 : 1;
    }
    return strcmp(a->device, b->device);
}

/* Returns NULL if memory runs out. */
static struct holder *join(struct room *room, int64_t token, const char *device)
{
    struct holder key = {.token = token, .device = device};
    struct holder **found = tfind(&key, &room->holders, compare_holders);

    if (found) {
        (*found)->holds++;
        return *found;
    }
    size_t size = strlen(device) + 1;
    struct holder *holder = malloc(sizeof *holder + size);
    if (!holder) {
        return NULL;
    }
    *holder =
        (struct holder){.token = token, .device = memcpy(holder + 1, device, size), .holds = 1};
    if (!tsearch(holder, &room->holders, compare_holders)) {
        free(holder);
        return NULL;
    }
    return holder;
}

static void leave(struct room *room, struct holder *holder)
{
    if (!holder) {
        return;
    }
    holder->holds--;
    if (holder->holds == 0) {
        assert(holder->held == 0 && holder->claimed == 0);
        tdelete(holder, &room->holders, compare_holders);
        free(holder);
    }
}

static void change(struct hold *hold, int64_t held, int64_t claim)
{
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        struct holder *holder = hold->holders[level];
        if (holder) {
            holder->held += held - hold->held;
            holder->claimed += claim - hold->claim;
        }
    }
    hold->held = held;
    hold->claim = claim;
}

bool hold_begin(struct hold *hold, struct room *room, void *owner, int64_t token,
                const char *device, int64_t claim)
{
    assert(!hold->room);
    struct holder *of_token = join(room, token, "");
    struct holder *of_device = device ? join(room, token, device) : NULL;

    if (!of_token || (device && !of_device)) {
        leave(room, of_token);
        leave(room, of_device);
        return false;
    }
    *hold = (struct hold){
        .room = room,
        .owner = owner,
        .holders =
            {[LEVEL_DEVICE] = of_device, [LEVEL_TOKEN] = of_token, [LEVEL_ROOM] = &room->all},
        .number = room->begun++,
    };
    LIST_INSERT_HEAD(&room->holds, hold, link);
    change(hold, 0, claim);
    return true;
}

void hold_end(struct hold *hold)
{
    if (!hold->room) {
        return;
    }
    change(hold, 0, 0);
    leave(hold->room, hold->holders[LEVEL_DEVICE]);
    leave(hold->room, hold->holders[LEVEL_TOKEN]);
    LIST_REMOVE(hold, link);
    *hold = (struct hold){0};
}

void hold_force(struct hold *hold, int64_t more)
{
    change(hold, hold->held + more, MAX(hold->claim, hold->held + more));
}

static enum standing standing_of(const struct hold *hold)
{
    return hold->room->standing(hold->owner);
}

static int64_t claimed_at(const struct hold *hold, enum room_level level)
{
    return hold->holders[level] ? hold->holders[level]->claimed : hold->claim;
}

static bool ranks_below(const struct hold *a, const struct hold *b)
{
    const int64_t keys[][2] = {
        {standing_of(a) == STANDING_STALLED, standing_of(b) == STANDING_STALLED},
        {claimed_at(a, LEVEL_TOKEN), claimed_at(b, LEVEL_TOKEN)},
        {claimed_at(a, LEVEL_DEVICE), claimed_at(b, LEVEL_DEVICE)},
        {a->claim, b->claim},
    };

    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (keys[i][0] != keys[i][1]) {
            return keys[i][0] > keys[i][1];
        }
    }
    return a->number > b->number;
}

/* Whether evicting `other` is allowed, and would help `hold` at that level. */
static bool gives_way(const struct hold *other, const struct hold *hold, enum room_level level)
{
    if (other->holders[level] != hold->holders[level] || other->held == 0) {
        return false;
    }
    return standing_of(other) != STANDING_FIRM && ranks_below(other, hold);
}

/* How much the others must give up for the hold to grow. It is positive only if they must. */
static int64_t shortage(const struct hold *hold, enum room_level level, int64_t more, int64_t limit)
{
    const int64_t bounds[] = {
        [LEVEL_DEVICE] = limit / 2, [LEVEL_TOKEN] = room_leave_some(limit), [LEVEL_ROOM] = limit};
    const struct holder *holder = hold->holders[level];

    if (!holder) {
        return 0;
    }
    return MIN(holder->held + more - bounds[level], holder->held - hold->held);
}

bool hold_could_grow(const struct hold *hold, int64_t more, int64_t limit)
{
    for (enum room_level level = 0; level < LEVEL_COUNT; level++) {
        int64_t missing = shortage(hold, level, more, limit);
        const struct hold *other = LIST_FIRST(&hold->room->holds);
        for (; other && missing > 0; other = LIST_NEXT(other, link)) {
            missing -= gives_way(other, hold, level) ? other->held : 0;
        }
        if (missing > 0) {
            return false;
        }
    }
    return true;
}

/* Returns false if nobody gives way. */
static bool evict_lowest(const struct hold *hold, enum room_level level)
{
    struct room *room = hold->room;
    struct hold *lowest = NULL;

    for (struct hold *other = LIST_FIRST(&room->holds); other; other = LIST_NEXT(other, link)) {
        if (gives_way(other, hold, level) && (!lowest || ranks_below(other, lowest))) {
            lowest = other;
        }
    }
    if (!lowest) {
        return false;
    }
    room->evict(lowest->owner);
    assert(!lowest->room);
    return true;
}

bool hold_grow(struct hold *hold, int64_t more, int64_t limit)
{
    if (!hold_could_grow(hold, more, limit)) {
        return false;
    }
    for (enum room_level level = 0; level < LEVEL_COUNT; level++) {
        while (shortage(hold, level, more, limit) > 0) {
            /* Each eviction raises the rank of its caller's other holds, so this can still fail. */
            if (!evict_lowest(hold, level)) {
                return false;
            }
        }
    }
    hold_force(hold, more);
    return true;
}
