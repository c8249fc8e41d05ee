/*
 * Fails the n-th allocation, write or sync of each operation. With FLEETPROF_FULL=1 that is every
 * n; otherwise it is a sample. Under AddressSanitizer this also finds leaks.
 */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "base/log.h"
#include "faults/hooks.h"
#include "faults/scene.h"
#include "support/fault.h"

static const size_t quick_strides[] = {
    [FAULT_ALLOCATION] = 101, [FAULT_WRITE] = 5, [FAULT_SYNC] = 1};

static const struct sweep {
    const char *name;
    struct fault fault;
    enum error_code code;
} sweeps[] = {
    {"one allocation", {FAULT_ALLOCATION, ENOMEM, false}, ERROR_NO_MEMORY},
    {"no more memory", {FAULT_ALLOCATION, ENOMEM, true}, ERROR_NO_MEMORY},
    {"one write", {FAULT_WRITE, EIO, false}, ERROR_STORAGE},
    {"full disk", {FAULT_WRITE, ENOSPC, true}, ERROR_NO_SPACE},
    {"one sync", {FAULT_SYNC, EIO, false}, ERROR_STORAGE},
};

struct trial {
    struct scene scene;
    const struct operation *operation;
    const struct sweep *sweep;
    struct digest before;
    struct digest after;
    size_t n;
    size_t errors;
};

#define EXPECT(trial, condition, what)                                                             \
    ck_assert_msg((condition), "%s, %s at %zu: %s", (trial)->operation->name,                      \
                  (trial)->sweep->name, (trial)->n, (what))

static bool holds(struct trial *trial, const struct digest *wanted)
{
    return strcmp(scene_inspect(&trial->scene).hex, wanted->hex) == 0;
}

/* False once the operation has fewer than n calls. */
static bool try_fault(struct trial *trial)
{
    struct scene *scene = &trial->scene;
    struct error error = {0};

    scene_reset(scene);
    fault_arm(&trial->sweep->fault, trial->n);
    bool ok = trial->operation->run(scene, &error);
    bool struck = fault_disarm();

    if (!ok) {
        trial->errors++;
        EXPECT(trial, struck && error.code == trial->sweep->code, error.message);
        bool is_done = strstr(error.message, "is removed, but");
        EXPECT(trial, holds(trial, is_done ? &trial->after : &trial->before), "a half is stored");
        EXPECT(trial, trial->operation->run(scene, &error), error.message);
    }
    EXPECT(trial, holds(trial, &trial->after), "the outcome differs from an undisturbed one");
    if (trial->sweep->fault.point != FAULT_ALLOCATION) {
        rig_close(&scene->rig);
        EXPECT(trial, holds(trial, &trial->after), "the outcome did not reach the file");
    }
    return struck;
}

static size_t count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    size_t count = 0;

    ck_assert_ptr_nonnull(folder);
    while (readdir(folder)) {
        count++;
    }
    closedir(folder);
    return count;
}

TEST_EACH(a_fault_gives_a_clean_error_and_a_second_try_works, OPERATION_COUNT *COUNT_OF(sweeps))
{
    struct trial trial = {.operation = &operations[_i % OPERATION_COUNT],
                          .sweep = &sweeps[_i / OPERATION_COUNT]};
    size_t stride = getenv("FLEETPROF_FULL") ? 1 : quick_strides[trial.sweep->fault.point];
    size_t descriptors = count_descriptors();
    size_t faults = 0;
    struct error error;

    log_set_level(LOG_LEVEL_ERROR);
    hooks_install();
    scene_init(&trial.scene);
    trial.before = scene_inspect(&trial.scene);
    ASSERT_OK(trial.operation->run(&trial.scene, &error));
    trial.after = scene_inspect(&trial.scene);

    for (trial.n = 1; try_fault(&trial); trial.n += stride) {
        faults++;
    }
    scene_fini(&trial.scene);
    ck_assert_uint_eq(count_descriptors(), descriptors);
    printf("%s, %s: %zu faults, %zu errors\n", trial.operation->name, trial.sweep->name, faults,
           trial.errors);
    /* A restart has nothing to sync. Anywhere else, no error would mean that a hook is missing. */
    bool changes = strcmp(trial.before.hex, trial.after.hex) != 0;
    ck_assert(trial.errors > 0 || (!changes && trial.sweep->fault.point == FAULT_SYNC));
}
