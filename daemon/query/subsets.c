/* For the questions that look at some of a subject's devices. subject.h declares these. */
#include "query/subject.h"

#include "base/budget.h"
#include "base/clock.h"
#include "base/digest.h"
#include "merge/counting.h"

bool subject_recount(struct subject *subject, struct id_rows devices, struct merge_counts *counts,
                     struct error *error)
{
    subject->inputs.subset = devices;
    budget_begin_exempt();
    bool ok = count_merge(counts, subject->question->tx, &subject->inputs, clock_now(), error);
    budget_end_exempt();
    subject->inputs.subset = (struct id_rows){0};
    merge_counts_withhold(counts, subject->question->min_package_devices);
    return ok;
}

bool subject_watch_samples(struct subject *subject, struct id_rows devices,
                           const struct sample_watcher *watcher, struct error *error)
{
    struct merge_counts counts = {0};

    subject->inputs.watcher = watcher;
    bool ok = subject_recount(subject, devices, &counts, error);
    subject->inputs.watcher = NULL;
    merge_counts_fini(&counts);
    return ok;
}

struct hashed_device {
    uint64_t hash;
    int64_t device;
};

static int compare_hashes(const void *left, const void *right)
{
    return COMPARE(((const struct hashed_device *)left)->hash,
                   ((const struct hashed_device *)right)->hash);
}

static bool shuffle(struct tx *tx, struct id_rows devices, struct arena *arena, struct error *error)
{
    struct hashed_device *hashed = arena_array(arena, devices.count, sizeof *hashed);

    if (!hashed) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < devices.count; i++) {
        const char *name;
        if (!store_name_device(tx, devices.at[i], arena, &name, error)) {
            return false;
        }
        struct digest digest = digest_of(span_of_text(name ? name : ""));
        digest.hex[2 * sizeof(uint64_t)] = '\0';
        hashed[i] = (struct hashed_device){strtoull(digest.hex, NULL, 16), devices.at[i]};
    }
    qsort(hashed, devices.count, sizeof *hashed, compare_hashes);
    for (size_t i = 0; i < devices.count; i++) {
        devices.at[i] = hashed[i].device;
    }
    return true;
}

bool subject_shuffle(const struct subject *subject, struct id_rows *devices, struct error *error)
{
    const struct question *question = subject->question;
    struct arena arena = {0};

    budget_begin_exempt();
    devices->count = subject->counts.voters.count;
    devices->at = arena_copy(question->arena, subject->counts.voters.at,
                             devices->count * sizeof *devices->at);
    bool ok = devices->at ? shuffle(question->tx, *devices, &arena, error) : error_no_memory(error);
    arena_fini(&arena);
    budget_end_exempt();
    return ok;
}
