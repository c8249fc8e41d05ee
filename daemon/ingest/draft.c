#include "ingest/draft.h"

#include "base/clock.h"
#include "base/digest.h"
#include "ingest/decode.h"

struct preparation {
    struct draft *draft;
    struct worker_scratch *worker;
    const struct stream_kind *kind;
    struct receipt receipt;
};

void worker_scratch_fini(struct worker_scratch *worker)
{
    items_fini(&worker->items);
    buffer_fini(&worker->united);
    buffer_fini(&worker->added);
    scratch_fini(&worker->scratch);
    *worker = (struct worker_scratch){0};
}

void draft_fini(struct draft *draft)
{
    vec_free(&draft->record.changes);
    arena_fini(&draft->arena);
    *draft = (struct draft){0};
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
static bool unite_with_old(void *context, struct sample_change *change, struct span old,
                           struct error *error)
{
    struct preparation *preparation = context;
    struct worker_scratch *worker = preparation->worker;
    struct arena *arena = &preparation->draft->arena;

    worker->united.size = worker->added.size = 0;
    if (!worker_check_weight(
            worker, old.size <= LIGHT_SAMPLE_BYTES && arena->total <= LIGHT_DRAFT_BYTES, error) ||
        !preparation->kind->unite(&worker->scratch, old, change->whole, &worker->united,
                                  &worker->added, error)) {
        return false;
    }
    change->whole = buffer_span(&worker->united);
    change->added = buffer_span(&worker->added);
    return arena_keep(arena, &change->whole, error) && arena_keep(arena, &change->added, error);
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

static bool read_old_samples(struct tx *tx, void *context, struct error *error)
{
    struct preparation *preparation = context;
    return store_read_old_samples(tx, &preparation->draft->record, unite_with_old, preparation,
                                  error);
}

static bool work_out_changes(struct preparation *preparation, const struct decoding *decoding,
                             struct error *error)
{
    const struct upload_record *record = &preparation->draft->record;

    return decode_upload(decoding, error) &&
           (!record->kind || (stream_kind_named(record->kind, &preparation->kind, error) &&
                              unite_twins(preparation, error) &&
                              store_read(decoding->store, read_old_samples, preparation, error)));
}

static void describe(const struct preparation *preparation, cJSON *answer)
{
    const struct upload_record *record = &preparation->draft->record;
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
    json_integer(answer, "samples",
                 record->is_repeat ? preparation->receipt.samples : (int64_t)record->changes.count);
    json_integer(answer, "changed_samples", changed);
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
        .quota = upload->policy->quota,
    };
    bool ok = (upload->boot || notice_repeat(&preparation, upload->body, store, error)) &&
              (draft->record.is_repeat || work_out_changes(&preparation, &decoding, error));
    if (ok) {
        describe(&preparation, decoding.answer);
        upload->answer.size = 0;
        ok = json_render(decoding.answer, false, &upload->answer, error);
    }
    cJSON_Delete(decoding.answer);
    return ok;
}
