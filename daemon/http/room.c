/*
 * While there is room, growing costs a few additions. Only a shortage walks the list of portions,
 * and each walk leads to an eviction or a refusal, or admits a request.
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
        (*found)->portions++;
        return *found;
    }
    size_t size = strlen(device) + 1;
    struct holder *holder = malloc(sizeof *holder + size);
    if (!holder) {
        return NULL;
    }
    *holder =
        (struct holder){.token = token, .device = memcpy(holder + 1, device, size), .portions = 1};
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
    holder->portions--;
    if (holder->portions == 0) {
        assert(holder->held == 0 && holder->claimed == 0);
        tdelete(holder, &room->holders, compare_holders);
        free(holder);
    }
}

static void change(struct portion *portion, int64_t held, int64_t claim)
{
    for (size_t level = 0; level < LEVEL_COUNT; level++) {
        struct holder *holder = portion->holders[level];
        if (holder) {
            holder->held += held - portion->held;
            holder->claimed += claim - portion->claim;
        }
    }
    portion->held = held;
    portion->claim = claim;
}

bool portion_begin(struct portion *portion, struct room *room, void *owner, int64_t token,
                   const char *device, int64_t claim)
{
    assert(!portion->room);
    struct holder *of_token = join(room, token, "");
    struct holder *of_device = device ? join(room, token, device) : NULL;

    if (!of_token || (device && !of_device)) {
        leave(room, of_token);
        leave(room, of_device);
        return false;
    }
    *portion = (struct portion){
        .room = room,
        .owner = owner,
        .holders =
            {[LEVEL_DEVICE] = of_device, [LEVEL_TOKEN] = of_token, [LEVEL_ROOM] = &room->all},
        .number = room->begun++,
    };
    LIST_INSERT_HEAD(&room->portions, portion, link);
    change(portion, 0, claim);
    return true;
}

void portion_end(struct portion *portion)
{
    if (!portion->room) {
        return;
    }
    change(portion, 0, 0);
    leave(portion->room, portion->holders[LEVEL_DEVICE]);
    leave(portion->room, portion->holders[LEVEL_TOKEN]);
    LIST_REMOVE(portion, link);
    *portion = (struct portion){0};
}

void portion_force(struct portion *portion, int64_t more)
{
    change(portion, portion->held + more, MAX(portion->claim, portion->held + more));
}

static enum standing standing_of(const struct portion *portion)
{
    return portion->room->standing(portion->owner);
}

static int64_t claimed_at(const struct portion *portion, enum room_level level)
{
    return portion->holders[level] ? portion->holders[level]->claimed : portion->claim;
}

static bool ranks_below(const struct portion *a, const struct portion *b)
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

/* Whether evicting `other` is allowed, and would help `portion` at that level. */
static bool gives_way(const struct portion *other, const struct portion *portion,
                      enum room_level level)
{
    if (other->holders[level] != portion->holders[level] || other->held == 0) {
        return false;
    }
    return standing_of(other) != STANDING_FIRM && ranks_below(other, portion);
}

/* How much the others must give up for the portion to grow. It is positive only if they must. */
static int64_t shortage(const struct portion *portion, enum room_level level, int64_t more,
                        int64_t limit)
{
    const int64_t bounds[] = {
        [LEVEL_DEVICE] = limit / 2, [LEVEL_TOKEN] = room_leave_some(limit), [LEVEL_ROOM] = limit};
    const struct holder *holder = portion->holders[level];

    if (!holder) {
        return 0;
    }
    return MIN(holder->held + more - bounds[level], holder->held - portion->held);
}

bool portion_could_grow(const struct portion *portion, int64_t more, int64_t limit)
{
    for (enum room_level level = 0; level < LEVEL_COUNT; level++) {
        int64_t missing = shortage(portion, level, more, limit);
        const struct portion *other = LIST_FIRST(&portion->room->portions);
        for (; other && missing > 0; other = LIST_NEXT(other, link)) {
            missing -= gives_way(other, portion, level) ? other->held : 0;
        }
        if (missing > 0) {
            return false;
        }
    }
    return true;
}

/* Returns false if nobody gives way. */
static bool evict_lowest(const struct portion *portion, enum room_level level)
{
    struct room *room = portion->room;
    struct portion *lowest = NULL;

    for (struct portion *other = LIST_FIRST(&room->portions); other;
         other = LIST_NEXT(other, link)) {
        if (gives_way(other, portion, level) && (!lowest || ranks_below(other, lowest))) {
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

bool portion_grow(struct portion *portion, int64_t more, int64_t limit)
{
    if (!portion_could_grow(portion, more, limit)) {
        return false;
    }
    for (enum room_level level = 0; level < LEVEL_COUNT; level++) {
        while (shortage(portion, level, more, limit) > 0) {
            /* Each eviction raises the rank of its caller's other portions, so this can still fail.
             */
            if (!evict_lowest(portion, level)) {
                return false;
            }
        }
    }
    portion_force(portion, more);
    return true;
}
