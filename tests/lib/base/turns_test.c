#include <sched.h>

#include "base/turns.h"
#include "support/suite.h"

struct waiter {
    struct turns turns;
    bool had_turn;
};

static void *take_a_turn(void *context)
{
    struct waiter *waiter = context;

    turns_wait(&waiter->turns);
    waiter->had_turn = true;
    turns_end(&waiter->turns);
    return NULL;
}

static uint64_t count_asked(struct turns *turns)
{
    pthread_mutex_lock(&turns->mutex);
    uint64_t asked = turns->asked;
    pthread_mutex_unlock(&turns->mutex);
    return asked;
}

TEST_EACH(whoever_waits_goes_before_the_holder_has_another_turn, 5)
{
    struct waiter waiter = {0};
    pthread_t thread;

    turns_init(&waiter.turns);
    turns_wait(&waiter.turns);
    ck_assert_int_eq(pthread_create(&thread, NULL, take_a_turn, &waiter), 0);
    while (count_asked(&waiter.turns) < 2) {
        sched_yield();
    }
    ck_assert(!waiter.had_turn);
    turns_end(&waiter.turns);
    turns_wait(&waiter.turns);
    ck_assert(waiter.had_turn);
    turns_end(&waiter.turns);
    pthread_join(thread, NULL);
    turns_fini(&waiter.turns);
}
