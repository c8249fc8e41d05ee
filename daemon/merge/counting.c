#include "merge/counting.h"

#include <assert.h>

#include "merge/outliers.h"
#include "tally/fold.h"

bool counting_start(struct counting *counting, struct merge_counts *counts, struct tx *tx,
                    struct inputs *inputs, int64_t now, struct error *error)
{
    *counting = (struct counting){.tx = tx, .inputs = inputs, .counts = counts};
    assert(counts->columns.count == 0);
    if (!vec_zeroed(&counting->slots, inputs->sources.count)) {
        return error_no_memory(error);
    }
    return device_set_read(&counting->voters, tx, inputs, now, error);
}

void counting_finish(struct counting *counting)
{
    merge_counts_finish(counting->counts);
    for (size_t i = 0; i < counting->slots.count; i++) {
        vec_free(&counting->slots.at[i]);
    }
    vec_free(&counting->slots);
    device_set_fini(&counting->voters);
    vec_free(&counting->column_devices);
}

bool counting_add_slot(struct counting *counting, size_t source, const struct slot_row *slot)
{
    struct slot_map *map = &counting->slots.at[source];

    while (map->count <= (size_t)slot->number) {
        if (!vec_push(map, (struct counted_slot){.package = NOWHERE, .column = NOWHERE})) {
            return false;
        }
    }
    map->at[slot->number].key = slot->key;
    map->at[slot->number].checksum = (uint32_t)slot->checksum;
    map->at[slot->number].capacity = MAX(slot->method_ids, 0) + MAX(slot->type_ids, 0);
    return true;
}

bool counting_is_of_other_package(const struct counting *counting, const struct slot_row *slot)
{
    const char *wanted = counting->inputs->options->package;
    const char *package = key_package(slot->key);

    if (!wanted || !counting->inputs->kind->spans_packages) {
        return false;
    }
    return !package || strcmp(package, wanted) != 0;
}

bool counting_choose_voters(struct counting *counting, struct error *error)
{
    struct merge_counts *counts = counting->counts;
    struct aside_rows outliers = {0};
    bool ok = true;

    if (!counting->inputs->options->admit_outliers) {
        ok = outliers_find(counting, &outliers, error);
    }
    if (ok) {
        ok = device_set_narrow(&counting->voters, counting->tx, &outliers, &counts->set_aside,
                               &counts->arena, error);
    }
    vec_free(&outliers);
    return ok;
}

/*
 * Distinct devices cannot be counted from sums. They are counted from each member's roster, the
 * list of its slots, which is tiny beside its samples.
 */
struct roster_walk {
    struct counting *counting;
    slot_visitor *visit;
    void *context;
    struct headcount seen;
    struct headcounts packages;
};

static bool walk_rosters(struct roster_walk *walk, roster_visitor *count, struct error *error)
{
    const struct counting *counting = walk->counting;

    return device_set_each_roster(&counting->voters, counting->tx, false, count, walk, error);
}

static bool count_slots_of(void *context, size_t number, struct roster roster, struct error *error)
{
    struct roster_walk *walk = context;
    const struct voter *voter = &walk->counting->voters.at[number];

    (void)error;
    for (struct roster_reader in = roster_open(roster.slots); roster_next(&in);) {
        struct counted_slot *slot = counting_slot(walk->counting, voter->source, in.slot);
        if (!slot) {
            continue;
        }
        slot->devices++;
        headcount_add(&walk->seen, voter->device);
        if (walk->visit) {
            walk->visit(walk->context, voter, slot);
        }
    }
    return true;
}

bool counting_count_slots(struct counting *counting, slot_visitor *visit, void *context,
                          struct error *error)
{
    struct roster_walk walk = {counting, visit, .context = context};

    for (size_t source = 0; source < counting->slots.count; source++) {
        const struct slot_map *map = &counting->slots.at[source];
        for (size_t i = 0; i < map->count; i++) {
            map->at[i].devices = 0;
        }
    }
    bool ok = walk_rosters(&walk, count_slots_of, error);
    counting->counts->devices_seen = walk.seen.devices;
    return ok;
}

static bool count_voter(void *context, size_t number, struct roster roster, struct error *error)
{
    struct roster_walk *walk = context;
    const struct voter *voter = &walk->counting->voters.at[number];
    struct merge_counts *counts = walk->counting->counts;
    bool takes_part = false;

    for (struct roster_reader in = roster_open(roster.slots); roster_next(&in);) {
        const struct counted_slot *slot = counting_slot(walk->counting, voter->source, in.slot);
        if (!slot) {
            continue;
        }
        if (slot->column != NOWHERE) {
            struct headcount *column = &walk->counting->column_devices.at[slot->column];
            /* Two tallies cannot be added up if one device is in both. */
            counts->recounted |= column->last_device == voter->device;
            headcount_add(column, voter->device);
        }
        if (slot->package != NOWHERE) {
            headcount_add(&walk->packages.at[slot->package], voter->device);
            takes_part = true;
        }
        if (walk->visit) {
            walk->visit(walk->context, voter, slot);
        }
    }
    bool is_listed = counts->voters.count > 0 && *vec_last(&counts->voters) == voter->device;
    if (takes_part && !is_listed && !vec_push(&counts->voters, voter->device)) {
        return error_no_memory(error);
    }
    return true;
}

bool counting_count_devices(struct counting *counting, slot_visitor *visit, void *context,
                            struct error *error)
{
    struct merge_counts *counts = counting->counts;
    struct roster_walk walk = {counting, visit, .context = context};
    bool ok = false;

    if (!vec_zeroed(&counting->column_devices, counts->columns.count) ||
        !vec_zeroed(&walk.packages, counts->packages.count)) {
        ok = error_no_memory(error);
        goto done;
    }
    if (!walk_rosters(&walk, count_voter, error)) {
        goto done;
    }
    for (size_t i = 0; i < counts->packages.count; i++) {
        counts->packages.at[i].devices = walk.packages.at[i].devices;
    }
    counts->devices = (int64_t)counts->voters.count;
    counts->recounted |= counting->voters.filtered || counting->inputs->watcher;
    ok = true;
done:
    vec_free(&walk.packages);
    return ok;
}

/* Leaves `more` without bytes, so that a merge never has all of its tallies in memory twice. */
static bool add_to_column(const struct counting *counting, size_t column, struct batch_tally *more,
                          struct scratch *scratch, struct error *error)
{
    assert(column < counting->counts->columns.count);

    struct column *to = &counting->counts->columns.at[column];
    struct term terms[] = {{TERM_ADD_TALLY, buffer_span(&to->tally)},
                           {TERM_ADD_TALLY, buffer_span(&more->tally)}};
    struct buffer sum = {0};
    bool ok = true;

    if (to->samples == 0) {
        sum = more->tally;
        more->tally = (struct buffer){0};
    } else {
        ok = counting->inputs->kind->fold(scratch, terms, COUNT_OF(terms), &sum, error);
        buffer_fini(&more->tally);
    }
    buffer_fini(&to->tally);
    to->tally = sum;
    to->samples += more->samples;
    return ok;
}

static bool withdraw_sample(void *batch, const struct blob_row *sample, struct error *error)
{
    return tally_batch_change(batch, (size_t)sample->slot, -1, sample->blob, error);
}

/* Subtracting a few devices is far less work than counting all the others again. */
static bool load_and_withdraw(const struct counting *counting, size_t source, struct span wanted,
                              struct tally_batch *batch, struct error *error)
{
    int64_t stream = counting->inputs->sources.at[source].stream.id;

    if (!fold_in_memory(counting->tx, stream, &wanted, batch, error)) {
        return false;
    }
    for (size_t i = 0; i < counting->voters.aside.count; i++) {
        const struct voter *aside = &counting->voters.aside.at[i];
        if (aside->source == source &&
            !store_each_wanted_sample(counting->tx, aside->member, wanted, withdraw_sample, batch,
                                      error)) {
            return false;
        }
    }
    return tally_batch_apply(batch, error);
}

bool counting_load_tallies(const struct counting *counting, size_t source,
                           struct tally_batch *batch, struct error *error)
{
    const struct slot_map *map = &counting->slots.at[source];
    struct buffer wanted = {0};

    assert(!counting->voters.filtered);
    for (size_t i = 0; i < map->count; i++) {
        buffer_u8(&wanted, map->at[i].package != NOWHERE && map->at[i].devices > 0);
    }
    bool ok = buffer_check(&wanted, error);
    if (ok) {
        ok = load_and_withdraw(counting, source, buffer_span(&wanted), batch, error);
    }
    buffer_fini(&wanted);
    return ok;
}

static bool read_tallies_of(struct counting *counting, size_t source, struct error *error)
{
    const struct slot_map *map = &counting->slots.at[source];
    struct tally_batch stored = {.kind = counting->inputs->kind};
    bool ok = counting_load_tallies(counting, source, &stored, error);

    for (size_t i = 0; ok && i < map->count; i++) {
        if (tally_batch_find(&stored, i) && map->at[i].column != NOWHERE) {
            ok = add_to_column(counting, map->at[i].column, &stored.tallies.at[i], &stored.scratch,
                               error);
        }
    }
    tally_batch_fini(&stored);
    return ok;
}

bool counting_read_tallies(struct counting *counting, struct error *error)
{
    for (size_t i = 0; i < counting->inputs->sources.count; i++) {
        if (source_has_tallies(&counting->inputs->sources.at[i]) &&
            !read_tallies_of(counting, i, error)) {
            return false;
        }
    }
    return true;
}

bool counting_slot_of_sample(const struct counting *counting, size_t source, int64_t number,
                             const struct counted_slot **slot, struct error *error)
{
    const struct counted_slot *found = counting_slot(counting, source, number);

    *slot = found && found->package != NOWHERE ? found : NULL;
    if (found && found->devices == 0) {
        return error_set(error, ERROR_CORRUPT,
                         "a device's roster lacks a sample; run `fleetprof-tool verify DATA_DIR`");
    }
    return true;
}

struct recount {
    struct tally_batch batch; /* by column */
    struct buffer united;
    struct buffer added;

    /* The current device's. */
    VEC(struct span) samples; /* by column */
    VEC(size_t) filled;       /* the columns that have one */
    struct arena sample_bytes;
};

bool recount_add(struct recount *recount, size_t column, struct span sample, struct error *error)
{
    /* Pooling adds columns as it goes. */
    while (recount->samples.count <= column) {
        if (!vec_push(&recount->samples, (struct span){0})) {
            return error_no_memory(error);
        }
    }
    struct span *kept = &recount->samples.at[column];
    if (kept->size == 0) {
        if (!vec_push(&recount->filled, column)) {
            return error_no_memory(error);
        }
        *kept = sample;
        return arena_keep(&recount->sample_bytes, kept, error);
    }
    recount->united.size = 0;
    recount->added.size = 0;
    if (!recount->batch.kind->unite(&recount->batch.scratch, *kept, sample, &recount->united,
                                    &recount->added, error)) {
        return false;
    }
    if (recount->united.size == 0) {
        return true;
    }
    *kept = buffer_span(&recount->united);
    return arena_keep(&recount->sample_bytes, kept, error);
}

static bool cast_votes(const struct counting *counting, struct recount *recount, int64_t device,
                       size_t column, struct error *error)
{
    const struct sample_watcher *watcher = counting->inputs->watcher;
    struct span sample = recount->samples.at[column];

    if (watcher) {
        return watcher->see(watcher->context, device, &counting->counts->columns.at[column], sample,
                            error);
    }
    return tally_batch_change(&recount->batch, column, 1, sample, error);
}

static bool end_device(const struct counting *counting, struct recount *recount, int64_t device,
                       struct error *error)
{
    for (size_t i = 0; i < recount->filled.count; i++) {
        size_t column = recount->filled.at[i];
        if (!cast_votes(counting, recount, device, column, error)) {
            return false;
        }
        recount->samples.at[column].size = 0;
    }
    recount->filled.count = 0;
    arena_fini(&recount->sample_bytes);
    return true;
}

static bool recount_voters(struct counting *counting, struct recount *recount, voter_reader *read,
                           void *context, struct error *error)
{
    const struct device_set *voters = &counting->voters;
    struct tally_batch *batch = &recount->batch;

    for (size_t i = 0; i < voters->count; i++) {
        bool is_last = i + 1 == voters->count || voters->at[i + 1].device != voters->at[i].device;
        if (!read(context, recount, &voters->at[i], is_last, error)) {
            return false;
        }
        if (is_last && !end_device(counting, recount, voters->at[i].device, error)) {
            return false;
        }
    }
    if (!tally_batch_apply(batch, error)) {
        return false;
    }
    for (size_t column = 0; column < batch->tallies.count; column++) {
        struct batch_tally *sum = &batch->tallies.at[column];
        if (sum->samples > 0 && !add_to_column(counting, column, sum, &batch->scratch, error)) {
            return false;
        }
    }
    return true;
}

bool counting_recount(struct counting *counting, voter_reader *read, void *context,
                      struct error *error)
{
    struct recount recount = {.batch.kind = counting->inputs->kind};
    bool ok = recount_voters(counting, &recount, read, context, error);

    tally_batch_fini(&recount.batch);
    buffer_fini(&recount.united);
    buffer_fini(&recount.added);
    vec_free(&recount.samples);
    vec_free(&recount.filled);
    arena_fini(&recount.sample_bytes);
    return ok;
}

/* The rest counts by key. */

struct key_counter {
    struct counting counting;
    const struct sample_rewriter *rewriter;
    VEC(struct counted_slot *) present; /* the slots that have devices */
    struct recount *recount;
    const struct voter *voter;
};

static bool add_slots(struct counting *counting, size_t source, struct error *error)
{
    struct inputs *inputs = counting->inputs;
    struct slot_rows slots;

    if (!store_list_slots(counting->tx, inputs->sources.at[source].stream.id, &inputs->arena,
                          &slots, error)) {
        return false;
    }
    for (size_t i = 0; i < slots.count; i++) {
        if (!counting_is_of_other_package(counting, &slots.at[i]) &&
            !counting_add_slot(counting, source, &slots.at[i])) {
            return error_no_memory(error);
        }
    }
    return true;
}

static int compare_slots(const void *left, const void *right)
{
    const struct counted_slot *a = *(const struct counted_slot *const *)left;
    const struct counted_slot *b = *(const struct counted_slot *const *)right;
    int order = strcmp(package_of_key(a->key), package_of_key(b->key));

    return order ? order : strcmp(a->key, b->key);
}

/* Takes the slots by package and key. False if memory runs out. */
static bool give_column(struct merge_counts *counts, struct counted_slot *slot)
{
    const char *package = package_of_key(slot->key);
    bool is_first = counts->columns.count == 0;

    if (is_first || strcmp(vec_last(&counts->packages)->name, package) != 0) {
        if (!vec_push(&counts->packages, (struct package){.name = package})) {
            return false;
        }
    }
    slot->package = counts->packages.count - 1;
    counts->packages.at[slot->package].samples += slot->devices;

    if (is_first || strcmp(vec_last(&counts->columns)->key, slot->key) != 0) {
        struct column column = {.key = slot->key, .place = NOWHERE, .package = slot->package};
        if (!vec_push(&counts->columns, column)) {
            return false;
        }
    }
    slot->column = counts->columns.count - 1;
    return true;
}

/* False if memory runs out. */
static bool give_columns(struct key_counter *counter)
{
    for (size_t source = 0; source < counter->counting.slots.count; source++) {
        const struct slot_map *map = &counter->counting.slots.at[source];
        for (size_t i = 0; i < map->count; i++) {
            if (map->at[i].devices > 0 && !vec_push(&counter->present, &map->at[i])) {
                return false;
            }
        }
    }
    vec_sort(&counter->present, compare_slots);
    for (size_t i = 0; i < counter->present.count; i++) {
        if (!give_column(counter->counting.counts, counter->present.at[i])) {
            return false;
        }
    }
    return true;
}

static bool recount_sample(void *context, const struct blob_row *sample, struct error *error)
{
    const struct key_counter *counter = context;
    const struct counted_slot *slot;

    if (!counting_slot_of_sample(&counter->counting, counter->voter->source, sample->slot, &slot,
                                 error)) {
        return false;
    }
    return slot ? recount_add(counter->recount, slot->column, sample->blob, error) : true;
}

static bool recount_voter(void *context, struct recount *recount, const struct voter *voter,
                          bool is_last, struct error *error)
{
    struct key_counter *counter = context;
    const struct sample_rewriter *rewriter = counter->rewriter;

    (void)is_last;
    counter->recount = recount;
    counter->voter = voter;
    if (rewriter) {
        return rewriter->each_sample(rewriter->self, &counter->counting, voter, recount_sample,
                                     counter, error);
    }
    return store_each_sample(counter->counting.tx, voter->member, recount_sample, counter, error);
}

static bool count_keys(struct key_counter *counter, struct error *error)
{
    struct counting *counting = &counter->counting;

    for (size_t source = 0; source < counting->inputs->sources.count; source++) {
        if (!add_slots(counting, source, error)) {
            return false;
        }
    }
    if (!counting_choose_voters(counting, error)) {
        return false;
    }
    if (!counting_count_slots(counting, NULL, NULL, error)) {
        return false;
    }
    if (!give_columns(counter)) {
        return error_no_memory(error);
    }
    if (!counting_count_devices(counting, NULL, NULL, error)) {
        return false;
    }
    /* The stored tallies are sums of the samples as they were sent. */
    counting->counts->recounted |= counter->rewriter != NULL;
    if (counting->counts->recounted) {
        return counting_recount(counting, recount_voter, counter, error);
    }
    return counting_read_tallies(counting, error);
}

bool count_by_key(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
                  const struct sample_rewriter *rewriter, struct error *error)
{
    struct key_counter counter = {.rewriter = rewriter};
    bool ok = counting_start(&counter.counting, counts, tx, inputs, now, error);

    if (ok) {
        ok = count_keys(&counter, error);
    }
    counting_finish(&counter.counting);
    vec_free(&counter.present);
    return ok;
}

bool count_merge(struct merge_counts *counts, struct tx *tx, struct inputs *inputs, int64_t now,
                 struct error *error)
{
    if (inputs->kind->count) {
        return inputs->kind->count(counts, tx, inputs, now, error);
    }
    return count_by_key(counts, tx, inputs, now, NULL, error);
}
