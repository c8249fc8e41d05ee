/* Uploads that share a batch have the outcomes that they would have had one after another. */
#include "daemon/store/rig.h"
#include "store/sizes.h"
#include "store/sql.h"

enum {
    KEYS = 6,
    UPLOADS = 12
};

static struct error error;

struct outcome {
    enum error_code codes[UPLOADS];
    struct buffer rows;
};

static bool add_token(struct tx *tx, void *context, struct error *failure)
{
    (void)context;
    return store_add_token(tx, &(struct token_row){.name = "t", .role = "submit", .device = ""},
                           "digest", failure);
}

/* All that is stored, but no ids, slot numbers or times. */
static bool list_rows(struct tx *tx, void *rows, struct error *failure)
{
    struct sql_query query = sql_open(
        tx,
        SQL("SELECT 'build ' || name FROM builds"
            " UNION ALL SELECT 'device ' || name FROM devices"
            " UNION ALL SELECT 'label ' || devices.name || labels.name || value"
            "  FROM labels JOIN devices ON device = id"
            " UNION ALL SELECT 'totals ' || devices.name || builds.name || votes || ' ' || items"
            "  FROM device_builds JOIN devices ON device = devices.id JOIN builds ON build = "
            "builds.id"
            " UNION ALL SELECT 'stream ' || name || sum(devices) || ' '"
            "  || (SELECT count(*) FROM slots WHERE slots.stream = streams.id) FROM stream_counts"
            "  JOIN streams ON stream = streams.id JOIN builds ON build = builds.id"
            "  GROUP BY name, streams.id"
            " UNION ALL SELECT 'made ' || sum(builds_made) || ' ' || sum(devices_made) || ' '"
            "  || sum(keys_made) FROM token_counts"
            " UNION ALL SELECT 'samples ' || count(*) || ' ' || sum(length(items)) FROM samples"
            " ORDER BY 1"),
        failure);
    const char *row;

    while (sql_next(&query, INTO_VALUE(&row), NULL)) {
        buffer_printf(rows, "%s\n", row);
    }
    return sql_close(&query);
}

/* Tight enough that each limit refuses an upload now and then. */
static struct upload_policy random_policy(uint64_t *seed)
{
    struct upload_policy policy = {.limits = PROFILE_LIMITS_DEFAULT};

    policy.quota.builds = 2 + (int64_t)random_below(seed, 3);
    policy.quota.devices = 2 + (int64_t)random_below(seed, 3);
    policy.quota.keys = 9 + (int64_t)random_below(seed, 12);
    policy.device_limits.total_items =
        (2 + (int64_t)random_below(seed, 2)) * (ITEMS_PER_BUILD + 9000);
    return policy;
}

static void play(uint64_t seed, bool together, struct outcome *outcome)
{
    struct upload_policy policy = random_policy(&seed);
    struct upload uploads[UPLOADS];
    struct label labels[UPLOADS];
    struct rig rig;

    rig_init(&rig);
    ASSERT_OK(store_write(rig.store, add_token, NULL, &error));
    for (size_t i = 0; i < UPLOADS; i++) {
        /* No two are of one member, but they share their devices and their builds. */
        const char *device = arena_printf(&rig.arena, "d%zu", i % 3 + i / 9);
        labels[i] = (struct label){random_below(&seed, 2) ? "a" : "b", i % 4 ? device : ""};
        uploads[i] = rig_upload(device, rig_profile(&rig, &seed, KEYS, NULL));
        uploads[i].build = arena_printf(&rig.arena, "b%zu", (i + i / 3) % 3 + (i / 9) * 3);
        uploads[i].labels = (struct labels){&labels[i], 1, 1};
        uploads[i].token = 1;
        uploads[i].policy = &policy;
    }
    for (size_t i = 0; i < UPLOADS; i += together ? UPLOADS : 1) {
        rig_commit_together(&rig, &uploads[i], together ? UPLOADS : 1);
    }
    for (size_t i = 0; i < UPLOADS; i++) {
        outcome->codes[i] = uploads[i].ok ? ERROR_NONE : uploads[i].error.code;
    }
    ASSERT_OK(store_read(rig.store, list_rows, &outcome->rows, &error));
    rig_fini(&rig);
}

TEST_EACH(a_batch_equals_its_uploads_in_turn, 4)
{
    struct outcome in_turn = {0};
    struct outcome together = {0};
    size_t refused = 0;

    play((uint64_t)_i + 1, false, &in_turn);
    play((uint64_t)_i + 1, true, &together);
    for (size_t i = 0; i < UPLOADS; i++) {
        ck_assert_int_eq(together.codes[i], in_turn.codes[i]);
        refused += together.codes[i] != ERROR_NONE;
    }
    ck_assert(refused > 0 && refused < UPLOADS);
    ck_assert_str_eq(buffer_string(&together.rows), buffer_string(&in_turn.rows));
    buffer_fini(&in_turn.rows);
    buffer_fini(&together.rows);
}

TEST(the_second_upload_of_a_member_must_read_again)
{
    struct strings votes = {0};
    uint64_t seed = 1;
    struct rig rig;

    rig_init(&rig);
    struct upload uploads[] = {rig_upload("d", rig_profile(&rig, &seed, KEYS, &votes)),
                               rig_upload("d", rig_profile(&rig, &seed, KEYS, NULL))};
    rig_commit_together(&rig, uploads, COUNT_OF(uploads));
    ck_assert(uploads[0].ok && !uploads[1].ok);
    ck_assert_int_eq(uploads[1].error.code, ERROR_CONFLICT);
    rig_expect_votes(&rig, &votes);
    rig_fini(&rig);
}

TEST(an_upload_may_bring_more_keys_than_one_search_for_free_slots_covers)
{
    struct strings votes = {0};
    uint64_t seed = 1;
    struct rig rig;

    rig_init(&rig);
    struct upload upload = rig_upload("d", rig_profile(&rig, &seed, 6600, &votes));
    rig_send(&rig, &upload, 1);
    ck_assert_int_gt(rig_usage(&rig).journal_rows, 4096 / SHARD_SLOTS);
    rig_expect_votes(&rig, &votes);
    rig_fini(&rig);
}
