#include "faults/scene.h"

#include <semaphore.h>

#include "base/file.h"
#include "ingest/register.h"
#include "lib/art/profile_kit.h"
#include "maintenance/removal.h"
#include "merge/merge.h"
#include "tool/dex_build.h"

#define MERGE                                                                                      \
    "{\"build\": \"b\", \"boot_image_merge\": true, \"force_merge\": true, \"inline_caches\": "    \
    "true"

static sem_t uploaded;

static void note_uploaded(struct upload *upload)
{
    (void)upload;
    sem_post(&uploaded);
}

static bool submit(struct scene *scene, struct upload upload, struct error *error)
{
    struct label label = {"model", "m"};

    upload.labels = (struct labels){&label, 1, 1};
    upload.done = note_uploaded;
    sem_init(&uploaded, 0, 0);
    ingest_submit(scene->rig.ingest, &upload);
    while (sem_wait(&uploaded) != 0) {
    }
    buffer_fini(&upload.answer);
    *error = upload.error;
    return upload.ok;
}

static bool upload_first(struct scene *scene, struct error *error)
{
    return submit(scene, rig_upload("new", scene->profiles[2]), error);
}

static bool upload_more(struct scene *scene, struct error *error)
{
    return submit(scene, rig_upload("d0", scene->profiles[2]), error);
}

static bool upload_text(struct scene *scene, struct error *error)
{
    struct upload upload = rig_upload("d1", LITERAL("HSLb;->size()I\nLb;\nLunknown;\n"));

    upload.boot = upload.list_unmatched = true;
    upload.package = "q";
    return submit(scene, upload, error);
}

static bool merge_with(struct scene *scene, struct span json, struct error *error)
{
    struct merge_options *options = NULL;
    struct buffer report = {0};
    cJSON *object = NULL;
    bool ok =
        json_parse(json, &object, error) && options_read(&options, object, object, error) &&
        merge_run(scene->rig.store, &(struct merge_request){.options = options, .actor = "test"},
                  &report, error);

    buffer_fini(&report);
    options_free(options);
    cJSON_Delete(object);
    return ok;
}

static bool merge(struct scene *scene, struct error *error)
{
    return merge_with(scene, LITERAL(MERGE "}"), error);
}

static bool merge_by_recount(struct scene *scene, struct error *error)
{
    return merge_with(scene, LITERAL(MERGE ", \"job\": \"j\", \"label\": [\"model=m\"]}"), error);
}

static bool add_jar(struct scene *scene, size_t number, struct error *error)
{
    struct registration registration = {.build = "b",
                                        .name = number ? "b.jar" : "a.jar",
                                        .limits = JAR_LIMITS_DEFAULT,
                                        .actor = "test"};
    FILE *file = fmemopen((void *)scene->jars[number].data, scene->jars[number].size, "rb");
    cJSON *answer = json_new();
    bool ok = register_jars(scene->rig.store, &registration, file, answer, error);

    cJSON_Delete(answer);
    fclose(file);
    return ok;
}

static bool register_code(struct scene *scene, struct error *error)
{
    return add_jar(scene, 1, error);
}

/* A removal that failed late has removed it all the same. */
static bool take_device_out(struct scene *scene, struct error *error)
{
    return remove_device(scene->rig.store, "d1", "test", error) || error->code == ERROR_NOT_FOUND;
}

static bool take_build_out(struct scene *scene, struct error *error)
{
    return remove_build(scene->rig.store, "b", "test", error) || error->code == ERROR_NOT_FOUND;
}

static bool restart(struct scene *scene, struct error *error)
{
    struct rig *rig = &scene->rig;

    rig_close(rig);
    if (!store_open(rig->place, STORE_OWNER, &rig->store, error)) {
        return false;
    }
    return ingest_start(rig->store, 1, &rig->ingest, error);
}

const struct operation operations[OPERATION_COUNT] = {
    {"first upload", upload_first},
    {"later upload", upload_more},
    {"text upload", upload_text},
    {"merge", merge},
    {"recount", merge_by_recount},
    {"registration", register_code},
    {"device removal", take_device_out},
    {"build removal", take_build_out},
    {"restart", restart},
};

static void make_inputs(struct scene *scene)
{
    static const char *const items[][2] = {
        {"m0:3 c0 i0@0=1", "m1:1 c1"}, {"m0:5 c1 i0@0=Lz;", "m0:2"}, {"m0:5 m1:3 c1 i0@0=0", "c0"}};
    const struct class_spec *files[] = {
        CLASSES({"La;", .methods = METHODS({"run()V", .calls = CALLS("Lb;->size()I")})},
                {"Lb;", .methods = METHODS({.name = "size()I"})}),
        CLASSES({.descriptor = "Lc;"})};
    struct dex_set code = {0};
    struct error error;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct buffer jar = {0};
        ASSERT_OK(dex_build_jar(&files[i], 1, &jar, &error));
        scene->jars[i] = kept(&jar);
    }
    ASSERT_OK(dex_build_into_set(&code, "a.jar", 0, files[0], &error));
    struct dex_id dex = code.at[0].dex.id;
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        scene->profiles[i] = write_groups(16,
                                          GROUPS({"a.jar:p", dex, items[i][0]},
                                                 {i ? "a.jar:q" : "a.jar:r", dex, items[i][1]},
                                                 {"a.jar:stale", {7, 9, 9}, "m1:1"}),
                                          &no_code, NULL);
    }
    dex_set_fini(&code);
}

/* It has a result, tallies, and a change that is still in the journal. */
void scene_init(struct scene *scene)
{
    struct error error;

    *scene = (struct scene){0};
    make_inputs(scene);
    rig_prepare(&scene->rig);
    rig_open(&scene->rig);
    ASSERT_OK(add_jar(scene, 0, &error));
    ASSERT_OK(submit(scene, rig_upload("d0", scene->profiles[0]), &error));
    ASSERT_OK(merge(scene, &error));
    ASSERT_OK(submit(scene, rig_upload("d1", scene->profiles[1]), &error));
    rig_close(&scene->rig);
    ASSERT_OK(file_read(scene->rig.database, SIZE_MAX, &scene->database, &error));
}

void scene_reset(struct scene *scene)
{
    struct error error;

    rig_close(&scene->rig);
    ASSERT_OK(file_write(scene->rig.database, buffer_span(&scene->database), &error));
    ASSERT_OK(restart(scene, &error));
}

void scene_reset_on_server(struct scene *scene)
{
    struct error error;

    rig_close(&scene->rig);
    ck_assert(rig_use_server(&scene->rig));
    ASSERT_OK(store_restore(scene->rig.database, scene->rig.place, &error));
    rig_open(&scene->rig);
}

void scene_fini(struct scene *scene)
{
    rig_fini(&scene->rig);
    buffer_fini(&scene->database);
}
