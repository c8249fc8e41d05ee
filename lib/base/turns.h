/*
 * A lock that is given in the order of asking. A mutex is not: a thread that unlocks it and locks
 * it again mostly gets it back, however long others have waited. Any thread may call these.
 */
#ifndef FLEETPROF_BASE_TURNS_H
#define FLEETPROF_BASE_TURNS_H

#include <pthread.h>
#include <stdint.h>

struct turns {
    pthread_mutex_t mutex;
    pthread_cond_t ended;
    uint64_t asked;   /* how many turns were */
    uint64_t current; /* counted from 0 */
};

/* For a static one, in place of turns_init(). */
#define TURNS_INITIALIZER                                                                          \
    {                                                                                              \
        .mutex = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER                      \
    }

void turns_init(struct turns *turns);
void turns_fini(struct turns *turns);

/* Blocks until all who asked earlier have ended their turns. */
void turns_wait(struct turns *turns);
void turns_end(struct turns *turns);

#endif
