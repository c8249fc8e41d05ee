/*
 * Breaks the connection to PostgreSQL after the n-th message of each operation. With
 * FLEETPROF_FULL=1 that is every n; otherwise it is a sample.
 */
#include <assert.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "faults/scene.h"
#include "faults/wire.h"

static_assert(OPERATION_COUNT % 2 == 1, "so that an operation's two rounds differ");

enum {
    QUICK_STRIDE = 23
};

struct trial {
    struct scene scene;
    const struct operation *operation;
    struct digest before;
    struct digest after;
    bool keeps_half;
    long n;
    size_t errors;
};

#define EXPECT(trial, condition, what)                                                             \
    ck_assert_msg((condition), "%s, at message %ld: %s", (trial)->operation->name, (trial)->n,     \
                  (what))

static bool equal(const struct digest *one, const struct digest *other)
{
    return strcmp(one->hex, other->hex) == 0;
}

static void expect_second_try(struct trial *trial)
{
    struct error error;

    EXPECT(trial, trial->operation->run(&trial->scene, &error), error.message);
    struct digest outcome = scene_inspect(&trial->scene);
    EXPECT(trial, equal(&outcome, &trial->after), "the outcome differs from an undisturbed one");
}

/* After a failure to connect, the store does not try again at once. */
static void wait_until_ready(struct scene *scene)
{
    struct error error;

    if (!scene->rig.ingest) {
        return;
    }
    while (!store_check_ready(scene->rig.store, &error) ||
           !store_checkpoint(scene->rig.store, &error)) {
        usleep(20000);
    }
}

/* False once the operation has fewer than n messages. */
static bool try_break(struct trial *trial)
{
    struct error error = {0};

    wire_arm(trial->n, trial->keeps_half);
    bool ok = trial->operation->run(&trial->scene, &error);
    bool struck = wire_disarm();

    wait_until_ready(&trial->scene);
    struct digest outcome = scene_inspect(&trial->scene);
    bool is_done = equal(&outcome, &trial->after);

    trial->errors += !ok;
    EXPECT(trial, ok || (struck && error.code == ERROR_UNAVAILABLE), error.message);
    /* A commit whose answer is lost has happened, although the operation fails. */
    EXPECT(trial, is_done || (!ok && equal(&outcome, &trial->before)), "a half is stored");
    /* A store that is as it was needs no reset, and the next trial is its second try. */
    if (is_done && !equal(&trial->before, &trial->after)) {
        expect_second_try(trial);
        scene_reset_on_server(&trial->scene);
    }
    return struck;
}

/* Each operation takes both sorts of break in full, and one sort in a sample. */
TEST_EACH(a_break_stores_all_or_nothing_and_a_second_try_works,
          OPERATION_COUNT *(getenv("FLEETPROF_FULL") ? 2 : 1))
{
    struct trial trial = {.operation = &operations[_i % OPERATION_COUNT],
                          .keeps_half = _i % 2 == 1};
    long stride = getenv("FLEETPROF_FULL") ? 1 : QUICK_STRIDE;
    struct error error;

    log_set_level(LOG_LEVEL_ERROR);
    scene_init(&trial.scene);
    scene_reset_on_server(&trial.scene);
    trial.before = scene_inspect(&trial.scene);
    ASSERT_OK(trial.operation->run(&trial.scene, &error));
    trial.after = scene_inspect(&trial.scene);
    scene_reset_on_server(&trial.scene);

    for (trial.n = 1; try_break(&trial);) {
        trial.n += stride;
    }
    scene_fini(&trial.scene);
    printf("%s: up to message %ld, %zu errors\n", trial.operation->name, trial.n, trial.errors);
    ck_assert_uint_gt(trial.errors, 0);
}
