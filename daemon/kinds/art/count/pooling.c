/*
 * Fills the columns of an ART merge, also with what other versions of the code have.
 *
 * Pooling carries each package's tallies over whole, which is far less work than each sample. That
 * is exact unless some device could vote twice for one item. So it takes only the lone voters,
 * whose devices are in one source, and the others are recounted sample by sample. Two items of one
 * source may still land on the same name. Nothing then says whether the same devices are behind
 * both, so the tallies are dropped again, and all voters are recounted.
 */
#include "kinds/art/count/count.h"

#include <assert.h>

#include "kinds/art/count/counter.h"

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

struct slot_range {
    int64_t first;
    int64_t end;
};

/* Reads voters' samples, as the merge's own kind would have them. Zero it and set `art`. */
struct voter_samples {
    struct art_counting *art;
    /* An app has only a few of a boot stream's many slots, so just those are read. */
    VEC(VEC(struct slot_range)) ranges; /* by source */
    struct boot_format_reader boot;
};

static void voter_samples_fini(struct voter_samples *samples)
{
    for (size_t i = 0; i < samples->ranges.count; i++) {
        vec_free(&samples->ranges.at[i]);
    }
    vec_free(&samples->ranges);
    items_fini(&samples->boot.items);
    buffer_fini(&samples->boot.sample);
}

/* False if memory runs out. */
static bool list_ranges(struct voter_samples *samples)
{
    const struct counting *counting = &samples->art->counting;

    if (!vec_zeroed(&samples->ranges, counting->slots.count)) {
        return false;
    }
    for (size_t source = 0; source < counting->slots.count; source++) {
        const struct slot_map *map = &counting->slots.at[source];
        for (size_t slot = 0; slot < map->count; slot++) {
            if (!map->at[slot].key) {
                continue;
            }
            bool starts_range = slot == 0 || !map->at[slot - 1].key;
            struct slot_range range = {.first = (int64_t)slot};
            if (starts_range && !vec_push(&samples->ranges.at[source], range)) {
                return false;
            }
            vec_last(&samples->ranges.at[source])->end = (int64_t)slot + 1;
        }
    }
    return true;
}

static bool each_sample_of(struct voter_samples *samples, const struct voter *voter,
                           blob_visitor *visit, void *context, struct error *error)
{
    const struct counting *counting = &samples->art->counting;

    if (!counting->inputs->sources.at[voter->source].other_kind) {
        return store_each_sample(counting->tx, voter->member, visit, context, error);
    }
    if (samples->ranges.count == 0 && !list_ranges(samples)) {
        return error_no_memory(error);
    }
    samples->boot.visit = visit;
    samples->boot.context = context;
    for (size_t i = 0; i < samples->ranges.at[voter->source].count; i++) {
        struct slot_range range = samples->ranges.at[voter->source].at[i];
        if (!store_each_sample_between(counting->tx, voter->member, range.first, range.end,
                                       drop_boot_flags, &samples->boot, error)) {
            return false;
        }
    }
    return true;
}

/* Recounting, sample by sample. */

/* One of another version, which waits for the rest of its device's. */
struct foreign_sample {
    size_t package;
    const struct named_dex *from;
    struct span blob;
};

struct sample_carrier {
    struct voter_samples samples;
    bool skips_lone_voters;
    struct recount *recount;
    const struct voter *voter;

    VEC(struct foreign_sample) foreign;
    struct arena foreign_bytes;
    struct uniter uniter;
    struct buffer encoded;
};

static bool take_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct sample_carrier *carrier = context;
    const struct art_counting *art = carrier->samples.art;
    const struct counted_slot *slot;

    if (!counting_slot_of_sample(&art->counting, carrier->voter->source, sample->slot, &slot,
                                 error)) {
        return false;
    }
    if (!slot) {
        return true;
    }
    const struct origin *origin = &art->plan.origins.at[slot->origin];
    if (!origin->carried) {
        assert(slot->column != NOWHERE);
        return recount_add(carrier->recount, slot->column, sample->blob, error);
    }
    struct foreign_sample foreign = {slot->package, origin->match, sample->blob};
    if (!arena_keep(&carrier->foreign_bytes, &foreign.blob, error)) {
        return false;
    }
    if (!vec_push(&carrier->foreign, foreign)) {
        return error_no_memory(error);
    }
    return true;
}

static bool add_carried_samples(struct sample_carrier *carrier, size_t package, struct error *error)
{
    struct art_counting *art = carrier->samples.art;

    if (!carry_finish(&art->carrier, error)) {
        return false;
    }
    for (size_t i = 0; i < art->carrier.places.count; i++) {
        size_t place = art->carrier.places.at[i];
        size_t column;

        if (!slot_plan_pool_column(&art->plan, place, package, &column)) {
            return error_no_memory(error);
        }
        carrier->encoded.size = 0;
        if (!sample_encode(&art->carrier.carried.at[place].items, &carrier->encoded, error)) {
            return false;
        }
        if (!recount_add(carrier->recount, column, buffer_span(&carrier->encoded), error)) {
            return false;
        }
    }
    return true;
}

static int compare_foreign(const void *left, const void *right)
{
    const struct foreign_sample *a = left;
    const struct foreign_sample *b = right;

    return a->package != b->package ? COMPARE(a->package, b->package) : COMPARE(a->from, b->from);
}

/* Takes samples of one dex file, which several builds share. Uniting costs less than carrying. */
static bool carry_union(struct sample_carrier *carrier, const struct foreign_sample *samples,
                        size_t count, struct error *error)
{
    const struct items *items;
    bool ok = uniter_start(&carrier->uniter, samples->blob, error);

    for (size_t i = 1; ok && i < count; i++) {
        ok = uniter_add(&carrier->uniter, samples[i].blob, error);
    }
    if (!ok || !uniter_finish(&carrier->uniter, &items, error)) {
        return false;
    }
    return carry_sample(&carrier->samples.art->carrier, samples->from, items, error);
}

/* Classes move between a jar's dex files, so a package's samples are best carried together. */
static bool carry_foreign_samples(struct sample_carrier *carrier, struct error *error)
{
    const struct foreign_sample *samples = carrier->foreign.at;
    size_t count = carrier->foreign.count;

    vec_sort(&carrier->foreign, compare_foreign);
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t package = samples[first].package;

        while (end < count && compare_foreign(&samples[first], &samples[end]) == 0) {
            end++;
        }
        if (!carry_union(carrier, samples + first, end - first, error)) {
            return false;
        }
        bool ends_package = end == count || samples[end].package != package;
        if (ends_package && !add_carried_samples(carrier, package, error)) {
            return false;
        }
    }
    carrier->foreign.count = 0;
    arena_fini(&carrier->foreign_bytes);
    return true;
}

static bool read_voter(void *context, struct recount *recount, const struct voter *voter,
                       bool is_last, struct error *error)
{
    struct sample_carrier *carrier = context;

    if (carrier->skips_lone_voters && voter->is_alone) {
        return true;
    }
    carrier->recount = recount;
    carrier->voter = voter;
    if (!each_sample_of(&carrier->samples, voter, take_sample, carrier, error)) {
        return false;
    }
    return is_last ? carry_foreign_samples(carrier, error) : true;
}

static bool recount_samples(struct art_counting *art, bool skips_lone_voters, struct error *error)
{
    struct sample_carrier carrier = {.samples.art = art, .skips_lone_voters = skips_lone_voters};
    bool ok = counting_recount(&art->counting, read_voter, &carrier, error);

    voter_samples_fini(&carrier.samples);
    vec_free(&carrier.foreign);
    arena_fini(&carrier.foreign_bytes);
    uniter_fini(&carrier.uniter);
    buffer_fini(&carrier.encoded);
    return ok;
}

/* Pooling, tally by tally. */

struct package_origin {
    size_t package;
    const struct origin *origin;
};

struct tally_carrier {
    struct voter_samples samples;
    bool exact;              /* so far */
    struct tally_batch sums; /* of all sources, by column */

    /* The current source's. */
    size_t source;
    struct tally_batch tallies;         /* of its lone voters, by slot */
    bool subtracts;                     /* the other voters' samples from those */
    VEC(struct package_origin) origins; /* those that count, by package */

    struct tally tally;
    struct counter counter;
    struct buffer encoded;
};

static int compare_origins(const void *left, const void *right)
{
    const struct package_origin *a = left;
    const struct package_origin *b = right;

    if (a->package != b->package) {
        return COMPARE(a->package, b->package);
    }
    return strcmp(a->origin->match->key, b->origin->match->key);
}

/* False if memory runs out. */
static bool list_origins(struct tally_carrier *carrier)
{
    const struct slot_plan *plan = &carrier->samples.art->plan;

    carrier->origins.count = 0;
    for (size_t i = 0; i < plan->origins.count; i++) {
        const struct origin *origin = &plan->origins.at[i];
        const struct variant *variant = &plan->variants.at[origin->variant];
        if (origin->source != carrier->source || variant->fate != FATE_COUNTED) {
            continue;
        }
        assert(origin->match); /* pooling needs code, and with code only what matches it counts */
        if (!vec_push(&carrier->origins, (struct package_origin){variant->package, origin})) {
            return false;
        }
    }
    vec_sort(&carrier->origins, compare_origins);
    return true;
}

/* Two versions of a dex file, or one in two slots, are all but sure to share a name. */
static bool has_dex_file_twice(const struct package_origin *origins, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_origins(&origins[i - 1], &origins[i]) == 0) {
            return true;
        }
    }
    return false;
}

static bool change_tally(void *context, const struct blob_row *sample, struct error *error)
{
    struct tally_carrier *carrier = context;
    const struct counted_slot *slot;

    if (!counting_slot_of_sample(&carrier->samples.art->counting, carrier->source, sample->slot,
                                 &slot, error)) {
        return false;
    }
    if (!slot) {
        return true;
    }
    return tally_batch_change(&carrier->tallies, (size_t)sample->slot, carrier->subtracts ? -1 : 1,
                              sample->blob, error);
}

static bool are_mostly_alone(const struct device_set *voters, size_t source)
{
    size_t alone = 0;
    size_t others = 0;

    for (size_t i = 0; i < voters->count; i++) {
        const struct voter *voter = &voters->at[i];
        alone += voter->source == source && voter->is_alone;
        others += voter->source == source && !voter->is_alone;
    }
    return others < alone;
}

/* The stored tallies give the sum of the voters, unless the options leave out half or more. */
static bool can_subtract(const struct counting *counting, size_t source)
{
    if (counting->voters.filtered || !source_has_tallies(&counting->inputs->sources.at[source])) {
        return false;
    }
    return !counting->voters.overlaps || are_mostly_alone(&counting->voters, source);
}

/* Adds up the lone voters, or takes the others out of the stored tallies if those are fewer. */
static bool count_lone_voters(struct tally_carrier *carrier, struct error *error)
{
    const struct counting *counting = &carrier->samples.art->counting;

    carrier->subtracts = can_subtract(counting, carrier->source);
    if (carrier->subtracts &&
        !counting_load_tallies(counting, carrier->source, &carrier->tallies, error)) {
        return false;
    }
    if (carrier->subtracts && !counting->voters.overlaps) {
        return true;
    }
    for (size_t i = 0; i < counting->voters.count; i++) {
        const struct voter *voter = &counting->voters.at[i];
        bool is_wanted = carrier->subtracts ? !voter->is_alone : voter->is_alone;
        if (voter->source != carrier->source || !is_wanted) {
            continue;
        }
        if (!each_sample_of(&carrier->samples, voter, change_tally, carrier, error)) {
            return false;
        }
    }
    return tally_batch_apply(&carrier->tallies, error);
}

/* Empty if none of the lone voters has the slot. */
static struct span tally_of(const struct tally_carrier *carrier, const struct origin *origin)
{
    const struct batch_tally *found = tally_batch_find(&carrier->tallies, (size_t)origin->slot);

    return found ? buffer_span(&found->tally) : (struct span){0};
}

static bool carry_origin(struct tally_carrier *carrier, const struct origin *origin,
                         struct error *error)
{
    struct span blob = tally_of(carrier, origin);

    if (blob.size == 0) {
        return true;
    }
    if (!tally_decode(blob, &carrier->tally, error)) {
        return false;
    }
    return carry_tally(&carrier->samples.art->carrier, origin->match, &carrier->tally,
                       &carrier->exact, error);
}

/* Takes an origin of the build's own code. `is_twice` if its package has some dex file twice. */
static bool add_own_origin(struct tally_carrier *carrier, const struct origin *origin,
                           bool is_twice, struct error *error)
{
    struct art_counting *art = carrier->samples.art;
    size_t column = art->plan.variants.at[origin->variant].column;
    size_t place = art->counting.counts->columns.at[column].place;
    struct span blob = tally_of(carrier, origin);

    if (blob.size == 0) {
        return true;
    }
    /* With nothing that its items could land on, it need not be looked into. */
    if (!is_twice && !carry_has_reached(&art->carrier, place)) {
        return tally_batch_add(&carrier->sums, column, blob, error);
    }
    if (!tally_decode(blob, &carrier->tally, error)) {
        return false;
    }
    /* Even an empty sample gives the union its group. */
    if (items_are_empty(&carrier->tally.items)) {
        return tally_batch_add(&carrier->sums, column, blob, error);
    }
    return carry_own_tally(&art->carrier, place, &carrier->tally, error);
}

static bool add_carried_tallies(struct tally_carrier *carrier, size_t package, struct error *error)
{
    struct art_counting *art = carrier->samples.art;

    for (size_t place = 0; place < art->carrier.carried.count; place++) {
        struct tally *carried = &art->carrier.carried.at[place];
        size_t items = items_count(&carried->items);
        size_t column;

        if (items == 0) {
            continue;
        }
        if (!counter_normalize(&carrier->counter, carried, &carrier->tally, error)) {
            return false;
        }
        /* Fewer items mean that two have landed on one name. */
        carrier->exact &= items_count(&carrier->tally.items) == items;
        carrier->encoded.size = 0;
        if (!tally_encode(&carrier->tally, &carrier->encoded, error)) {
            return false;
        }
        if (!slot_plan_pool_column(&art->plan, place, package, &column)) {
            return error_no_memory(error);
        }
        if (!tally_batch_add(&carrier->sums, column, buffer_span(&carrier->encoded), error)) {
            return false;
        }
        tally_clear(carried);
    }
    return true;
}

/* Takes the origins of one package. */
static bool carry_package(struct tally_carrier *carrier, const struct package_origin *origins,
                          size_t count, struct error *error)
{
    bool has_any_twice = has_dex_file_twice(origins, count);

    for (size_t i = 0; i < count; i++) {
        if (origins[i].origin->carried && !carry_origin(carrier, origins[i].origin, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const struct origin *origin = origins[i].origin;
        if (!origin->carried && !add_own_origin(carrier, origin, has_any_twice, error)) {
            return false;
        }
    }
    return add_carried_tallies(carrier, origins->package, error);
}

static bool carry_source(struct tally_carrier *carrier, struct error *error)
{
    if (!list_origins(carrier)) {
        return error_no_memory(error);
    }
    const struct package_origin *origins = carrier->origins.at;
    size_t count = carrier->origins.count;

    /* A try that will hardly succeed is not worth reading the samples for. */
    if (carrier->samples.art->counting.counts->recounted && has_dex_file_twice(origins, count)) {
        carrier->exact = false;
        return true;
    }
    if (!count_lone_voters(carrier, error)) {
        return false;
    }
    for (size_t first = 0, end = 0; carrier->exact && first < count; first = end) {
        while (end < count && origins[end].package == origins[first].package) {
            end++;
        }
        if (!carry_package(carrier, origins + first, end - first, error)) {
            return false;
        }
    }
    return true;
}

static bool move_sums_to_columns(struct tally_carrier *carrier, struct error *error)
{
    struct merge_counts *counts = carrier->samples.art->counting.counts;

    if (!tally_batch_apply(&carrier->sums, error)) {
        return false;
    }
    for (size_t i = 0; i < carrier->sums.tallies.count; i++) {
        struct batch_tally *sum = &carrier->sums.tallies.at[i];
        assert(counts->columns.at[i].samples == 0);
        counts->columns.at[i].tally = sum->tally;
        counts->columns.at[i].samples = sum->samples;
        sum->tally = (struct buffer){0};
    }
    return true;
}

/* Fills the columns with the lone voters, unless it finds that this is not `exact`. */
static bool carry_tallies(struct art_counting *art, bool *exact, struct error *error)
{
    const struct inputs *inputs = art->counting.inputs;
    struct tally_carrier carrier = {.samples.art = art, .exact = true, .sums.kind = inputs->kind};
    bool ok = true;

    for (size_t i = 0; ok && carrier.exact && i < inputs->sources.count; i++) {
        carrier.source = i;
        carrier.tallies = (struct tally_batch){.kind = inputs->kind};
        ok = carry_source(&carrier, error);
        tally_batch_fini(&carrier.tallies);
    }
    if (ok && carrier.exact) {
        ok = move_sums_to_columns(&carrier, error);
    }
    *exact = carrier.exact;
    tally_batch_fini(&carrier.sums);
    voter_samples_fini(&carrier.samples);
    vec_free(&carrier.origins);
    tally_fini(&carrier.tally);
    counter_fini(&carrier.counter);
    buffer_fini(&carrier.encoded);
    return ok;
}

bool art_fill_columns(struct art_counting *art, struct error *error)
{
    struct merge_counts *counts = art->counting.counts;
    bool exact = false;

    if (!art->plan.pooled) {
        return counts->recounted ? recount_samples(art, false, error)
                                 : counting_read_tallies(&art->counting, error);
    }
    /* A watcher must see each device's samples. */
    if (!art->counting.inputs->watcher && !carry_tallies(art, &exact, error)) {
        return false;
    }
    if (!exact) {
        counts->recounted = true;
    }
    if (!recount_samples(art, exact, error)) {
        return false;
    }
    /* A carried tally does not tell how many samples are behind it, and both ways must agree. */
    for (size_t i = 0; i < counts->columns.count; i++) {
        struct column *column = &counts->columns.at[i];
        if (column->samples > 0) {
            column->samples = counts->packages.at[column->package].devices;
        }
    }
    carry_count_dropped(&art->carrier, &counts->dropped_methods, &counts->dropped_classes);
    return true;
}
