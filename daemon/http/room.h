/*
 * Shares something scarce, such as memory, among callers. It belongs to one thread.
 *
 * A portion is one request's part of a room. It is charged for what it has, and ranked by what it
 * claims that it will have. When a portion cannot grow, those that rank below it are evicted. If
 * that would not do, it is refused. So nobody waits, and the portion of the highest rank always
 * finishes.
 *
 * From the lowest rank up, portions give way in this order:
 *
 *   1. those whose caller has stalled;
 *   2. those of the token that claims most;
 *   3. among these, those of the device that claims most;
 *   4. among these, the largest claim, and then the newest.
 *
 * Some portions cannot be evicted, so no token may fill a room, and no device more than half of it.
 * A portion that is alone within one of these bounds may exceed it, so that no size is refused for
 * ever.
 */
#ifndef FLEETPROF_HTTP_ROOM_H
#define FLEETPROF_HTTP_ROOM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

enum standing {
    STANDING_ACTIVE,
    STANDING_STALLED,
    STANDING_FIRM /* it cannot be evicted at the moment */
};

enum room_level {
    LEVEL_DEVICE,
    LEVEL_TOKEN,
    LEVEL_ROOM,
    LEVEL_COUNT
};

/* The sum of some portions: those of one device with one token, of one token, or of the room. */
struct holder {
    int64_t token;
    const char *device; /* empty for a whole token */
    int64_t portions;
    int64_t held;
    int64_t claimed;
};

/* It starts zeroed but for the two functions, and owns no memory while it has no portions. */
struct room {
    enum standing (*standing)(const void *owner);
    /* Must end the owner's portion in this room, and nobody else's. */
    void (*evict)(void *owner);

    LIST_HEAD(, portion) portions; /* the newest first */
    void *holders;                 /* a tsearch() tree */
    struct holder all;
    int64_t begun;
};

/* A zeroed one is in no room. */
struct portion {
    LIST_ENTRY(portion) link;
    struct room *room;
    void *owner;
    struct holder *holders[LEVEL_COUNT]; /* the device's is NULL if there is none */
    int64_t held;
    int64_t claim; /* never less than `held` */
    int64_t number;
};

/* It holds nothing yet. `device` may be NULL. Returns false if memory runs out. */
bool portion_begin(struct portion *portion, struct room *room, void *owner, int64_t token,
                   const char *device, int64_t claim);
/* Whether there is room for `more`, or could be after evictions. `limit` is the room's size. */
bool portion_could_grow(const struct portion *portion, int64_t more, int64_t limit);
/* Evicts others if need be. Returns false if the portion is refused, and then leaves it as it was.
 */
bool portion_grow(struct portion *portion, int64_t more, int64_t limit);
/* Grows beyond any limit, for what must not be refused. */
void portion_force(struct portion *portion, int64_t more);
/* Accepts a portion that is in no room. */
void portion_end(struct portion *portion);

/* The most of `limit` that leaves a sixteenth for others. */
static inline int64_t room_leave_some(int64_t limit)
{
    return limit > 1 ? limit - (limit + 15) / 16 : limit;
}

#endif
