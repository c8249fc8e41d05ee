/* Verifies the scene's store, and lists what it holds for a digest. No fault is armed meanwhile. */
#include "faults/scene.h"
#include "maintenance/verify.h"

struct listing {
    struct tx *tx;
    struct arena arena;
    struct buffer text;
};

static bool list_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct listing *listing = context;

    (void)error;
    buffer_printf(&listing->text, "sample %s\n", digest_of(sample->blob).hex);
    return true;
}

static bool list_member(void *context, const struct member_row *member, struct error *error)
{
    struct listing *listing = context;
    const char *name;

    if (!store_name_device(listing->tx, member->device, &listing->arena, &name, error)) {
        return false;
    }
    buffer_printf(&listing->text, "device %s\n", name);
    return store_each_sample(listing->tx, member->id, list_sample, listing, error);
}

static void list_build(struct listing *listing, const struct build_row *build)
{
    struct error error;
    struct stream_row stream;

    buffer_printf(&listing->text, "build %s, %lld jars\n", build->name, (long long)build->jars);
    ASSERT_OK(
        store_find_stream(listing->tx, build->id, "boot", "", &listing->arena, &stream, &error));
    ASSERT_OK(store_each_member(listing->tx, stream.id, list_member, listing, &error));
}

static void list_result(struct listing *listing, const struct job_key *job)
{
    struct error error;
    struct result_row result;
    struct result_file_rows files;

    ASSERT_OK(store_find_result(listing->tx, job, false, &listing->arena, &result, &error));
    ASSERT_OK(store_list_result_files(listing->tx, result.id, &listing->arena, &files, &error));
    for (size_t i = 0; i < files.count; i++) {
        bool has_times = strcmp(files.at[i].name, "report.json") == 0;
        buffer_printf(&listing->text, "%s %s\n", files.at[i].name,
                      has_times ? "" : files.at[i].sha256);
    }
}

static bool list_all(struct tx *tx, void *context, struct error *error)
{
    struct listing *listing = context;
    struct build_rows builds;
    struct job_rows jobs;

    if (!store_list_builds(tx, &listing->arena, &builds, error) ||
        !store_list_jobs(tx, &listing->arena, &jobs, error)) {
        return false;
    }
    listing->tx = tx;
    for (size_t i = 0; i < builds.count; i++) {
        list_build(listing, &builds.at[i]);
    }
    for (size_t i = 0; i < jobs.count; i++) {
        list_result(listing, &jobs.at[i].key);
    }
    return true;
}

static void fail_on_damage(const char *damage)
{
    ck_abort_msg("%s", damage);
}

struct digest scene_inspect(struct scene *scene)
{
    struct verification verification = {.report = fail_on_damage};
    struct listing listing = {0};
    struct error error;

    if (!scene->rig.ingest) {
        rig_close(&scene->rig);
        rig_open(&scene->rig);
    }
    ASSERT_OK(verify_store(scene->rig.store, &verification, &error));
    ASSERT_OK(store_read(scene->rig.store, list_all, &listing, &error));
    struct digest digest = digest_of(buffer_span(&listing.text));
    buffer_fini(&listing.text);
    arena_fini(&listing.arena);
    return digest;
}
