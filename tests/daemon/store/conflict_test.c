/* Two writers that read the same state, as two daemons on one database would. */
#include <semaphore.h>

#include "daemon/store/rig.h"
#include "maintenance/removal.h"
#include "tally/fold.h"

enum {
    KEYS = 3
};

static struct error error;
static struct rig rig;
static uint64_t seed = 1;

static void send_profile(const char *device, struct strings *votes)
{
    struct upload upload = rig_upload(device, rig_profile(&rig, &seed, KEYS, votes));
    rig_send(&rig, &upload, 1);
}

enum other_write {
    FIRST_UPLOAD,
    LATER_UPLOAD,
    REMOVAL,
    REMOVAL_AND_RETURN,
    REMOVAL_BEFORE_A_REPEAT,
    OTHER_WRITE_COUNT
};

TEST_EACH(an_upload_that_read_stale_samples_changes_nothing, OTHER_WRITE_COUNT)
{
    struct strings votes = {0};

    rig_init(&rig);
    struct upload first =
        rig_upload("d", rig_profile(&rig, &seed, KEYS, _i == LATER_UPLOAD ? &votes : NULL));
    rig_send(&rig, &first, _i != FIRST_UPLOAD);
    struct upload late = rig_upload("d", rig_profile(&rig, &seed, KEYS, NULL));
    struct draft stale;
    rig_draft(&rig, _i == REMOVAL_BEFORE_A_REPEAT ? &first : &late, &stale);
    ASSERT_OK(_i < REMOVAL || remove_device(rig.store, "d", "test", &error));
    if (_i != REMOVAL && _i != REMOVAL_BEFORE_A_REPEAT) {
        send_profile("d", &votes);
    }
    ASSERT_FAILS(store_write_now(rig.store, &(struct write){.upload = &stale.record}, &error),
                 ERROR_CONFLICT, "meanwhile");
    ck_assert_int_eq(rig_stream(&rig).devices, votes.count > 0);
    rig_expect_votes(&rig, &votes);
    draft_fini(&stale);
    rig_fini(&rig);
}

static bool skip_change(void *context, const struct blob_row *change, struct error *failure)
{
    (void)context;
    (void)change;
    (void)failure;
    return true;
}

static bool read_journal(struct tx *tx, void *context, struct error *failure)
{
    struct fold_record *fold = context;
    return store_each_change(tx, rig_stream(&rig).id, 0, SIZE_MAX, skip_change, NULL,
                             &fold->journal_rows, failure);
}

static bool commit_fold(struct tx *tx, void *fold, struct error *failure)
{
    return store_commit_fold(tx, fold, failure);
}

/* The loser read either rows that are folded by now, or other rows and a tally that is stale. */
TEST_EACH(the_later_of_two_folds_changes_nothing, 2)
{
    struct strings votes = {0};

    rig_init(&rig);
    send_profile("d", &votes);
    struct fold_record late = {0};
    struct folded_tally stale = {rig_stream(&rig).id, {0, 1, 0, span_of_text("stale")}};
    ASSERT_OK(_i == 1 || store_read(rig.store, read_journal, &late, &error));
    ASSERT_OK(fold_backlog(rig.store, 0, &error));
    send_profile("d", &votes);
    ASSERT_OK(_i == 0 || store_read(rig.store, read_journal, &late, &error));
    ck_assert(_i == 0 || vec_push(&late.tallies, stale));

    ASSERT_FAILS(store_write(rig.store, commit_fold, &late, &error), ERROR_CONFLICT, "came first");
    ck_assert_int_eq(rig_usage(&rig).journal_rows, 1);
    rig_expect_votes(&rig, &votes);
    vec_free(&late.journal_rows);
    vec_free(&late.tallies);
    rig_fini(&rig);
}

static sem_t gate;

static bool wait_at_gate(struct tx *tx, void *context, struct error *failure)
{
    (void)tx;
    (void)context;
    (void)failure;
    return sem_wait(&gate) == 0;
}

static bool add_build(struct tx *tx, void *name, struct error *failure)
{
    int64_t build;

    if (!store_touch_build(tx, name, 1, &build, failure)) {
        return false;
    }
    if (strcmp(name, "bad") == 0) {
        return error_set(failure, ERROR_INVALID, "a change of mind");
    }
    return true;
}

static bool list_builds(struct tx *tx, void *builds, struct error *failure)
{
    return store_list_builds(tx, &rig.arena, builds, failure);
}

static void ignore_outcome(struct write *write)
{
    (void)write;
}

TEST(a_write_that_shares_a_commit_fails_alone)
{
    struct write writes[] = {
        {.work = wait_at_gate, .done = ignore_outcome},
        {.work = add_build, .done = ignore_outcome, .context = (char[]){"a"}},
        {.work = add_build, .done = ignore_outcome, .context = (char[]){"bad"}},
        {.work = add_build, .done = ignore_outcome, .context = (char[]){"c"}},
    };
    struct build_rows builds;

    rig_init(&rig);
    sem_init(&gate, 0, 0);
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        store_write_later(rig.store, &writes[i]);
    }
    sem_post(&gate);
    ASSERT_OK(store_checkpoint(rig.store, &error));
    ASSERT_OK(store_read(rig.store, list_builds, &builds, &error));
    ck_assert(writes[1].ok && !writes[2].ok && writes[3].ok);
    ck_assert_str_eq(writes[2].error.message, "a change of mind");
    ck_assert_uint_eq(builds.count, 2);
    ck_assert_str_eq(builds.at[1].name, "c");
    rig_fini(&rig);
}

TEST(a_repeat_leaves_the_journal_and_the_revision_alone)
{
    rig_init(&rig);
    struct upload uploads[] = {rig_upload("d", rig_profile(&rig, &seed, KEYS, NULL)),
                               rig_upload("d", rig_profile(&rig, &seed, KEYS, NULL))};
    rig_send(&rig, uploads, COUNT_OF(uploads));
    ASSERT_OK(fold_backlog(rig.store, 0, &error));
    int64_t revision = rig_stream(&rig).revision;

    /* The second is known by its receipt, and the first only by adding nothing. */
    rig_send(&rig, &uploads[1], 1);
    rig_send(&rig, &uploads[0], 1);
    ck_assert_int_eq(rig_stream(&rig).revision, revision);
    ck_assert_int_eq(rig_usage(&rig).journal_rows, 0);
    rig_fini(&rig);
}

static bool commit_run(struct tx *tx, void *run, struct error *failure)
{
    int64_t result;
    return store_commit_run(tx, run, &result, failure);
}

TEST(a_run_that_was_overtaken_publishes_nothing)
{
    struct result_file_row file = {.name = "boot.prof", .sha256 = ""};
    struct run_record run = {
        .key = {"job", "b", "boot", ""},
        .outcome = "published",
        .message = "",
        .stamp = "",
        .fingerprint = "",
        .build = 1,
        .files = {&file, 1},
    };

    rig_init(&rig);
    send_profile("a", NULL);
    ASSERT_OK(store_write(rig.store, commit_run, &run, &error));
    ASSERT_FAILS(store_write(rig.store, commit_run, &run, &error), ERROR_CONFLICT, "meanwhile");
    run.newest_result = 1;
    ASSERT_OK(store_write(rig.store, commit_run, &run, &error));

    ASSERT_OK(remove_build(rig.store, "b", "test", &error));
    send_profile("a", NULL);
    run.newest_result = 0;
    ASSERT_FAILS(store_write(rig.store, commit_run, &run, &error), ERROR_CONFLICT, "removed");
    rig_fini(&rig);
}
