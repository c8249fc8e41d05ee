/* Uploads, folds, removals and restarts in any order, against a naive recount. */
#include <pthread.h>
#include <stdatomic.h>

#include "daemon/store/rig.h"
#include "maintenance/removal.h"
#include "tally/fold.h"

enum {
    DEVICES = 4,
    BURST = 5
};

static const char *const names[DEVICES] = {"d0", "d1", "d2", "d3"};
static struct error error;

struct fleet {
    struct rig rig;
    uint64_t seed;
    uint32_t keys;
    struct strings votes[DEVICES];
    struct span last[DEVICES]; /* no bytes if the device is unknown */
};

static void fleet_init(struct fleet *fleet, int round)
{
    *fleet = (struct fleet){.seed = (uint64_t)round, .keys = round % 3 ? 4 : 2 * SHARD_SLOTS};
    rig_init(&fleet->rig);
}

static void send_burst(struct fleet *fleet)
{
    struct upload uploads[BURST];
    size_t count = 1 + random_below(&fleet->seed, BURST);

    for (size_t i = 0; i < count; i++) {
        size_t device = random_below(&fleet->seed, DEVICES);
        if (fleet->last[device].size == 0 || random_below(&fleet->seed, 4) > 0) {
            fleet->last[device] =
                rig_profile(&fleet->rig, &fleet->seed, fleet->keys, &fleet->votes[device]);
        }
        uploads[i] = rig_upload(names[device], fleet->last[device]);
    }
    rig_send(&fleet->rig, uploads, count);
}

static bool withdraw(struct tx *tx, void *name, struct error *failure)
{
    return store_remove_device(tx, *(const char **)name, failure);
}

/* Half of the removals leave their withdrawals in the journal. */
static void remove_from_fleet(struct fleet *fleet, size_t device)
{
    const char *name = names[device];
    bool removed = random_below(&fleet->seed, 2)
                       ? remove_device(fleet->rig.store, name, "test", &error)
                       : store_write(fleet->rig.store, withdraw, &name, &error);

    ck_assert_msg(removed == (fleet->last[device].size > 0), "%s", error.message);
    fleet->last[device].size = 0;
    vec_free(&fleet->votes[device]);
}

static void expect_recount(struct fleet *fleet)
{
    struct strings votes = {0};
    int64_t devices = 0;

    for (size_t i = 0; i < DEVICES; i++) {
        bag_pour(&votes, &fleet->votes[i]);
        devices += fleet->last[i].size > 0;
    }
    rig_expect_votes(&fleet->rig, &votes);
    ck_assert_int_eq(rig_stream(&fleet->rig).devices, devices);
}

static void fleet_fini(struct fleet *fleet)
{
    ASSERT_OK(fold_backlog(fleet->rig.store, 0, &error));
    ck_assert_int_eq(rig_usage(&fleet->rig).journal_rows, 0);
    expect_recount(fleet);
    for (size_t i = 0; i < DEVICES; i++) {
        vec_free(&fleet->votes[i]);
    }
    rig_fini(&fleet->rig);
}

TEST_EACH(tallies_equal_a_recount_after_any_history, 6)
{
    struct fleet fleet;

    fleet_init(&fleet, _i);
    for (int step = 0; step < 10; step++) {
        send_burst(&fleet);
        switch (random_below(&fleet.seed, 5)) {
        case 0:
            ASSERT_OK(fold_a_share(fleet.rig.store, random_below(&fleet.seed, 2) << 12, &error));
            break;
        case 1:
            rig_close(&fleet.rig);
            rig_open(&fleet.rig);
            break;
        case 2:
            expect_recount(&fleet);
            break;
        default:
            remove_from_fleet(&fleet, random_below(&fleet.seed, DEVICES));
        }
    }
    expect_recount(&fleet);
    fleet_fini(&fleet);
}

static atomic_bool stopping;

/* Returns NULL unless a fold failed. */
static void *keep_folding(void *store)
{
    struct error failure;

    while (!atomic_load(&stopping)) {
        if (!fold_out_of_turn(store, &failure)) {
            return store;
        }
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
    return NULL;
}

TEST_EACH(folds_that_race_count_each_change_once, 2)
{
    struct fleet fleet;
    pthread_t folders[2];

    fleet_init(&fleet, _i);
    atomic_store(&stopping, false);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        ck_assert_int_eq(pthread_create(&folders[i], NULL, keep_folding, fleet.rig.store), 0);
    }
    for (int step = 0; step < 8; step++) {
        send_burst(&fleet);
        remove_from_fleet(&fleet, random_below(&fleet.seed, DEVICES));
    }
    atomic_store(&stopping, true);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        void *failed;
        pthread_join(folders[i], &failed);
        ck_assert_ptr_null(failed);
    }
    fleet_fini(&fleet);
}

TEST(a_stream_that_lost_all_its_devices_starts_afresh)
{
    struct fleet fleet;

    fleet_init(&fleet, 1);
    for (int round = 0; round < 3; round++) {
        send_burst(&fleet);
        expect_recount(&fleet);
        for (size_t i = 0; i < DEVICES; i++) {
            remove_from_fleet(&fleet, i);
        }
    }
    fleet_fini(&fleet);
}
