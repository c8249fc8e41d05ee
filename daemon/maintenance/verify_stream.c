/* Recounts one stream from its samples, and holds its tallies, rosters and device count to that. */
#include "maintenance/verify.h"
#include "tally/fold.h"

struct recount {
    struct tx *tx;
    struct verification *verification;
    const struct stream_row *stream;
    const char *title; /* of the stream, for messages */
    struct arena arena;
    struct slot_rows slots;
    struct tally_batch batch;
    int64_t devices;
    int64_t wrong_rosters;
    int64_t findings; /* that a rebuild mends */
    /* The current device's. */
    struct buffer roster;
    int64_t last_slot;
};

static bool note(struct recount *recount, int64_t *findings, struct error *error)
{
    error_prefix(error, "%s", recount->title);
    return verify_note(recount->verification, findings, error);
}

static int compare_slots(const void *left, const void *right)
{
    return COMPARE(((const struct slot_row *)left)->number,
                   ((const struct slot_row *)right)->number);
}

static const char *key_of(const struct recount *recount, int64_t slot)
{
    struct slot_row wanted = {.number = slot};
    const struct slot_row *found = vec_find(&recount->slots, &wanted, compare_slots);
    return found ? found->key : NULL;
}

static bool count_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct recount *recount = context;

    recount->verification->samples++;
    buffer_varint(&recount->roster, (uint64_t)(sample->slot - recount->last_slot));
    recount->last_slot = sample->slot;
    return (key_of(recount, sample->slot) ||
            error_set(error, ERROR_CORRUPT, "a sample has no key")) &&
           tally_batch_change(&recount->batch, (size_t)sample->slot, 1, sample->blob, error);
}

static bool compare_roster(void *context, size_t number, struct span stored, struct error *error)
{
    struct recount *recount = context;

    (void)number, (void)error;
    recount->wrong_rosters += !span_equal(stored, buffer_span(&recount->roster));
    return true;
}

static bool count_member(void *context, const struct member_row *member, struct error *error)
{
    struct recount *recount = context;
    int64_t wrong_before = recount->wrong_rosters;

    recount->devices++;
    recount->roster.size = 0;
    recount->last_slot = 0;
    return store_each_sample(recount->tx, member->id, count_sample, recount, error) &&
           buffer_check(&recount->roster, error) &&
           store_each_roster(recount->tx, &member->id, 1, compare_roster, recount, error) &&
           (recount->wrong_rosters == wrong_before || !recount->verification->rebuild ||
            store_write_roster(recount->tx, member->id, buffer_span(&recount->roster), error));
}

static bool try_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct recount *recount = context;
    struct tally_batch *batch = &recount->batch;
    const char *key = key_of(recount, sample->slot);

    batch->settled.size = 0;
    return (key || error_set(error, ERROR_CORRUPT, "a sample has no key")) &&
           (batch->kind->fold(&batch->scratch, &(struct term){TERM_ADD_SAMPLE, sample->blob}, 1,
                              &batch->settled, error) ||
            error_wrap(error, "%s", key));
}

/* A ledger counts in batches, so only counting each sample alone shows whose is damaged. */
static bool name_if_damaged(void *context, const struct member_row *member, struct error *error)
{
    struct recount *recount = context;
    const char *device;

    if (store_each_sample(recount->tx, member->id, try_sample, recount, error)) {
        return true;
    }
    if (!store_name_device(recount->tx, member->device, &recount->arena, &device, error)) {
        return false;
    }
    error_prefix(error, "device %s", device);
    return note(recount, &recount->verification->lasting, error);
}

static bool note_damaged_samples(struct recount *recount, struct error *error)
{
    int64_t *lasting = &recount->verification->lasting;
    int64_t before = *lasting;

    return error->code == ERROR_CORRUPT &&
           (!recount->batch.kind ||
            store_each_member(recount->tx, recount->stream->id, name_if_damaged, recount, error)) &&
           (*lasting > before || note(recount, lasting, error));
}

static bool same_tally(const struct tally_batch *a, const struct tally_batch *b, size_t slot)
{
    static const struct batch_tally none;
    const struct batch_tally *left = slot < a->tallies.count ? &a->tallies.at[slot] : &none;
    const struct batch_tally *right = slot < b->tallies.count ? &b->tallies.at[slot] : &none;

    return left->samples == right->samples &&
           (left->samples == 0 ||
            span_equal(buffer_span(&left->tally), buffer_span(&right->tally)));
}

static bool check_tallies(struct recount *recount, struct error *error)
{
    struct tally_batch stored = {.kind = recount->batch.kind};
    bool ok = fold_in_memory(recount->tx, recount->stream->id, &stored, error);
    size_t count = MAX(stored.tallies.count, recount->batch.tallies.count);
    const char *example = NULL;
    size_t wrong = 0;

    for (size_t slot = 0; ok && slot < count; slot++) {
        if (!same_tally(&stored, &recount->batch, slot)) {
            wrong++;
            example = example ? example : key_of(recount, (int64_t)slot);
        }
    }
    tally_batch_fini(&stored);
    return ok && (wrong == 0 || error_set(error, ERROR_CORRUPT,
                                          "tallies differ from their samples (%zu, as of %s)",
                                          wrong, example ? example : "a key that is gone"));
}

static bool check_rosters(struct recount *recount, struct error *error)
{
    return recount->wrong_rosters == 0 ||
           error_set(error, ERROR_CORRUPT, "devices' rosters differ from their samples (%lld)",
                     (long long)recount->wrong_rosters);
}

static bool check_device_count(struct recount *recount, struct error *error)
{
    return recount->devices == recount->stream->devices ||
           error_set(error, ERROR_CORRUPT, "it counts %lld devices, but has %lld",
                     (long long)recount->stream->devices, (long long)recount->devices);
}

static bool replace_tallies(struct recount *recount, struct error *error)
{
    size_t slots = recount->batch.tallies.count;
    struct blob_row *tallies = arena_array(&recount->arena, slots, sizeof *tallies);
    size_t count = 0;

    if (!tallies) {
        return error_no_memory(error);
    }
    for (size_t slot = 0; slot < slots; slot++) {
        const struct batch_tally *entry = tally_batch_find(&recount->batch, slot);
        if (entry) {
            tallies[count++] =
                (struct blob_row){(int64_t)slot, entry->samples, 0, buffer_span(&entry->tally)};
        }
    }
    return store_replace_tallies(recount->tx, recount->stream->id, tallies, count, error);
}

static bool count_and_compare(struct recount *recount, struct error *error)
{
    const struct stream_row *stream = recount->stream;
    int64_t *findings = &recount->findings;

    if (!stream_kind_named(stream->kind, &recount->batch.kind, error) ||
        !store_list_slots(recount->tx, stream->id, &recount->arena, &recount->slots, error) ||
        !store_each_member(recount->tx, stream->id, count_member, recount, error) ||
        !tally_batch_apply(&recount->batch, error)) {
        return note_damaged_samples(recount, error);
    }
    return (check_tallies(recount, error) || note(recount, findings, error)) &&
           (check_rosters(recount, error) || note(recount, findings, error)) &&
           (check_device_count(recount, error) || note(recount, findings, error)) &&
           (*findings == 0 || !recount->verification->rebuild || replace_tallies(recount, error));
}

bool verify_stream(struct tx *tx, struct verification *verification, const char *build,
                   const struct stream_row *stream, struct error *error)
{
    struct recount recount = {.tx = tx, .verification = verification, .stream = stream};

    recount.title = arena_printf(&recount.arena, "build %s, %s profiles%s%s", build, stream->kind,
                                 *stream->package ? " of " : "", stream->package);
    bool ok = (recount.title || error_no_memory(error)) && count_and_compare(&recount, error);
    verification->streams++;
    verification->mendable += recount.findings;
    buffer_fini(&recount.roster);
    tally_batch_fini(&recount.batch);
    arena_fini(&recount.arena);
    return ok;
}
