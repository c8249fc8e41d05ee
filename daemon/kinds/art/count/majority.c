#include "kinds/art/count/majority.h"

#include <assert.h>

#include "art/sample.h"

void version_votes_add(struct version_votes *votes, int64_t device, int version, bool is_device_key)
{
    assert(version >= 0 && version < PROFILE_VERSION_LIMIT);
    headcount_add(&votes->voters[is_device_key][version], device);
}

static int most_common(const struct headcount *voters)
{
    int best = 0;

    for (int version = 1; version < PROFILE_VERSION_LIMIT; version++) {
        if (voters[version].devices >= MAX(voters[best].devices, 1)) {
            best = version;
        }
    }
    return best;
}

/* An app's build writes 010 for every Android, so it has a say only if no device has. */
int version_votes_winner(const struct version_votes *votes)
{
    int of_devices = most_common(votes->voters[true]);

    return of_devices ? of_devices : most_common(votes->voters[false]);
}

/* How many more of a column's devices lack each count than give it. */
struct count_doubts {
    int64_t method_ids;
    int64_t type_ids;
};

static bool has_type_past(const struct items *items, int64_t type_ids)
{
    for (int list = 0; list < FACT_LIST_COUNT; list++) {
        for (size_t i = 0; i < items->facts[list].count; i++) {
            uint32_t type = fact_type(items->facts[list].at[i]);
            if (type >= type_ids && type < TYPE_NAMED) {
                return true;
            }
        }
    }
    return false;
}

static bool check_column(struct column *column, struct count_doubts doubts, struct items *items,
                         struct error *error)
{
    struct dex_id *dex = &column->dex;
    bool doubts_methods = doubts.method_ids > 0 && dex->method_ids != COUNT_UNKNOWN;
    bool doubts_types = doubts.type_ids > 0 && dex->type_ids != COUNT_UNKNOWN;

    if (!doubts_methods && !doubts_types) {
        return true;
    }
    if (!sample_decode(buffer_span(&column->tally), items, error)) {
        return false;
    }
    int64_t last_method = items->methods.count ? (int64_t)vec_last(&items->methods)->index : -1;
    if (doubts_methods && last_method >= dex->method_ids) {
        /* No version gives the types' count without the methods'. */
        dex->method_ids = COUNT_UNKNOWN;
        dex->type_ids = COUNT_UNKNOWN;
    } else if (doubts_types && has_type_past(items, dex->type_ids)) {
        dex->type_ids = COUNT_UNKNOWN;
    }
    return true;
}

bool forget_refuted_id_counts(const struct slot_plan *plan, struct error *error)
{
    struct merge_counts *counts = plan->counts;
    struct count_doubts *doubts =
        arena_array(&counts->arena, counts->columns.count, sizeof *doubts);
    struct items items = {0};
    bool ok = true;

    if (!doubts) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < plan->origins.count; i++) {
        const struct origin *origin = &plan->origins.at[i];
        size_t column = plan->variants.at[origin->variant].column;
        if (column != NOWHERE) {
            int64_t devices = origin->devices;
            doubts[column].method_ids +=
                origin->dex.method_ids == COUNT_UNKNOWN ? devices : -devices;
            doubts[column].type_ids += origin->dex.type_ids == COUNT_UNKNOWN ? devices : -devices;
        }
    }
    for (size_t i = 0; ok && i < counts->columns.count; i++) {
        ok = check_column(&counts->columns.at[i], doubts[i], &items, error);
    }
    items_fini(&items);
    return ok;
}
