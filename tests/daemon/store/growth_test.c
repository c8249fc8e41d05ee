/* The writer's work in SQLite, counted in steps of its machine, against what is stored already. */
#include "daemon/store/rig.h"
#include "maintenance/removal.h"
#include "store/sqlite/sqlite.h"
#include "tally/fold.h"

static struct error error;

static int count_step(void *steps)
{
    ++*(int64_t *)steps;
    return 0;
}

static bool watch_writer(struct tx *tx, void *steps, struct error *failure)
{
    (void)failure;
    sqlite3_progress_handler(sqlite_of(tx)->db, 1, count_step, steps);
    return true;
}

/* Of a device's first upload and its second, for each key. */
static int64_t steps_beside(size_t devices, uint32_t keys)
{
    struct rig rig;
    uint64_t seed = 1;
    int64_t steps = 0;

    rig_prepare(&rig);
    rig_open(&rig);
    for (size_t i = 0; i < devices + 2; i++) {
        const char *device = arena_printf(&rig.arena, "%zu", MIN(i, devices));
        struct upload upload = rig_upload(device, rig_profile(&rig, &seed, keys, NULL));
        if (i == devices) {
            ASSERT_OK(store_write(rig.store, watch_writer, &steps, &error));
        }
        rig_send(&rig, &upload, 1);
    }
    rig_fini(&rig);
    return steps / keys;
}

TEST(an_upload_costs_no_more_beside_more_keys_or_devices)
{
    int64_t usual = steps_beside(3, 50);

    ck_assert_int_lt(steps_beside(3, 1000), usual * 3 / 2);
    ck_assert_int_lt(steps_beside(100, 50), usual * 3 / 2);
}

static int64_t steps_to_remove_beside(size_t devices)
{
    struct rig rig;
    uint64_t seed = 1;
    int64_t steps = 0;

    rig_prepare(&rig);
    rig_open(&rig);
    struct span profile = rig_profile(&rig, &seed, 1, NULL);
    struct upload *uploads = arena_array(&rig.arena, devices, sizeof *uploads);
    for (size_t i = 0; i < devices; i++) {
        uploads[i] = rig_upload(arena_printf(&rig.arena, "%zu", i), profile);
    }
    rig_send(&rig, uploads, devices);
    ASSERT_OK(fold_backlog(rig.store, 0, &error));
    ASSERT_OK(store_write(rig.store, watch_writer, &steps, &error));
    ASSERT_OK(remove_device(rig.store, "0", "test", &error));
    rig_fini(&rig);
    return steps;
}

TEST(a_removal_costs_no_more_beside_more_devices)
{
    ck_assert_int_lt(steps_to_remove_beside(500), steps_to_remove_beside(5) * 3 / 2);
}

static bool find_jobs(struct tx *tx, void *arena, struct error *failure)
{
    const struct sqlite *sqlite = sqlite_of(tx);
    struct job_row job;
    struct result_row result;

    (void)failure;
    for (int i = 0; i < 2; i++) {
        struct job_key key = {"job", "b", "regular", i ? "app" : ""};
        ASSERT_OK(store_find_job(tx, &key, arena, &job, &error));
        ASSERT_OK(store_find_result(tx, &key, i, arena, &result, &error));
    }
    for (size_t i = 0; i < sqlite->statements.count; i++) {
        sqlite3_stmt *statement = sqlite->statements.at[i].prepared;
        bool is_query = span_has_prefix(span_of_text(sqlite3_sql(statement)), "SELECT");
        ck_assert(!is_query || sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_REPREPARE, 0) == 0);
    }
    return true;
}

TEST(a_query_is_compiled_once_whatever_its_values)
{
    struct rig rig;

    rig_prepare(&rig);
    rig_open(&rig);
    ASSERT_OK(store_read(rig.store, find_jobs, &rig.arena, &error));
    rig_fini(&rig);
}
