#include "kinds/art/count/count.h"

#include "kinds/simpleperf/frames.h"
#include "tally/fold.h"

/* Counts distinct devices, given that each one's samples come together. */
struct headcount {
    int64_t last_device;
    int64_t devices;
    int64_t samples;
};

struct headcounts {
    VEC_FIELDS(struct headcount);
};

struct roll {
    struct headcounts variants;
    struct headcounts columns;
    struct headcounts packages;
    struct headcounts unmatched;
    struct headcount taking_part;
    struct headcount seen;
};

static void count_head(struct headcount *count, int64_t device)
{
    count->devices += count->last_device != device;
    count->last_device = device;
    count->samples++;
}

typedef void sample_counter(struct gathering *gathering, struct roll *roll,
                            const struct voter *voter, size_t variant);

static void count_variant(struct gathering *gathering, struct roll *roll, const struct voter *voter,
                          size_t variant)
{
    (void)gathering;
    count_head(&roll->variants.at[variant], voter->device);
    count_head(&roll->seen, voter->device);
}

static void note_version(struct gathering *gathering, const struct voter *voter,
                         const struct origin *origin)
{
    struct merge_counts *counts = gathering->counts;
    int version = voter->version;

    if (gathering->inputs->sources.at[voter->source].is_boot_format) {
        version = profile_regular_version(version);
    }
    counts->version = MAX(counts->version, version);
    counts->has_device_keys |= !key_is_build_tools(origin->key);
}

static void count_outcome(struct gathering *gathering, struct roll *roll, const struct voter *voter,
                          size_t variant)
{
    const struct variant *of = &gathering->plan.variants.at[variant];

    if (of->unmatched != NOWHERE) {
        count_head(&roll->unmatched.at[of->unmatched], voter->device);
    }
    if (of->column != NOWHERE) {
        count_head(&roll->columns.at[of->column], voter->device);
    }
    if (of->fate == FATE_COUNTED) {
        count_head(&roll->packages.at[of->package], voter->device);
        count_head(&roll->taking_part, voter->device);
        gathering->counts->voters.count = (size_t)roll->taking_part.devices;
        *vec_last(&gathering->counts->voters) = voter->device;
        note_version(gathering, voter, of->first);
    }
}

struct roll_call {
    struct gathering *gathering;
    struct roll *roll;
    sample_counter *count;
};

static bool count_roster(void *context, size_t number, struct span roster, struct error *error)
{
    const struct roll_call *call = context;
    const struct voter *voter = &call->gathering->device_set.at[number];

    (void)error;
    for (struct roster_reader in = roster_open(roster); roster_next(&in);) {
        const struct origin *origin = origin_at(call->gathering, voter->source, in.slot);
        if (origin) {
            call->count(call->gathering, call->roll, voter, origin->variant);
        }
    }
    return true;
}

static bool call_roll(struct gathering *gathering, struct roll *roll, sample_counter *count,
                      struct error *error)
{
    struct roll_call call = {gathering, roll, count};
    struct ids members = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < gathering->device_set.count; i++) {
        ok = vec_push(&members, gathering->device_set.at[i].member) || error_no_memory(error);
    }
    ok = ok &&
         store_each_roster(gathering->tx, members.at, members.count, count_roster, &call, error);
    vec_free(&members);
    return ok;
}

/* A device has one sample of a column under any keys. Pooled, each build's counts apart. */
static void count_samples(const struct gathering *gathering, const struct roll *roll)
{
    const struct slot_plan *plan = &gathering->plan;
    struct merge_counts *counts = gathering->counts;

    if (!plan->pooled && !plan->bears_names) {
        for (size_t i = 0; i < counts->columns.count; i++) {
            size_t package = counts->columns.at[i].package;
            counts->packages.at[package].samples += roll->columns.at[i].devices;
        }
        return;
    }
    for (size_t i = 0; i < plan->variants.count; i++) {
        const struct variant *variant = &plan->variants.at[i];
        if (variant->fate == FATE_COUNTED) {
            counts->packages.at[variant->package].samples += variant->devices;
        }
    }
}

static bool make_plan(struct gathering *gathering, struct roll *roll, struct error *error)
{
    struct merge_counts *counts = gathering->counts;
    struct slot_plan *plan = &gathering->plan;

    if (!(vec_zeroed(&roll->variants, plan->variants.count) || error_no_memory(error)) ||
        !call_roll(gathering, roll, count_variant, error)) {
        return false;
    }
    for (size_t i = 0; i < plan->variants.count; i++) {
        plan->variants.at[i].devices = roll->variants.at[i].devices;
    }
    if (!slot_plan_columns(plan, error) ||
        !((vec_zeroed(&roll->columns, counts->columns.count) &&
           vec_zeroed(&roll->packages, counts->packages.count) &&
           vec_reserve(&counts->voters, gathering->device_set.count) &&
           vec_zeroed(&roll->unmatched, counts->unmatched.count)) ||
          error_no_memory(error)) ||
        !call_roll(gathering, roll, count_outcome, error)) {
        return false;
    }
    counts->devices = roll->taking_part.devices;
    counts->devices_seen = roll->seen.devices;
    counts->recounted =
        gathering->device_set.filtered || (plan->pooled && gathering->device_set.overlaps);
    counts->recounted |= frames_are_mapped(gathering->inputs);
    for (size_t i = 0; i < plan->variants.count; i++) {
        const struct variant *variant = &plan->variants.at[i];
        if (variant->fate == FATE_COUNTED) {
            /* A boot tally has votes for flags that an app's profile cannot hold. */
            counts->recounted |=
                gathering->inputs->sources.at[variant->first->source].is_boot_format;
        }
    }
    count_samples(gathering, roll);
    for (size_t i = 0; i < counts->packages.count; i++) {
        counts->packages.at[i].devices = roll->packages.at[i].devices;
    }
    for (size_t i = 0; i < counts->unmatched.count; i++) {
        counts->unmatched.at[i].devices = roll->unmatched.at[i].devices;
    }
    /* Two tallies cannot be added up if one device is in both. */
    for (size_t i = 0; i < counts->columns.count; i++) {
        counts->recounted |= roll->columns.at[i].samples > roll->columns.at[i].devices;
    }
    return true;
}

bool gather_add_tally(const struct gathering *gathering, size_t column, struct span tally,
                      int64_t samples, struct scratch *scratch, struct error *error)
{
    struct column *to = &gathering->counts->columns.at[column];
    struct term terms[] = {{TERM_ADD_TALLY, buffer_span(&to->tally)}, {TERM_ADD_TALLY, tally}};
    struct buffer sum = {0};
    bool ok;

    if (to->samples == 0) {
        buffer_append(&sum, tally.data, tally.size);
        ok = buffer_check(&sum, error);
    } else {
        ok = gathering->inputs->options->kind->fold(scratch, terms, COUNT_OF(terms), &sum, error);
    }
    buffer_fini(&to->tally);
    to->tally = sum;
    to->samples += samples;
    return ok;
}

static bool read_source(struct gathering *gathering, size_t source, struct error *error)
{
    struct tally_batch batch = {.kind = gathering->inputs->options->kind};
    bool ok = fold_in_memory(gathering->tx, gathering->inputs->sources.at[source].stream.id, &batch,
                             error);

    for (size_t i = 0; ok && i < gathering->plan.origins.count; i++) {
        const struct origin *origin = &gathering->plan.origins.at[i];
        size_t column = gathering->plan.variants.at[origin->variant].column;
        const struct batch_tally *entry = tally_batch_find(&batch, (size_t)origin->slot);
        if (origin->source == source && column != NOWHERE && entry) {
            ok = gather_add_tally(gathering, column, buffer_span(&entry->tally), entry->samples,
                                  &batch.scratch, error);
        }
    }
    tally_batch_fini(&batch);
    return ok;
}

static bool read_tallies(struct gathering *gathering, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < gathering->inputs->sources.count; i++) {
        ok = !has_tallies(&gathering->inputs->sources.at[i]) || read_source(gathering, i, error);
    }
    return ok;
}

static bool fill_columns(struct gathering *gathering, struct error *error)
{
    struct merge_counts *counts = gathering->counts;
    bool lone_are_counted = false;

    if (!gathering->plan.pooled) {
        return (counts->recounted ? recount(gathering, false, error)
                                  : read_tallies(gathering, error));
    }
    if (!pool_tallies(gathering, &lone_are_counted, error) ||
        !recount(gathering, lone_are_counted, error)) {
        return false;
    }
    counts->recounted |= !lone_are_counted;
    /* A carried tally does not tell how many samples are behind it, and both ways must agree. */
    for (size_t i = 0; i < counts->columns.count; i++) {
        struct column *column = &counts->columns.at[i];
        column->samples = column->samples > 0 ? counts->packages.at[column->package].devices : 0;
    }
    carry_count_dropped(&gathering->carrier, &counts->dropped_methods, &counts->dropped_classes);
    return true;
}

bool count_merge(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
                 struct error *error)
{
    bool bears_names = inputs->options->kind->bears_names;
    struct gathering gathering = {
        .tx = tx,
        .inputs = inputs,
        .counts = counts,
        .plan = {.counts = counts,
                 .own = &inputs->code.own,
                 .pooled = inputs->builds > 1 && !bears_names,
                 .is_app = inputs->options->kind == &kind_regular,
                 .bears_names = bears_names},
        .carrier = {.own = &inputs->code.own, .others = &inputs->code.updates},
    };
    struct roll roll = {0};

    bool ok = (inputs->code.own.count > 0 || code_open(tx, &inputs->code, error)) &&
              device_set_read(&gathering.device_set, tx, inputs, now, error) &&
              read_origins(&gathering, error) && make_plan(&gathering, &roll, error) &&
              fill_columns(&gathering, error);
    merge_counts_finish(counts);

    vec_free(&roll.variants);
    vec_free(&roll.columns);
    vec_free(&roll.packages);
    vec_free(&roll.unmatched);
    for (size_t i = 0; i < gathering.origins.count; i++) {
        vec_free(&gathering.origins.at[i].runs);
        vec_free(&gathering.origins.at[i]);
    }
    vec_free(&gathering.origins);
    vec_free(&gathering.device_set);
    carrier_fini(&gathering.carrier);
    slot_plan_fini(&gathering.plan);
    return ok;
}
