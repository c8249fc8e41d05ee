#include "maintenance/verify.h"

#include "base/digest.h"
#include "store/code.h"
#include "tally/fold.h"

/* Recounts one stream from its samples, and holds its tallies, rosters and device count to that. */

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

struct inspection {
    struct tx *tx;
    struct verification *verification;
    struct arena arena;
};

bool verify_note(struct verification *verification, int64_t *findings, const struct error *error)
{
    if (error->code != ERROR_CORRUPT) {
        return false;
    }
    ++*findings;
    verification->report(error->message);
    return true;
}

static bool note_lasting(struct inspection *inspection, const struct error *error)
{
    return verify_note(inspection->verification, &inspection->verification->lasting, error);
}

static bool check_streams(struct inspection *inspection, struct error *error)
{
    struct build_rows builds;
    bool ok = store_list_builds(inspection->tx, &inspection->arena, &builds, error);

    for (size_t i = 0; ok && i < builds.count; i++) {
        struct stream_rows streams;
        ok = store_list_streams(inspection->tx, builds.at[i].id, &inspection->arena, &streams,
                                error);
        for (size_t j = 0; ok && j < streams.count; j++) {
            ok = verify_stream(inspection->tx, inspection->verification, builds.at[i].name,
                               &streams.at[j], error);
        }
    }
    return ok;
}

static bool check_orphans(struct inspection *inspection, struct error *error)
{
    struct verification *verification = inspection->verification;
    int64_t orphans;

    if (!store_count_orphans(inspection->tx, &orphans, error)) {
        return false;
    }
    if (orphans == 0) {
        return true;
    }
    error_format(error, ERROR_CORRUPT, "samples or tallies belong to no device or stream (%lld)",
                 (long long)orphans);
    return verify_note(verification, &verification->mendable, error) &&
           (!verification->rebuild || store_remove_orphans(inspection->tx, error));
}

static bool check_digest(struct inspection *inspection, struct span content, const char *sha256,
                         struct error *error)
{
    inspection->verification->files++;
    return strcmp(digest_of(content).hex, sha256) == 0 ||
           error_set(error, ERROR_CORRUPT, "it differs from its SHA-256");
}

static bool check_dex_entries(struct inspection *inspection, struct error *error)
{
    struct dex_entry_uses entries;
    bool ok = store_list_dex_entries(inspection->tx, &inspection->arena, &entries, error);

    for (size_t i = 0; ok && i < entries.count; i++) {
        struct arena arena = {0};
        struct span content;
        if (!code_load_entry(inspection->tx, entries.at[i].sha256, &arena, &content, error) ||
            !check_digest(inspection, content, entries.at[i].sha256, error)) {
            error_prefix(error, "%s of the registered %s", entries.at[i].what, entries.at[i].jar);
            ok = note_lasting(inspection, error);
        }
        arena_fini(&arena);
    }
    return ok;
}

static bool check_result(struct inspection *inspection, const struct job_key *job, int64_t result,
                         struct error *error)
{
    struct result_file_rows files;
    bool ok = store_list_result_files(inspection->tx, result, &inspection->arena, &files, error);

    if (ok && files.count == 0) {
        error_format(error, ERROR_CORRUPT, "build %s, job %s, result %lld: its files are gone",
                     job->build, job->name, (long long)result);
        return note_lasting(inspection, error);
    }
    for (size_t i = 0; ok && i < files.count; i++) {
        struct buffer content = {0};
        if (!store_read_result_file(inspection->tx, result, files.at[i].name, &content, error) ||
            !check_digest(inspection, buffer_span(&content), files.at[i].sha256, error)) {
            error_prefix(error, "build %s, job %s, result %lld, %s", job->build, job->name,
                         (long long)result, files.at[i].name);
            ok = note_lasting(inspection, error);
        }
        buffer_fini(&content);
    }
    return ok;
}

static bool check_results(struct inspection *inspection, struct error *error)
{
    struct job_rows jobs;
    bool ok = store_list_jobs(inspection->tx, &inspection->arena, &jobs, error);

    for (size_t i = 0; ok && i < jobs.count; i++) {
        struct id_rows results;
        ok = store_list_results(inspection->tx, jobs.at[i].id, &inspection->arena, &results, error);
        for (size_t j = 0; ok && j < results.count; j++) {
            ok = check_result(inspection, &jobs.at[i].key, results.at[j], error);
        }
    }
    return ok;
}

static bool check_stored_files(struct inspection *inspection, struct error *error)
{
    struct file_rows files;
    bool ok = store_list_files(inspection->tx, &inspection->arena, &files, error);

    for (size_t i = 0; ok && i < files.count; i++) {
        struct arena arena = {0};
        struct file_row file;
        if (!store_get_file(inspection->tx, files.at[i].name, &arena, &file, error) ||
            !check_digest(inspection, file.content, file.sha256, error)) {
            error_prefix(error, "the stored file %s", files.at[i].name);
            ok = note_lasting(inspection, error);
        }
        arena_fini(&arena);
    }
    return ok;
}

static bool inspect(struct tx *tx, void *verification, struct error *error)
{
    struct inspection inspection = {.tx = tx, .verification = verification};
    bool ok = store_check(tx, error) && check_streams(&inspection, error) &&
              check_orphans(&inspection, error) && check_dex_entries(&inspection, error) &&
              check_results(&inspection, error) && check_stored_files(&inspection, error);

    arena_fini(&inspection.arena);
    return ok;
}

bool verify_store(struct store *store, struct verification *verification, struct error *error)
{
    return (verification->rebuild ? store_write : store_read)(store, inspect, verification, error);
}
