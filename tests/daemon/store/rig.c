#include "daemon/store/rig.h"

#include <ftw.h>
#include <semaphore.h>
#include <stdio.h>
#include <unistd.h>
#ifdef HAVE_LIBPQ
#include <libpq-fe.h>
#endif

#include "art/profile_read.h"
#include "art/profile_write.h"
#include "base/clock.h"
#include "store/backend.h"
#include "store/internal.h"
#include "tally/fold.h"

enum {
    WORKERS = 3,
    IDS = 40
};

static struct error error;
static sem_t finished;

void rig_prepare(struct rig *rig)
{
    const char *parent = getenv("TMPDIR");

    *rig = (struct rig){0};
    rig->folder =
        mkdtemp(arena_printf(&rig->arena, "%s/fleetprof-XXXXXX", parent ? parent : "/tmp"));
    ck_assert_ptr_nonnull(rig->folder);
    rig->database = arena_printf(&rig->arena, "%s/fleetprof.db", rig->folder);
    rig->place = rig->folder;
}

static void use_new_schema(struct rig *rig, const char *url)
{
#ifdef HAVE_LIBPQ
    const char *schema = arena_printf(&rig->arena, "rig_%d_%lld", getpid(), (long long)clock_now());
    PGconn *connection = PQconnectdb(url);
    PGresult *result = PQexec(connection, arena_printf(&rig->arena, "CREATE SCHEMA %s", schema));

    ck_assert_msg(PQresultStatus(result) == PGRES_COMMAND_OK, "%s", PQerrorMessage(connection));
    PQclear(result);
    PQfinish(connection);
    url = arena_printf(&rig->arena, "%s?options=-csearch_path%%3D%s", url, schema);
#endif
    rig->place = url;
}

void rig_open(struct rig *rig)
{
    ASSERT_OK(store_open(rig->place, STORE_OWNER, &rig->store, &error));
    ASSERT_OK(ingest_start(rig->store, WORKERS, &rig->ingest, &error));
}

bool rig_use_server(struct rig *rig)
{
    const char *url = getenv("FLEETPROF_TEST_DATABASE");

    if (url) {
        use_new_schema(rig, url);
    }
    return url != NULL;
}

void rig_init(struct rig *rig)
{
    rig_prepare(rig);
    rig_use_server(rig);
    rig_open(rig);
}

void rig_close(struct rig *rig)
{
    ingest_stop(rig->ingest);
    store_close(rig->store);
    rig->ingest = NULL;
    rig->store = NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

void rig_fini(struct rig *rig)
{
    rig_close(rig);
    ck_assert_int_eq(nftw(rig->folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS), 0);
    arena_fini(&rig->arena);
}

/* Writing settles call sites, so the votes are those that the file reads back as. */
static void add_votes_of_file(struct span file, struct strings *votes)
{
    static const struct profile_limits limits = PROFILE_LIMITS_DEFAULT;
    struct profile profile;
    struct items items = {0};

    ASSERT_OK(profile_read(&profile, file, NULL, &limits, &error));
    for (size_t i = 0; i < profile.groups.count; i++) {
        REQUIRE(profile_load(&profile, i, &items, &error));
        bag_add_items(votes, profile.groups.at[i].key, &items);
    }
    items_fini(&items);
    profile_fini(&profile);
}

struct span rig_profile(struct rig *rig, uint64_t *seed, uint32_t keys, struct strings *votes)
{
    struct profile profile;
    struct buffer out = {0};
    struct write_summary summary;

    ASSERT_OK(profile_init(&profile, 16, &error));
    for (uint32_t i = 0; i < keys; i++) {
        struct items items = {0};
        if (i == 0 || random_below(seed, 3) > 0) {
            random_items(seed, MAX(3, 100 / keys), IDS, &items);
            REQUIRE(profile_add(&profile, arena_printf(&rig->arena, "a.jar:p%u", i),
                                (struct dex_id){1, IDS, IDS}, &items, &error));
        }
    }
    ASSERT_OK(profile_write(&profile, 16, &(struct dex_set){0}, SIZE_MAX, &out, &summary, &error));
    struct span file = buffer_span(&out);
    ASSERT_OK(arena_keep(&rig->arena, &file, &error));
    if (votes) {
        add_votes_of_file(file, votes);
        strings_sort_unique(votes);
    }
    buffer_fini(&out);
    profile_fini(&profile);
    return file;
}

static void note_finished(struct upload *upload)
{
    (void)upload;
    sem_post(&finished);
}

struct upload rig_upload(const char *device, struct span body)
{
    static const struct upload_policy policy = {.limits = PROFILE_LIMITS_DEFAULT};
    return (struct upload){.build = "b",
                           .device = device,
                           .policy = &policy,
                           .body = body,
                           .done = note_finished,
                           .knows_device = true};
}

void rig_try(struct rig *rig, struct upload *uploads, size_t count)
{
    sem_init(&finished, 0, 0);
    for (size_t i = 0; i < count; i++) {
        ingest_submit(rig->ingest, &uploads[i]);
    }
    for (size_t left = count; left > 0;) {
        left -= sem_wait(&finished) == 0;
    }
}

void rig_send(struct rig *rig, struct upload *uploads, size_t count)
{
    rig_try(rig, uploads, count);
    for (size_t i = 0; i < count; i++) {
        ck_assert_msg(uploads[i].ok, "%s", uploads[i].error.message);
        buffer_fini(&uploads[i].answer);
    }
}

static void expect_draft(struct draft *draft, bool ok)
{
    ck_assert_msg(ok, "%s", draft->upload->error.message);
    buffer_fini(&draft->upload->answer);
}

static void draft_all(struct rig *rig, struct draft *const *drafts, size_t count)
{
    struct worker_scratch worker = {0};

    drafts_prepare(drafts, count, rig->store, &worker, expect_draft);
    worker_scratch_fini(&worker);
}

void rig_draft(struct rig *rig, struct upload *upload, struct draft *draft)
{
    *draft = (struct draft){.upload = upload};
    draft_all(rig, &draft, 1);
}

static void commit_on_own_connection(struct rig *rig, struct write *writes)
{
    struct database_location location;
    struct tx *tx;

    ASSERT_OK(database_locate(rig->place, &rig->arena, &location, &error));
    enum connect_mode mode = location.backend->is_server ? CONNECT_LANE : CONNECT_WRITER;
    ASSERT_OK(location.backend->connect(location.address, mode, &tx, &error));
    ASSERT_OK(commit_uploads(tx, writes, &error));
    tx_disconnect(tx);
}

void rig_commit_together(struct rig *rig, struct upload *uploads, size_t count)
{
    struct draft *drafts[MAX_DRAFTS_AT_ONCE];
    struct write *writes = arena_array(&rig->arena, count, sizeof *writes);

    for (size_t i = 0; i < count; i++) {
        drafts[i] =
            arena_copy(&rig->arena, &(struct draft){.upload = &uploads[i]}, sizeof **drafts);
        writes[i].upload = &drafts[i]->record;
        writes[i].next = i + 1 < count ? &writes[i + 1] : NULL;
    }
    draft_all(rig, drafts, count);
    commit_on_own_connection(rig, writes);
    for (size_t i = 0; i < count; i++) {
        uploads[i].ok = writes[i].ok;
        uploads[i].error = writes[i].error;
        draft_fini(drafts[i]);
    }
}

struct reading {
    struct arena *arena;
    struct tx *tx;
    struct stream_row stream;
    struct slot_rows slots;
    struct strings in_samples;
    struct strings in_tallies;
};

static bool read_stream(struct tx *tx, void *context, struct error *failure)
{
    struct reading *reading = context;
    int64_t build;

    if (!store_find_build(tx, "b", &build, failure)) {
        return false;
    }
    return store_find_stream(tx, build, "boot", "", reading->arena, &reading->stream, failure);
}

struct stream_row rig_stream(struct rig *rig)
{
    struct reading reading = {.arena = &rig->arena};
    ASSERT_OK(store_read(rig->store, read_stream, &reading, &error));
    return reading.stream;
}

static bool read_usage(struct tx *tx, void *usage, struct error *failure)
{
    if (!store_check(tx, failure)) {
        return false;
    }
    return store_usage(tx, usage, failure);
}

struct usage rig_usage(struct rig *rig)
{
    struct usage usage;
    ASSERT_OK(store_read(rig->store, read_usage, &usage, &error));
    return usage;
}

static const char *key_of(const struct reading *reading, int64_t slot)
{
    for (size_t i = 0; i < reading->slots.count; i++) {
        if (reading->slots.at[i].number == slot) {
            return reading->slots.at[i].key;
        }
    }
    return "no slot";
}

static bool read_sample(void *context, const struct blob_row *sample, struct error *failure)
{
    struct reading *reading = context;

    (void)failure;
    bag_add_sample(&reading->in_samples, key_of(reading, sample->slot), sample->blob);
    return true;
}

static bool read_member(void *context, const struct member_row *member, struct error *failure)
{
    struct reading *reading = context;
    return store_each_sample(reading->tx, member->id, read_sample, reading, failure);
}

static bool read_votes(struct tx *tx, void *context, struct error *failure)
{
    struct reading *reading = context;
    struct tally_batch batch = {.kind = stream_kind_find("boot")};

    reading->tx = tx;
    (void)failure;
    ASSERT_OK(read_stream(tx, reading, &error));
    ASSERT_OK(store_list_slots(tx, reading->stream.id, reading->arena, &reading->slots, &error));
    ASSERT_OK(store_each_member(tx, reading->stream.id, read_member, reading, &error));
    ASSERT_OK(fold_in_memory(tx, reading->stream.id, NULL, &batch, &error));
    for (size_t slot = 0; slot < batch.tallies.count; slot++) {
        if (tally_batch_find(&batch, slot)) {
            bag_add_tally(&reading->in_tallies, key_of(reading, (int64_t)slot),
                          buffer_span(&tally_batch_find(&batch, slot)->tally));
        }
    }
    tally_batch_fini(&batch);
    return true;
}

void rig_expect_votes(struct rig *rig, struct strings *votes)
{
    struct reading reading = {.arena = &rig->arena};
    struct strings copy = {0};

    ASSERT_OK(store_read(rig->store, read_votes, &reading, &error));
    bag_pour(&copy, votes);
    assert_same_bags(&reading.in_samples, &copy);
    assert_same_bags(&reading.in_tallies, votes);
}
