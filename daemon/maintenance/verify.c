/*
 * First the database checks its own pages. Then each stream is recounted from its samples, and its
 * tallies, rosters and device count are compared with that. Last, each stored file is compared with
 * its digest.
 *
 * A check that fails with ERROR_CORRUPT is a finding: it is reported and counted, and the
 * verification goes on. Any other failure ends it.
 */
#include "maintenance/verify.h"

#include "base/digest.h"
#include "store/code.h"
#include "store/contents.h"
#include "store/sizes.h"
#include "tally/fold.h"

/* Reports ERROR_CORRUPT and adds it to `*findings`. Returns false for any other error. */
static bool note_finding(struct verification *verification, int64_t *findings,
                         const struct error *error)
{
    if (error->code != ERROR_CORRUPT) {
        return false;
    }
    ++*findings;
    verification->report(error->message);
    return true;
}

struct stream_check {
    struct tx *tx;
    struct verification *verification;
    const struct stream_row *stream;
    int64_t build;
    const char *title; /* of the stream, for messages */
    struct arena arena;
    struct slot_rows slots;
    struct tally_batch batch;
    int64_t devices;
    int64_t wrong_rosters;
    int64_t findings; /* that a rebuild mends */
    /* The current device's. */
    struct buffer roster;
    struct buffer sizes;
    int64_t last_slot;
};

static bool note(struct stream_check *check, int64_t *findings, struct error *error)
{
    error_prefix(error, "%s", check->title);
    return note_finding(check->verification, findings, error);
}

static const char *key_of(const struct stream_check *check, int64_t slot)
{
    const struct slot_row *found = vec_find(&check->slots, &slot, ids_compare);

    return found ? found->key : NULL;
}

static bool count_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct stream_check *check = context;

    check->verification->samples++;
    buffer_varint(&check->roster, (uint64_t)(sample->slot - check->last_slot));
    sizes_append(&check->sizes, check->batch.kind->measure(sample->blob));
    check->last_slot = sample->slot;
    if (!key_of(check, sample->slot)) {
        return error_set(error, ERROR_CORRUPT, "a sample has no key");
    }
    return tally_batch_change(&check->batch, (size_t)sample->slot, 1, sample->blob, error);
}

static bool compare_roster(void *context, size_t number, struct roster stored, struct error *error)
{
    struct stream_check *check = context;
    /* Empty sizes only wait for the daemon's next start. */
    bool has_wrong_sizes =
        stored.sizes.size > 0 && !span_equal(stored.sizes, buffer_span(&check->sizes));

    (void)number, (void)error;
    check->wrong_rosters +=
        has_wrong_sizes || !span_equal(stored.slots, buffer_span(&check->roster));
    return true;
}

static bool count_member(void *context, const struct member_row *member, struct error *error)
{
    struct stream_check *check = context;
    int64_t wrong_before = check->wrong_rosters;

    check->devices++;
    check->roster.size = 0;
    check->sizes.size = 0;
    check->last_slot = 0;
    if (!store_each_sample(check->tx, member->id, count_sample, check, error)) {
        return false;
    }
    if (!buffer_check(&check->roster, error) || !buffer_check(&check->sizes, error)) {
        return false;
    }
    if (!store_each_roster(check->tx, &member->id, 1, true, compare_roster, check, error)) {
        return false;
    }
    if (check->wrong_rosters > wrong_before && check->verification->rebuild) {
        return store_write_roster(check->tx, member->id, buffer_span(&check->roster), error);
    }
    return true;
}

static bool try_sample(void *context, const struct blob_row *sample, struct error *error)
{
    struct stream_check *check = context;
    struct tally_batch *batch = &check->batch;
    const char *key = key_of(check, sample->slot);

    batch->sum.size = 0;
    if (!key) {
        return error_set(error, ERROR_CORRUPT, "a sample has no key");
    }
    if (!batch->kind->fold(&batch->scratch, &(struct term){TERM_ADD_SAMPLE, sample->blob}, 1,
                           &batch->sum, error)) {
        return error_wrap(error, "%s", key);
    }
    return true;
}

/* A batch adds many samples at once, so only adding each alone shows whose is damaged. */
static bool name_if_damaged(void *context, const struct member_row *member, struct error *error)
{
    struct stream_check *check = context;
    const char *device;

    if (store_each_sample(check->tx, member->id, try_sample, check, error)) {
        return true;
    }
    if (!store_name_device(check->tx, member->device, &check->arena, &device, error)) {
        return false;
    }
    error_prefix(error, "device %s", device);
    return note(check, &check->verification->lasting, error);
}

static bool note_damaged_samples(struct stream_check *check, struct error *error)
{
    int64_t *lasting = &check->verification->lasting;
    int64_t before = *lasting;

    if (error->code != ERROR_CORRUPT) {
        return false;
    }
    /* The kind is NULL if its name is the damage. */
    if (check->batch.kind &&
        !store_each_member(check->tx, check->stream->id, name_if_damaged, check, error)) {
        return false;
    }
    /* If no one device is to blame, the recount's own error is the finding. */
    return *lasting > before || note(check, lasting, error);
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

static bool check_tallies(struct stream_check *check, struct error *error)
{
    struct tally_batch stored = {.kind = check->batch.kind};
    bool ok = fold_in_memory(check->tx, check->stream->id, NULL, &stored, error);

    if (ok) {
        ok = tally_batch_renew(&stored, error);
    }
    size_t count = MAX(stored.tallies.count, check->batch.tallies.count);
    const char *example = NULL;
    size_t wrong = 0;

    for (size_t slot = 0; ok && slot < count; slot++) {
        if (!same_tally(&stored, &check->batch, slot)) {
            wrong++;
            example = example ? example : key_of(check, (int64_t)slot);
        }
    }
    tally_batch_fini(&stored);
    if (ok && wrong > 0) {
        return error_set(error, ERROR_CORRUPT, "tallies differ from their samples (%zu, as of %s)",
                         wrong, example ? example : "a key that is gone");
    }
    return ok;
}

static bool replace_tallies(struct stream_check *check, struct error *error)
{
    size_t slots = check->batch.tallies.count;
    struct blob_row *tallies = arena_array(&check->arena, slots, sizeof *tallies);
    size_t count = 0;

    if (!tallies) {
        return error_no_memory(error);
    }
    for (size_t slot = 0; slot < slots; slot++) {
        const struct batch_tally *entry = tally_batch_find(&check->batch, slot);
        if (entry) {
            tallies[count++] =
                (struct blob_row){(int64_t)slot, entry->samples, 0, buffer_span(&entry->tally)};
        }
    }
    if (!store_forget_sizes(check->tx, check->build, error)) {
        return false;
    }
    return store_replace_tallies(check->tx, check->stream->id, tallies, count, error);
}

static bool recount(struct stream_check *check, struct error *error)
{
    const struct stream_row *stream = check->stream;

    if (!stream_kind_named(stream->kind, &check->batch.kind, error)) {
        return false;
    }
    if (!store_list_slots(check->tx, stream->id, &check->arena, &check->slots, error)) {
        return false;
    }
    if (!store_each_member(check->tx, stream->id, count_member, check, error)) {
        return false;
    }
    return tally_batch_apply(&check->batch, error);
}

static bool count_and_compare(struct stream_check *check, struct error *error)
{
    if (!check->title) {
        return error_no_memory(error);
    }
    /* Without sound samples there is nothing to compare with, or to rebuild from. */
    if (!recount(check, error)) {
        return note_damaged_samples(check, error);
    }
    if (!check_tallies(check, error) && !note(check, &check->findings, error)) {
        return false;
    }
    if (check->wrong_rosters > 0) {
        error_format(error, ERROR_CORRUPT, "devices' rosters differ from their samples (%lld)",
                     (long long)check->wrong_rosters);
        note(check, &check->findings, error);
    }
    if (check->devices != check->stream->devices) {
        error_format(error, ERROR_CORRUPT, "it counts %lld devices, but has %lld",
                     (long long)check->stream->devices, (long long)check->devices);
        note(check, &check->findings, error);
    }
    if (check->findings > 0 && check->verification->rebuild) {
        return replace_tallies(check, error);
    }
    return true;
}

static bool check_stream(struct tx *tx, struct verification *verification,
                         const struct build_row *build, const struct stream_row *stream,
                         struct error *error)
{
    struct stream_check check = {
        .tx = tx, .verification = verification, .stream = stream, .build = build->id};

    check.title = arena_printf(&check.arena, "build %s, %s profiles%s%s", build->name, stream->kind,
                               *stream->package ? " of " : "", stream->package);
    bool ok = count_and_compare(&check, error);
    verification->streams++;
    verification->mendable += check.findings;
    buffer_fini(&check.roster);
    buffer_fini(&check.sizes);
    tally_batch_fini(&check.batch);
    arena_fini(&check.arena);
    return ok;
}

struct verify_pass {
    struct tx *tx;
    struct verification *verification;
    struct arena arena;
};

static bool note_lasting(struct verify_pass *pass, const struct error *error)
{
    return note_finding(pass->verification, &pass->verification->lasting, error);
}

static bool check_streams(struct verify_pass *pass, struct error *error)
{
    struct build_rows builds;
    bool ok = store_list_builds(pass->tx, &pass->arena, &builds, error);

    for (size_t i = 0; ok && i < builds.count; i++) {
        struct stream_rows streams;
        ok = store_list_streams(pass->tx, builds.at[i].id, &pass->arena, &streams, error);
        for (size_t j = 0; ok && j < streams.count; j++) {
            ok = check_stream(pass->tx, pass->verification, &builds.at[i], &streams.at[j], error);
        }
    }
    return ok;
}

static bool check_orphans(struct verify_pass *pass, struct error *error)
{
    struct verification *verification = pass->verification;
    int64_t orphans;

    if (!store_count_orphans(pass->tx, &orphans, error)) {
        return false;
    }
    if (orphans == 0) {
        return true;
    }
    error_format(error, ERROR_CORRUPT, "samples or tallies belong to no device or stream (%lld)",
                 (long long)orphans);
    note_finding(verification, &verification->mendable, error);
    return !verification->rebuild || store_remove_orphans(pass->tx, error);
}

static bool check_stray_contents(struct verify_pass *pass, struct error *error)
{
    struct verification *verification = pass->verification;
    int64_t strays;

    if (!store_count_stray_contents(pass->tx, &strays, error)) {
        return false;
    }
    if (strays == 0) {
        return true;
    }
    error_format(error, ERROR_CORRUPT, "files belong to no result (%lld)", (long long)strays);
    note_finding(verification, &verification->mendable, error);
    return !verification->rebuild || store_remove_stray_contents(pass->tx, error);
}

static bool check_digest(struct verify_pass *pass, struct span content, const char *sha256,
                         struct error *error)
{
    pass->verification->files++;
    if (strcmp(digest_of(content).hex, sha256) != 0) {
        return error_set(error, ERROR_CORRUPT, "it differs from its SHA-256");
    }
    return true;
}

static bool check_dex_entries(struct verify_pass *pass, struct error *error)
{
    struct dex_entry_uses entries;
    bool ok = store_list_dex_entries(pass->tx, &pass->arena, &entries, error);

    for (size_t i = 0; ok && i < entries.count; i++) {
        struct arena arena = {0};
        struct span content;
        if (!code_load_entry(pass->tx, entries.at[i].sha256, &arena, &content, error) ||
            !check_digest(pass, content, entries.at[i].sha256, error)) {
            error_prefix(error, "%s of the registered %s", entries.at[i].what, entries.at[i].jar);
            ok = note_lasting(pass, error);
        }
        arena_fini(&arena);
    }
    return ok;
}

/* `owner` goes before each file's name in a finding. */
static bool check_contents(struct verify_pass *pass, const char *owner,
                           struct result_file_rows files, struct error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < files.count; i++) {
        struct buffer content = {0};
        if (!store_read_content(pass->tx, files.at[i].sha256, &content, error) ||
            !check_digest(pass, buffer_span(&content), files.at[i].sha256, error)) {
            error_prefix(error, "%s, %s", owner, files.at[i].name);
            ok = note_lasting(pass, error);
        }
        buffer_fini(&content);
    }
    return ok;
}

static bool check_result(struct verify_pass *pass, const struct job_key *job, int64_t result,
                         struct arena *arena, struct error *error)
{
    const char *owner = arena_printf(arena, "build %s, job %s, result %lld", job->build, job->name,
                                     (long long)result);
    struct result_file_rows files;
    struct result_file_rows parts;

    if (!owner) {
        return error_no_memory(error);
    }
    if (!store_list_result_files(pass->tx, result, arena, &files, error)) {
        return false;
    }
    if (!store_list_snapshot_parts(pass->tx, result, arena, &parts, error)) {
        return false;
    }
    if (files.count == 0 || parts.count != SNAPSHOT_PARTS) {
        error_format(error, ERROR_CORRUPT, "%s: %s gone", owner,
                     files.count == 0 ? "its files are" : "a part of its snapshot is");
        return note_lasting(pass, error);
    }
    if (!check_contents(pass, owner, files, error)) {
        return false;
    }
    return check_contents(pass, owner, parts, error);
}

static bool check_results(struct verify_pass *pass, struct error *error)
{
    struct job_rows jobs;
    bool ok = store_list_jobs(pass->tx, &pass->arena, &jobs, error);

    for (size_t i = 0; ok && i < jobs.count; i++) {
        struct id_rows results;
        ok = store_list_results(pass->tx, jobs.at[i].id, &pass->arena, &results, error);
        for (size_t j = 0; ok && j < results.count; j++) {
            struct arena arena = {0};
            ok = check_result(pass, &jobs.at[i].key, results.at[j], &arena, error);
            arena_fini(&arena);
        }
    }
    return ok;
}

static bool check_stored_files(struct verify_pass *pass, struct error *error)
{
    struct file_rows files;
    bool ok = store_list_files(pass->tx, &pass->arena, &files, error);

    for (size_t i = 0; ok && i < files.count; i++) {
        struct arena arena = {0};
        struct file_row file;
        if (!store_get_file(pass->tx, files.at[i].name, &arena, &file, error) ||
            !check_digest(pass, file.content, file.sha256, error)) {
            error_prefix(error, "the stored file %s", files.at[i].name);
            ok = note_lasting(pass, error);
        }
        arena_fini(&arena);
    }
    return ok;
}

static bool check_all(struct tx *tx, void *verification, struct error *error)
{
    static bool (*const steps[])(struct verify_pass *, struct error *) = {
        check_streams, check_orphans,        check_dex_entries,
        check_results, check_stray_contents, check_stored_files};
    struct verify_pass pass = {.tx = tx, .verification = verification};
    bool ok = store_check(tx, error);

    for (size_t i = 0; ok && i < COUNT_OF(steps); i++) {
        ok = steps[i](&pass, error);
    }
    arena_fini(&pass.arena);
    return ok;
}

bool verify_store(struct store *store, struct verification *verification, struct error *error)
{
    if (verification->rebuild) {
        struct write write = {.work = check_all, .context = verification, .scope = SCOPE_ALONE};
        return store_write_now(store, &write, error);
    }
    return store_read(store, check_all, verification, error);
}
