/* Counts from the samples. All that one device has for a column is united first, to vote once. */
#include "kinds/art/count/count.h"
#include "kinds/simpleperf/frames.h"

/* A sample that has yet to be carried over. */
struct cargo {
    size_t package;
    const struct named_dex *from;
    struct span sample;
};

struct recounter {
    struct gathering *gathering;
    const struct voter *voter;
    struct frames frames;
    struct tally_batch batch;
    struct items items;
    struct buffer encoded;
    struct buffer united;
    struct buffer added;
    /* The current device's. */
    VEC(struct cargo) cargo;
    VEC(struct span) ballots; /* by column */
    VEC(size_t) marked;       /* the columns that have one */
    struct arena ballot_bytes;
};

/* Passes on what a boot profile says of an app, as a regular profile would have said it. */
struct boot_format_reader {
    blob_visitor *visit;
    void *context;
    struct items items;
    struct buffer sample;
};

static bool drop_boot_flags(void *context, const struct blob_row *sample, struct error *error)
{
    struct boot_format_reader *reader = context;
    struct items *items = &reader->items;
    size_t kept = 0;

    if (!sample_decode(sample->blob, items, error)) {
        return false;
    }
    for (size_t i = 0; i < items->methods.count; i++) {
        struct method method = items->methods.at[i];
        method.flags &= METHOD_LETTERS;
        if (method.flags) {
            items->methods.at[kept++] = method;
        }
    }
    items->methods.count = kept;
    reader->sample.size = 0;
    if (!sample_encode(items, &reader->sample, error)) {
        return false;
    }
    struct blob_row regular = *sample;
    regular.blob = buffer_span(&reader->sample);
    return reader->visit(reader->context, &regular, error);
}

/* An app has a few of a boot stream's many slots, so only their runs are read. */
static bool each_sample_of(const struct gathering *gathering, const struct voter *voter,
                           blob_visitor *visit, void *context, struct error *error)
{
    const struct slot_runs *runs = &gathering->origins.at[voter->source].runs;
    struct boot_format_reader reader = {.visit = visit, .context = context};
    bool ok = true;

    if (!gathering->inputs->sources.at[voter->source].is_boot_format) {
        return store_each_sample(gathering->tx, voter->member, visit, context, error);
    }
    for (size_t i = 0; ok && i < runs->count; i++) {
        ok = store_each_sample_between(gathering->tx, voter->member, runs->at[i].first,
                                       runs->at[i].end, drop_boot_flags, &reader, error);
    }
    items_fini(&reader.items);
    buffer_fini(&reader.sample);
    return ok;
}

static bool mark_ballot(struct recounter *recounter, size_t column, struct span sample,
                        struct error *error)
{
    while (recounter->ballots.count <= column) {
        if (!vec_push(&recounter->ballots, (struct span){0})) {
            return error_no_memory(error);
        }
    }
    struct span *ballot = &recounter->ballots.at[column];
    if (ballot->size == 0) {
        *ballot = sample;
        return (vec_push(&recounter->marked, column) || error_no_memory(error)) &&
               arena_keep(&recounter->ballot_bytes, ballot, error);
    }
    recounter->united.size = recounter->added.size = 0;
    if (!recounter->batch.kind->unite(&recounter->batch.scratch, *ballot, sample,
                                      &recounter->united, &recounter->added, error)) {
        return false;
    }
    if (recounter->united.size > 0) {
        *ballot = buffer_span(&recounter->united);
    }
    return recounter->united.size == 0 || arena_keep(&recounter->ballot_bytes, ballot, error);
}

static bool mark_carried(struct recounter *recounter, size_t package, struct error *error)
{
    struct carrier *carrier = &recounter->gathering->carrier;
    bool ok = carry_finish(carrier, error);

    for (size_t i = 0; ok && i < carrier->places.count; i++) {
        size_t place = carrier->places.at[i];
        size_t column;
        recounter->encoded.size = 0;
        ok = slot_plan_pool_column(&recounter->gathering->plan, place, package, &column, error) &&
             sample_encode(&carrier->carried.at[place].items, &recounter->encoded, error) &&
             mark_ballot(recounter, column, buffer_span(&recounter->encoded), error);
    }
    return ok;
}

static int compare_cargo(const void *left, const void *right)
{
    const struct cargo *a = left;
    const struct cargo *b = right;
    return a->package != b->package ? COMPARE(a->package, b->package) : COMPARE(a->from, b->from);
}

/* Classes move between a jar's dex files, so a package's samples are best carried together. */
static bool carry_cargo(struct recounter *recounter, struct error *error)
{
    size_t count = recounter->cargo.count;
    bool ok = true;

    vec_sort(&recounter->cargo, compare_cargo);
    for (size_t i = 0; ok && i < count; i++) {
        const struct cargo *cargo = &recounter->cargo.at[i];
        bool package_goes_on = i + 1 < count && cargo[1].package == cargo->package;
        ok = sample_decode(cargo->sample, &recounter->items, error) &&
             carry_sample(&recounter->gathering->carrier, cargo->from, &recounter->items, error) &&
             (package_goes_on || mark_carried(recounter, cargo->package, error));
    }
    recounter->cargo.count = 0;
    return ok;
}

static bool cast_ballots(struct recounter *recounter, struct error *error)
{
    bool ok = carry_cargo(recounter, error);

    for (; ok && recounter->marked.count > 0; recounter->marked.count--) {
        size_t column = *vec_last(&recounter->marked);
        ok = tally_batch_change(&recounter->batch, column, 1, recounter->ballots.at[column], error);
        recounter->ballots.at[column].size = 0;
    }
    arena_fini(&recounter->ballot_bytes);
    return ok;
}

/* Leaves `origin` NULL for a sample that does not count. */
static bool find_origin(const struct gathering *gathering, size_t source, int64_t slot,
                        const struct origin **origin, struct error *error)
{
    const struct origin *found = origin_at(gathering, source, slot);
    enum fate fate = found ? gathering->plan.variants.at[found->variant].fate : FATE_NO_JAR;

    *origin = fate == FATE_COUNTED ? found : NULL;
    return fate != FATE_ABSENT ||
           error_set(error, ERROR_CORRUPT,
                     "a device's roster lacks a sample; run `fleetprof-tool verify`");
}

static bool take_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct recounter *recounter = context;
    const struct gathering *gathering = recounter->gathering;
    const struct origin *origin;

    bool ok = find_origin(gathering, recounter->voter->source, sample->slot, &origin, error);
    if (!ok || !origin) {
        return ok;
    }
    const struct variant *variant = &gathering->plan.variants.at[origin->variant];
    if (!origin->carried) {
        return mark_ballot(recounter, variant->column, sample->blob, error);
    }
    struct cargo cargo = {variant->package, origin->match, sample->blob};
    return arena_keep(&recounter->ballot_bytes, &cargo.sample, error) &&
           (vec_push(&recounter->cargo, cargo) || error_no_memory(error));
}

static bool take_samples(struct recounter *recounter, struct error *error)
{
    const struct gathering *gathering = recounter->gathering;
    const struct voter *voter = recounter->voter;

    if (gathering->inputs->sources.at[voter->source].mappings.count > 0) {
        return frames_each_sample(&recounter->frames, voter, take_sample, recounter, error);
    }
    return each_sample_of(gathering, voter, take_sample, recounter, error);
}

static bool hand_over(struct recounter *recounter, struct error *error)
{
    struct tally_batch *batch = &recounter->batch;
    bool ok = tally_batch_apply(batch, error);

    for (size_t column = 0; ok && column < batch->tallies.count; column++) {
        struct batch_tally *entry = &batch->tallies.at[column];
        ok = entry->samples == 0 ||
             gather_add_tally(recounter->gathering, column, buffer_span(&entry->tally),
                              entry->samples, &batch->scratch, error);
        buffer_fini(&entry->tally);
    }
    return ok;
}

bool recount(struct gathering *gathering, bool skip_lone, struct error *error)
{
    const struct device_set *voters = &gathering->device_set;
    struct recounter recounter = {
        .gathering = gathering,
        .frames = {.gathering = gathering},
        .batch = {.kind = gathering->inputs->options->kind},
    };
    bool ok = true;

    for (size_t i = 0; ok && i < voters->count; i++) {
        const struct voter *voter = recounter.voter = &voters->at[i];
        bool device_goes_on = i + 1 < voters->count && voter[1].device == voter->device;
        if (skip_lone && voter->is_alone) {
            continue;
        }
        ok = take_samples(&recounter, error);
        if (ok && !device_goes_on) {
            ok = cast_ballots(&recounter, error);
        }
    }
    ok = ok && hand_over(&recounter, error);
    frames_fini(&recounter.frames);
    tally_batch_fini(&recounter.batch);
    items_fini(&recounter.items);
    buffer_fini(&recounter.encoded);
    buffer_fini(&recounter.united);
    buffer_fini(&recounter.added);
    vec_free(&recounter.cargo);
    vec_free(&recounter.ballots);
    vec_free(&recounter.marked);
    arena_fini(&recounter.ballot_bytes);
    return ok;
}

struct lone_count {
    const struct gathering *gathering;
    size_t source;
    struct tally_batch *batch;
};

static bool post_lone_sample(void *context, const struct blob_row *sample, struct error *error)
{
    const struct lone_count *count = context;
    const struct origin *origin;

    return find_origin(count->gathering, count->source, sample->slot, &origin, error) &&
           (!origin ||
            tally_batch_change(count->batch, (size_t)sample->slot, 1, sample->blob, error));
}

bool recount_lone(const struct gathering *gathering, size_t source, struct tally_batch *batch,
                  struct error *error)
{
    struct lone_count count = {gathering, source, batch};
    bool ok = true;

    for (size_t i = 0; ok && i < gathering->device_set.count; i++) {
        const struct voter *voter = &gathering->device_set.at[i];
        ok = voter->source != source || !voter->is_alone ||
             each_sample_of(gathering, voter, post_lone_sample, &count, error);
    }
    return ok && tally_batch_apply(batch, error);
}
