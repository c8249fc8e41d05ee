/*
 * A repeat of the device's last upload is known by its digest, and needs no decoding. Any other
 * body is unwrapped and given to the kind that recognises it, which checks it whole and adds a
 * sample for each group. Each sample is then united with the stored one. Nothing is written here.
 *
 * Several uploads share one read for their receipts and members, and one for their stored samples.
 */
#include "ingest/draft.h"

#include <assert.h>

#include "archive/unwrap.h"
#include "base/clock.h"
#include "base/digest.h"
#include "base/pattern.h"

enum {
    /* Drafts wait for each other, to share a read of stored samples, until they take this much. */
    MAX_WAITING_BYTES = 4 << 20,
    /* After a draft this large, a worker gives its memory back. */
    LARGE_DRAFT_BYTES = 16 << 20,
};

struct preparation {
    struct draft *draft;
    struct drafting *drafting;
    struct destinations destinations;
    const struct stream_kind *kind;
    int64_t repeated_samples;
    cJSON *answer;
    bool failed;                        /* while its stored samples were read */
    const struct sample_source *source; /* while it keeps its promises */
    bool is_united;
};

/* Drafts that are decoded, and share one read to be united with their stored samples. */
struct stored_read {
    struct preparation *preparations[MAX_DRAFTS_AT_ONCE];
    size_t count;
    size_t bytes; /* that they take in all */
};

struct drafting {
    struct store *store;
    struct worker_scratch *worker;
    draft_handler *hand_over;
    struct preparation all[MAX_DRAFTS_AT_ONCE];
    size_t count;
    size_t handed_over;
    struct stored_read waiting;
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
    *draft = (struct draft){.upload = draft->upload};
}

size_t draft_bytes(const struct draft *draft)
{
    /* The commit needs about as much again for each change. */
    return draft->arena.total + 2 * draft->record.changes.count * sizeof(struct sample_change);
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

static bool add_change(struct draft *draft, const char *key, struct sample_change change,
                       struct error *error)
{
    assert(draft->record.kind);
    change.key = arena_text(&draft->arena, key);
    change.is_new = true;
    if (!change.key || !vec_push(&draft->record.changes, change)) {
        return error_no_memory(error);
    }
    return true;
}

bool decode_add_sample(const struct decoding *decoding, const char *key, struct dex_id dex,
                       struct error *error)
{
    struct sample_change change = {.dex = dex, .whole = buffer_span(&decoding->worker->sample)};

    if (!arena_keep(&decoding->draft->arena, &change.whole, error)) {
        return false;
    }
    decoding->worker->sample.size = 0;
    return add_change(decoding->draft, key, change, error);
}

bool decode_has_member(const struct decoding *decoding)
{
    const struct destination *destination =
        destinations_find(decoding->preparation->destinations, &decoding->draft->record);

    return destination && destination->member;
}

bool decode_promise_sample(const struct decoding *decoding, const char *key, struct dex_id dex,
                           size_t number, struct error *error)
{
    struct sample_change change = {.dex = dex, .promised = number};

    return add_change(decoding->draft, key, change, error);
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

static bool take_digest(struct preparation *preparation, struct error *error)
{
    struct draft *draft = preparation->draft;
    const char *earlier = NULL;
    struct digest digest;

    /* With --boot, the same bytes may be meant for another stream than last time. */
    if (draft->upload->boot) {
        return true;
    }
    for (size_t i = 0; i < preparation->destinations.count && !digest_is_quick(earlier); i++) {
        earlier = preparation->destinations.at[i].receipt;
    }
    if (!digest_quickly(draft->upload->body, earlier, &digest)) {
        return error_no_memory(error);
    }
    draft->record.digest = arena_text(&draft->arena, digest.hex);
    return draft->record.digest ? true : error_no_memory(error);
}

/* Samples only grow, so bytes that were stored whole once have nothing to add. */
static bool notice_repeat(struct preparation *preparation)
{
    struct upload_record *record = &preparation->draft->record;

    for (size_t i = 0; i < preparation->destinations.count; i++) {
        const struct destination *last = &preparation->destinations.at[i];
        if (record->digest && strcmp(last->receipt, record->digest) == 0) {
            record->is_repeat = true;
            record->stream = last->stream;
            record->member = last->member;
            record->kind = last->kind;
            record->stream_package = last->package;
            record->version = last->version;
            preparation->repeated_samples = last->samples;
        }
    }
    return record->is_repeat;
}

/*
 * Makes `change` the union of `old` and itself. It has no bytes if that adds nothing to `old`.
 * `held` is the memory of this draft, and of any that share its read.
 */
static bool unite_with_old(struct preparation *preparation, struct sample_change *change,
                           struct span old, size_t held, struct error *error)
{
    struct worker_scratch *worker = preparation->drafting->worker;
    struct arena *arena = &preparation->draft->arena;
    bool is_light = old.size <= LIGHT_SAMPLE_BYTES && held <= LIGHT_DRAFT_BYTES;

    if (!worker_check_weight(worker, is_light, error)) {
        return false;
    }
    worker->sample.size = 0;
    worker->added.size = 0;
    const struct sample_source *source = preparation->source;
    bool ok = source ? source->unite(source->self, change->promised, old, &worker->sample,
                                     &worker->added, error)
                     : preparation->kind->unite(&worker->scratch, old, change->whole,
                                                &worker->sample, &worker->added, error);
    if (!ok) {
        return false;
    }
    change->whole = buffer_span(&worker->sample);
    change->added = buffer_span(&worker->added);
    if (!arena_keep(arena, &change->whole, error)) {
        return false;
    }
    return arena_keep(arena, &change->added, error);
}

/* The package parameter can give a group the key that another has already. */
static bool unite_twins(struct preparation *preparation, struct error *error)
{
    struct upload_record *record = &preparation->draft->record;
    size_t kept = 0;

    vec_sort(&record->changes, sample_changes_compare);
    for (size_t i = 0; i < record->changes.count; i++) {
        struct sample_change change = record->changes.at[i];
        if (kept > 0 && sample_changes_compare(&record->changes.at[kept - 1], &change) == 0) {
            struct span twin = record->changes.at[--kept].whole;
            if (!unite_with_old(preparation, &change, twin, preparation->draft->arena.total,
                                error)) {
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

/* A large draft has left large buffers, and one that ran out of memory would stay failed. */
static void give_scratch_back(struct worker_scratch *worker)
{
    bool heavy = worker->heavy;

    worker_scratch_fini(worker);
    worker->heavy = heavy;
}

static void unite_with_stored(void *context, size_t number, struct sample_change *change,
                              struct span old)
{
    struct stored_read *read = context;
    struct preparation *preparation = read->preparations[number];
    struct draft *draft = preparation->draft;
    size_t bytes_before = draft->arena.total;

    if (preparation->failed) {
        return;
    }
    if (!unite_with_old(preparation, change, old, read->bytes, &draft->upload->error)) {
        preparation->failed = true;
        /* The others need it fresh. A source still uses it, and its read has no others. */
        if (!preparation->source) {
            give_scratch_back(preparation->drafting->worker);
        }
        return;
    }
    read->bytes += draft->arena.total - bytes_before;
    if (change->whole.size > 0) {
        change->old_size = stream_kind_measure(preparation->kind, old);
    }
}

static bool read_old_samples(struct tx *tx, void *context, struct error *error)
{
    struct stored_read *read = context;
    struct upload_record *records[MAX_DRAFTS_AT_ONCE];

    for (size_t i = 0; i < read->count; i++) {
        records[i] = &read->preparations[i]->draft->record;
    }
    return store_read_old_samples(tx, records, read->count, unite_with_stored, read, error);
}

static bool encode_new_samples(const struct decoding *decoding, const struct sample_source *source,
                               struct error *error)
{
    struct draft *draft = decoding->draft;
    struct buffer *sample = &decoding->worker->sample;

    for (size_t i = 0; i < draft->record.changes.count; i++) {
        struct sample_change *change = &draft->record.changes.at[i];
        if (!change->is_new) {
            continue;
        }
        sample->size = 0;
        if (!source->encode(source->self, change->promised, sample, error)) {
            return false;
        }
        change->whole = buffer_span(sample);
        if (!arena_keep(&draft->arena, &change->whole, error)) {
            return false;
        }
        change->added = change->whole;
    }
    return true;
}

bool decode_keep_promises(const struct decoding *decoding, const struct sample_source *source,
                          struct error *error)
{
    struct preparation *preparation = decoding->preparation;
    struct upload_record *record = &decoding->draft->record;

    preparation->kind = stream_kind_find(record->kind);
    preparation->is_united = true;
    vec_sort(&record->changes, sample_changes_compare);
    if (!upload_record_prepare(record, preparation->destinations, error)) {
        return false;
    }
    preparation->source = source;
    struct stored_read read = {{preparation}, 1, draft_bytes(decoding->draft)};
    bool ok = store_glance(decoding->store, read_old_samples, &read, error);
    preparation->source = NULL;
    if (!ok) {
        return false;
    }
    if (preparation->failed) {
        *error = decoding->upload->error;
        return false;
    }
    return encode_new_samples(decoding, source, error);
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

static bool decode_within_limits(struct preparation *preparation, struct error *error)
{
    struct drafting *drafting = preparation->drafting;
    struct upload *upload = preparation->draft->upload;
    const struct upload_policy *policy = upload->policy;
    struct upload_policy light = *policy;
    struct decoding decoding = {
        upload,     drafting->store, drafting->worker, preparation->draft, preparation->answer,
        preparation};

    light.limits.inflated_bytes = MIN(light.limits.inflated_bytes, (size_t)LIGHT_INFLATED_BYTES);
    light.limits.items = MIN(light.limits.items, (size_t)LIGHT_ITEMS);
    upload->policy = drafting->worker->heavy ? policy : &light;
    bool ok = decode_upload(&decoding, error);
    upload->policy = policy;
    return ok;
}

static bool work_out_changes(struct preparation *preparation, struct error *error)
{
    struct upload_record *record = &preparation->draft->record;

    if (!decode_within_limits(preparation, error)) {
        return false;
    }
    if (!record->kind || preparation->is_united) {
        return true;
    }
    preparation->kind = stream_kind_find(record->kind);
    if (!unite_twins(preparation, error)) {
        return false;
    }
    return upload_record_prepare(record, preparation->destinations, error);
}

static void describe(const struct preparation *preparation, const struct upload *upload,
                     cJSON *answer)
{
    const struct upload_record *record = &preparation->draft->record;
    int64_t samples =
        record->is_repeat ? preparation->repeated_samples : (int64_t)record->changes.count;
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

static void finish(struct preparation *preparation, bool ok)
{
    struct drafting *drafting = preparation->drafting;
    struct draft *draft = preparation->draft;
    struct upload *upload = draft->upload;

    if (ok && preparation->kind) {
        ok = measure_changes(preparation, &upload->error);
    }
    if (ok) {
        describe(preparation, upload, preparation->answer);
        upload->answer.size = 0;
        ok = json_render(preparation->answer, false, &upload->answer, &upload->error);
    }
    cJSON_Delete(preparation->answer);
    if (!ok || draft->arena.total > LARGE_DRAFT_BYTES) {
        give_scratch_back(drafting->worker);
    }
    drafting->handed_over++;
    draft->has_followers = drafting->handed_over < drafting->count;
    drafting->hand_over(draft, ok);
}

static void fail(struct preparation *preparation, const struct error *error)
{
    preparation->draft->upload->error = *error;
    finish(preparation, false);
}

static void unite_waiting(struct drafting *drafting)
{
    struct error error;
    bool ok = store_glance(drafting->store, read_old_samples, &drafting->waiting, &error);

    for (size_t i = 0; i < drafting->waiting.count; i++) {
        struct preparation *preparation = drafting->waiting.preparations[i];
        if (ok) {
            finish(preparation, !preparation->failed);
        } else {
            fail(preparation, &error);
        }
    }
    drafting->waiting = (struct stored_read){0};
}

static void decode_and_pass_on(struct preparation *preparation)
{
    struct drafting *drafting = preparation->drafting;
    struct draft *draft = preparation->draft;

    preparation->answer = json_new();
    bool ok = take_digest(preparation, &draft->upload->error);
    if (!ok || notice_repeat(preparation)) {
        finish(preparation, ok);
        return;
    }
    ok = work_out_changes(preparation, &draft->upload->error);
    if (!ok || !draft->record.member || preparation->is_united) {
        finish(preparation, ok);
        return;
    }
    drafting->waiting.preparations[drafting->waiting.count++] = preparation;
    drafting->waiting.bytes += draft_bytes(draft);
    if (drafting->waiting.bytes >= MAX_WAITING_BYTES) {
        unite_waiting(drafting);
    }
}

static void start_record(struct draft *draft)
{
    const struct upload *upload = draft->upload;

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
}

static bool read_destinations(struct tx *tx, void *context, struct error *error)
{
    struct drafting *drafting = context;

    for (size_t i = 0; i < drafting->count; i++) {
        struct draft *draft = drafting->all[i].draft;
        if (!store_ask_destinations(tx, &draft->record, &draft->arena,
                                    &drafting->all[i].destinations, error)) {
            return false;
        }
    }
    return store_await(tx, error);
}

void drafts_prepare(struct draft *const *drafts, size_t count, struct store *store,
                    struct worker_scratch *worker, draft_handler *hand_over)
{
    struct drafting drafting = {
        .store = store, .worker = worker, .hand_over = hand_over, .count = count};
    struct error error;

    assert(count <= MAX_DRAFTS_AT_ONCE);
    json_forget();
    for (size_t i = 0; i < count; i++) {
        drafting.all[i] = (struct preparation){.draft = drafts[i], .drafting = &drafting};
        start_record(drafts[i]);
    }
    bool ok = store_glance(store, read_destinations, &drafting, &error);
    for (size_t i = 0; i < count; i++) {
        if (ok) {
            decode_and_pass_on(&drafting.all[i]);
        } else {
            fail(&drafting.all[i], &error);
        }
    }
    if (drafting.waiting.count > 0) {
        unite_waiting(&drafting);
    }
}
