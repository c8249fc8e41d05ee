#include "base/turns.h"

#include <assert.h>

void turns_init(struct turns *turns)
{
    *turns = (struct turns){0};
    pthread_mutex_init(&turns->mutex, NULL);
    pthread_cond_init(&turns->ended, NULL);
}

void turns_fini(struct turns *turns)
{
    assert(turns->current == turns->asked);
    pthread_cond_destroy(&turns->ended);
    pthread_mutex_destroy(&turns->mutex);
}

void turns_wait(struct turns *turns)
{
    pthread_mutex_lock(&turns->mutex);
    uint64_t own = turns->asked++;
    while (turns->current != own) {
        pthread_cond_wait(&turns->ended, &turns->mutex);
    }
    pthread_mutex_unlock(&turns->mutex);
}

void turns_end(struct turns *turns)
{
    pthread_mutex_lock(&turns->mutex);
    assert(turns->current < turns->asked);
    turns->current++;
    pthread_cond_broadcast(&turns->ended);
    pthread_mutex_unlock(&turns->mutex);
}
