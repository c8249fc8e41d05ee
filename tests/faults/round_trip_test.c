/* The round trips to PostgreSQL do not grow with the uploads, devices or shards of one piece of
 * work. */
#include "daemon/store/rig.h"
#include "faults/wire.h"
#include "maintenance/removal.h"
#include "store/agents.h"
#include "store/sql.h"
#include "tally/fold.h"

enum {
    KEYS = 4,
    FEW = 2,
    MANY = MAX_DRAFTS_AT_ONCE
};

static struct error error;
static struct rig rig;
static uint64_t seed = 1;

/* To the build "b", unless each is to make a build of its own. */
static long upload_together(const char *prefix, size_t count, bool own_builds)
{
    struct upload uploads[MANY];
    struct label label = {"model", prefix};

    for (size_t i = 0; i < count; i++) {
        const char *name = arena_printf(&rig.arena, "%s%zu", prefix, i);
        uploads[i] = rig_upload(name, rig_profile(&rig, &seed, KEYS, NULL));
        uploads[i].labels = (struct labels){&label, 1, 1};
        uploads[i].build = own_builds ? name : "b";
    }
    wire_take_round_trips();
    rig_commit_together(&rig, uploads, count);
    for (size_t i = 0; i < count; i++) {
        ck_assert_msg(uploads[i].ok, "%s", uploads[i].error.message);
    }
    return wire_take_round_trips();
}

static long fold(void)
{
    wire_take_round_trips();
    ASSERT_OK(fold_backlog(rig.store, 0, &error));
    return wire_take_round_trips();
}

/* The reads, and the commit. */
TEST(a_batch_of_uploads)
{
    rig_init(&rig);
    ck_assert_int_eq(upload_together("first", MANY, false), 1 + 5);
    ck_assert_int_eq(upload_together("new", MANY, false), 1 + 2);
    ck_assert_int_eq(upload_together("new", MANY, false), 2 + 3); /* whose journal is detached */
    fold();
    ck_assert_int_eq(upload_together("new", MANY, false), 2 + 2);
    ck_assert_int_eq(upload_together("own", MANY, true), 1 + 5);
    rig_fini(&rig);
}

TEST(a_fold_of_many_streams)
{
    rig_init(&rig);
    upload_together("few", FEW, true);
    long few = fold();
    upload_together("many", MANY, true);
    ck_assert_int_eq(fold(), few);
    rig_fini(&rig);
}

/* As if each device had enrolled with a new token. */
static bool enrol_all(struct tx *tx, void *context, struct error *failure)
{
    struct token_row token = {.name = "fleet", .role = "enrol", .device = ""};

    (void)context;
    if (!store_add_token(tx, &token, "digest", failure)) {
        return false;
    }
    return sql_run(tx,
                   SQL("INSERT INTO agents (device, identity, token, state, build, trouble)"
                       " SELECT name, '', (SELECT max(id) FROM tokens), 0, '', '' FROM devices"),
                   failure);
}

static long remove_fleet(size_t size)
{
    int64_t devices;

    upload_together("phone", size, false);
    ASSERT_OK(store_write(rig.store, enrol_all, NULL, &error));
    wire_take_round_trips();
    ASSERT_OK(remove_token_with_devices(rig.store, "fleet", "test", &devices, &error));
    long round_trips = wire_take_round_trips();
    ck_assert_int_eq(devices, (int64_t)size);
    ck_assert_int_eq(rig_stream(&rig).id, 0);
    return round_trips;
}

static long remove_build_of(size_t size)
{
    upload_together("device", size, false);
    wire_take_round_trips();
    ASSERT_OK(remove_build(rig.store, "b", "test", &error));
    return wire_take_round_trips();
}

TEST(a_removal_of_many_devices)
{
    rig_init(&rig);
    ck_assert_int_eq(remove_fleet(FEW), remove_fleet(MANY));
    ck_assert_int_eq(remove_build_of(FEW), remove_build_of(MANY));
    rig_fini(&rig);
}
