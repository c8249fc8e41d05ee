/*
 * A repeat of the device's last upload is known by its digest, and needs no decoding. Any other
 * body is unwrapped and given to the kind that recognises it, which checks it whole and adds a
 * sample for each group. Each sample is then united with the stored one. Nothing is written here.
 */
#include "ingest/draft.h"

#include <assert.h>

#include "archive/unwrap.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/pattern.h"

struct preparation {
    struct draft *draft;
    struct worker_scratch *worker;
    const struct stream_kind *kind;
    struct receipt receipt;
};

void worker_scratch_fini(struct worker_scratch *worker)
{
    buffer_fini(&worker->sample);
    buffer_fini(&worker->added);
    scratch_fini(&worker->scratch);
    *worker = (struct worker_scratch){0};
}

bool worker_check_weight(const struct worker_scratch *worker, bool is_light, struct error *error)
{
    if (!is_light && !worker->heavy) {
        return error_set(error, ERROR_TOO_LARGE, "past a light limit");
    }
    return true;
}

void draft_fini(struct draft *draft)
{
    vec_free(&draft->record.changes);
    arena_fini(&draft->arena);
    *draft = (struct draft){0};
}

void decode_choose_stream(const struct decoding *decoding, const char *kind)
{
    struct upload_record *record = &decoding->draft->record;
    const struct stream_kind *chosen = stream_kind_find(kind);

    assert(chosen);
    record->kind = chosen->name;
    record->stream_package = chosen->spans_packages ? "" : record->package;
}

bool decode_keeps_package(const struct decoding *decoding, const char *package)
{
    const struct upload_policy *policy = decoding->upload->policy;

    return patterns_admit(&policy->allowed_packages, &policy->denied_packages,
                          package ? package : "");
}

bool decode_check_package(const char *package, struct error *error)
{
    if (strchr(package, ':')) {
        return error_set(error, ERROR_INVALID,
                         "the package \"%s\" has a colon, which no app's name has", package);
    }
    return true;
}

bool decode_add_sample(const struct decoding *decoding, const char *key, struct dex_id dex,
                       struct error *error)
{
    struct draft *draft = decoding->draft;
    struct sample_change change = {.key = arena_text(&draft->arena, key),
                                   .dex = dex,
                                   .is_new = true,
                                   .whole = buffer_span(&decoding->worker->sample)};

    assert(draft->record.kind);
    if (!arena_keep(&draft->arena, &change.whole, error)) {
        return false;
    }
    decoding->worker->sample.size = 0;
    if (!change.key || !vec_push(&draft->record.changes, change)) {
        return error_no_memory(error);
    }
    return true;
}

void decode_note_dropped(const struct decoding *decoding, size_t samples)
{
    if (samples > 0) {
        json_integer(decoding->answer, "dropped_samples", (int64_t)samples);
        /* Under another policy the same body would add more, so it must not count as a repeat. */
        decoding->draft->record.digest = NULL;
        decoding->draft->record.is_incomplete = true;
    }
}

static bool decode_file(const struct decoding *decoding, struct span file, struct error *error)
{
    const struct stream_kind *fallback = NULL;

    decoding->worker->sample.size = 0;
    for (size_t i = 0; stream_kinds[i]; i++) {
        const struct stream_kind *kind = stream_kinds[i];
        if (!kind->decode) {
            continue;
        }
        if (!kind->recognises) {
            fallback = kind;
            continue;
        }
        if (!kind->recognises(file)) {
            continue;
        }
        if (decoding->upload->boot) {
            return error_set(error, ERROR_INVALID, "this is a %s; --boot is for text profiles",
                             kind->title);
        }
        return kind->decode(decoding, file, error);
    }
    assert(fallback);
    return fallback->decode(decoding, file, error);
}

static bool decode_upload(const struct decoding *decoding, struct error *error)
{
    const struct upload *upload = decoding->upload;
    struct unwrapped file;
    bool ok = unwrap_compressed(upload->body, upload->policy->limits.inflated_bytes, &file, error);

    if (ok) {
        ok = decode_file(decoding, file.bytes, error);
    }
    buffer_fini(&file.storage);
    return ok;
}

static bool read_receipt(struct tx *tx, void *context, struct error *error)
{
    struct preparation *preparation = context;
    return store_find_receipt(tx, &preparation->draft->record, &preparation->draft->arena,
                              &preparation->receipt, error);
}

/* Samples only grow, so bytes that were stored whole once have nothing to add. */
static bool notice_repeat(struct preparation *preparation, struct span body, struct store *store,
                          struct error *error)
{
    struct upload_record *record = &preparation->draft->record;
    const struct receipt *receipt = &preparation->receipt;
    struct digest digest = digest_of(body);

    record->digest = arena_text(&preparation->draft->arena, digest.hex);
    if (!record->digest) {
        return error_no_memory(error);
    }
    if (!store_read(store, read_receipt, preparation, error)) {
        return false;
    }
    record->is_repeat = receipt->member != 0;
    record->member = receipt->member;
    record->kind = receipt->kind;
    record->stream_package = receipt->stream_package;
    record->version = receipt->version;
    return true;
}

/* Makes `change` the union of `old` and itself. It has no bytes if that adds nothing to `old`. */
static bool unite_with_old(struct preparation *preparation, struct sample_change *change,
                           struct span old, struct error *error)
{
    struct worker_scratch *worker = preparation->worker;
    struct arena *arena = &preparation->draft->arena;
    bool is_light = old.size <= LIGHT_SAMPLE_BYTES && arena->total <= LIGHT_DRAFT_BYTES;

    if (!worker_check_weight(worker, is_light, error)) {
        return false;
    }
    worker->sample.size = 0;
    worker->added.size = 0;
    if (!preparation->kind->unite(&worker->scratch, old, change->whole, &worker->sample,
                                  &worker->added, error)) {
        return false;
    }
    change->whole = buffer_span(&worker->sample);
    change->added = buffer_span(&worker->added);
    if (!arena_keep(arena, &change->whole, error)) {
        return false;
    }
    return arena_keep(arena, &change->added, error);
}

static int compare_changes(const void *left, const void *right)
{
    const struct sample_change *a = left;
    const struct sample_change *b = right;
    int order = strcmp(a->key, b->key);

    order = order ? order : COMPARE(a->dex.checksum, b->dex.checksum);
    order = order ? order : COMPARE(a->dex.method_ids, b->dex.method_ids);
    return order ? order : COMPARE(a->dex.type_ids, b->dex.type_ids);
}

/* The package parameter can give a group the key that another has already. */
static bool unite_twins(struct preparation *preparation, struct error *error)
{
    struct upload_record *record = &preparation->draft->record;
    size_t kept = 0;

    vec_sort(&record->changes, compare_changes);
    for (size_t i = 0; i < record->changes.count; i++) {
        struct sample_change change = record->changes.at[i];
        if (kept > 0 && compare_changes(&record->changes.at[kept - 1], &change) == 0) {
            struct span twin = record->changes.at[--kept].whole;
            if (!unite_with_old(preparation, &change, twin, error)) {
                return false;
            }
            change.whole = change.whole.size ? change.whole : twin;
        }
        change.added = change.whole;
        record->changes.at[kept++] = change;
    }
    record->changes.count = kept;
    return true;
}

static bool unite_with_stored(void *context, struct sample_change *change, struct span old,
                              struct error *error)
{
    struct preparation *preparation = context;

    if (!unite_with_old(preparation, change, old, error)) {
        return false;
    }
    if (change->whole.size > 0) {
        change->old_size = stream_kind_measure(preparation->kind, old);
    }
    return true;
}

static bool read_old_samples(struct tx *tx, void *context, struct error *error)
{
    struct preparation *preparation = context;
    return store_read_old_samples(tx, &preparation->draft->record, unite_with_stored, preparation,
                                  error);
}

static bool measure_changes(struct preparation *preparation, struct error *error)
{
    const struct upload_record *record = &preparation->draft->record;
    struct sample_size most = preparation->kind->largest_sample;

    for (size_t i = 0; i < record->changes.count; i++) {
        struct sample_change *change = &record->changes.at[i];
        if (change->whole.size == 0) {
            continue;
        }
        change->size = stream_kind_measure(preparation->kind, change->whole);
        if (most.items && (change->size.votes > most.votes || change->size.items > most.items)) {
            return error_set(error, ERROR_TOO_LARGE,
                             "the device's sample of %s would pass the limit of %lld methods and "
                             "classes, or of %lld items",
                             change->key, (long long)most.votes, (long long)most.items);
        }
    }
    return true;
}

static bool work_out_changes(struct preparation *preparation, const struct decoding *decoding,
                             struct error *error)
{
    const struct upload_record *record = &preparation->draft->record;

    /* With --boot, the same bytes may be meant for another stream than last time. */
    if (!decoding->upload->boot &&
        !notice_repeat(preparation, decoding->upload->body, decoding->store, error)) {
        return false;
    }
    if (record->is_repeat) {
        return true;
    }
    if (!decode_upload(decoding, error)) {
        return false;
    }
    if (!record->kind) {
        return true;
    }
    preparation->kind = stream_kind_find(record->kind);
    if (!unite_twins(preparation, error)) {
        return false;
    }
    if (!store_read(decoding->store, read_old_samples, preparation, error)) {
        return false;
    }
    return measure_changes(preparation, error);
}

static void describe(const struct preparation *preparation, const struct upload *upload,
                     cJSON *answer)
{
    const struct upload_record *record = &preparation->draft->record;
    int64_t samples =
        record->is_repeat ? preparation->receipt.samples : (int64_t)record->changes.count;
    int64_t changed = 0;

    for (size_t i = 0; i < record->changes.count; i++) {
        changed += record->changes.at[i].whole.size > 0;
    }
    json_text(answer, "kind", record->kind ? record->kind : "empty");
    if (record->version) {
        json_printf(answer, "version", "%03d", (int)record->version);
    } else {
        json_text(answer, "version", NULL);
    }
    json_integer(answer, "samples", samples);
    /* Whether a sample was new would tell a stranger which apps the device runs. */
    json_integer(answer, "changed_samples", upload->knows_device ? changed : samples);
    if (!upload->knows_device) {
        json_bool(answer, "changes_withheld", true);
    }
}

bool draft_prepare(struct draft *draft, struct upload *upload, struct store *store,
                   struct worker_scratch *worker, struct error *error)
{
    struct preparation preparation = {.draft = draft, .worker = worker};

    json_forget();
    struct decoding decoding = {upload, store, worker, draft, json_new()};
    draft->record = (struct upload_record){
        .build = upload->build,
        .device = upload->device,
        .package = upload->package ? upload->package : "",
        .labels = upload->labels,
        .time = clock_now(),
        .token = upload->token,
        .agent = upload->agent,
        .quota = upload->policy->quota,
        .device_limits = upload->policy->device_limits,
    };
    bool ok = work_out_changes(&preparation, &decoding, error);
    if (ok) {
        describe(&preparation, upload, decoding.answer);
        upload->answer.size = 0;
        ok = json_render(decoding.answer, false, &upload->answer, error);
    }
    cJSON_Delete(decoding.answer);
    return ok;
}
