/* The table of errors, the daemon's counters, and the batches in which uploads are recorded. */
#include "http/outcomes.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/intern_table.h"
#include "base/json.h"
#include "base/log.h"
#include "base/utf8.h"

const struct error_kind error_kinds[ERROR_CODES] = {
    [ERROR_NONE] = {"ok", 200, 0},
    [ERROR_INVALID] = {"invalid", 400, 0},
    [ERROR_BAD_FILE] = {"bad_file", 400, 0},
    [ERROR_TOO_LARGE] = {"too_large", 413, 0},
    [ERROR_NOT_FOUND] = {"not_found", 404, 0},
    [ERROR_WRONG_METHOD] = {"wrong_method", 405, 0},
    [ERROR_UNAUTHENTICATED] = {"unauthenticated", 401, 0},
    [ERROR_FORBIDDEN] = {"forbidden", 403, 0},
    [ERROR_CONFLICT] = {"conflict", 409, 0},
    [ERROR_TOO_OFTEN] = {"too_often", 429, 1},
    [ERROR_QUOTA] = {"quota", 429, 0},
    [ERROR_BUSY] = {"busy", 503, 1},
    [ERROR_NO_MEMORY] = {"no_memory", 503, 1},
    [ERROR_NO_SPACE] = {"no_space", 503, 60},
    [ERROR_STORAGE] = {"storage", 503, 5},
    [ERROR_UNAVAILABLE] = {"unavailable", 503, 1},
    [ERROR_CORRUPT] = {"corrupt", 500, 0},
};

bool error_render(const struct error *error, struct buffer *out)
{
    struct error ignored;

    json_forget();
    cJSON *document = json_new();
    cJSON *inner = json_object(document, "error");
    json_text(inner, "code", error_kinds[error->code].name);
    json_text(inner, "message", error->message);
    bool ok = json_render(document, false, out, &ignored);
    cJSON_Delete(document);
    return ok;
}

const double ack_bounds[ACK_BUCKETS] = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                        0.25,  0.5,    1,     2.5,  5,     10};

void vitals_note_ack(struct vitals *vitals, size_t bytes, double seconds)
{
    vitals->upload_bytes += (int64_t)bytes;
    vitals->ack_seconds += seconds;
    for (size_t i = 0; i < ACK_BUCKETS; i++) {
        vitals->acks[i] += seconds <= ack_bounds[i];
    }
}

void vitals_measure_disk(struct vitals *vitals, const char *folder)
{
    struct statvfs facts;

    if (statvfs(folder, &facts) == 0) {
        vitals->free_disk = (int64_t)(facts.f_bavail * facts.f_frsize);
    }
}

bool vitals_check_disk(const struct vitals *vitals, const struct limits *limits, int64_t bytes,
                       struct error *error)
{
    if (limits->min_free_disk != 0 && vitals->free_disk - bytes < limits->min_free_disk) {
        return error_set(error, ERROR_NO_SPACE,
                         "the disk is nearly full: %" PRId64 " MiB are free, and %" PRId64
                         " must stay so (limits.min_free_disk)",
                         vitals->free_disk >> 20, limits->min_free_disk >> 20);
    }
    return true;
}

enum {
    FULL_BATCH_ROWS = 1000, /* with these, a batch does not wait for its second to pass */
    /* These two bound the memory while the store is slow. */
    MAX_BATCH_ROWS = 40000,
    MAX_BATCH_SENDER_ROWS = 4 * MAX_SENDER_REFUSALS
};

struct arrival_batch {
    struct write write;
    struct arrivals *owner;
    struct activity_row activity;
    VEC(struct refusal_record) records;
    struct intern_table keys;    /* numbered as the records are */
    struct intern_table callers; /* tokens, and the senders of each */
    VEC(size_t) caller_rows;     /* numbered as the callers are */
    struct arena arena;
};

/* An invalid name, which may be why the upload was refused, is not stored. */
static const char *name_or_none(const char *name)
{
    struct error ignored;
    return label_check("name", name, &ignored) ? name : "";
}

/*
 * One fault gives many messages, which differ only in their numbers and in the names that they
 * quote. The rest is its wording, and that tells two faults of one code apart.
 */
static int64_t cause_of(const struct error *error)
{
    uLong checksum = crc32_z(0, (const Bytef *)error_kinds[error->code].name,
                             strlen(error_kinds[error->code].name));

    for (const char *word = error->message; *word;) {
        const char *quote_end = *word == '"' ? strchr(word + 1, '"') : NULL;
        size_t size = quote_end ? (size_t)(quote_end + 1 - word) : 1 + strcspn(word + 1, " \"");
        if (!quote_end && strcspn(word, "0123456789") >= size) {
            checksum = crc32_z(checksum, (const Bytef *)word, size);
        }
        word += size;
    }
    return (int64_t)checksum;
}

/* Gives the number of the count of a token's rows, or with a `sender` of that one's. */
static bool find_caller(struct arrival_batch *batch, int64_t token, const char *sender,
                        size_t *number)
{
    char key[LABEL_MAX_BYTES + 32];
    struct error ignored;

    (void)snprintf(key, sizeof key, "%" PRId64 "%s%s", token, sender ? "\n" : "",
                   sender ? sender : "");
    if (!vec_reserve(&batch->caller_rows, batch->caller_rows.count + 1)) {
        return false;
    }
    if (!intern_table_add(&batch->callers, span_of_text(key), number, &ignored)) {
        return false;
    }
    if (*number == batch->caller_rows.count) {
        batch->caller_rows.at[batch->caller_rows.count++] = 0;
    }
    return true;
}

/* A token gets no more rows than are still free, so there is always room for the next token. */
static bool take_room(struct arrival_batch *batch, const struct refusal_record *refusal)
{
    size_t token;
    size_t sender;

    if (!find_caller(batch, refusal->token, NULL, &token)) {
        return false;
    }
    if (batch->caller_rows.at[token] + batch->records.count >= MAX_BATCH_ROWS) {
        return false;
    }
    if (!find_caller(batch, refusal->token, refusal->sender, &sender)) {
        return false;
    }
    if (batch->caller_rows.at[sender] >= MAX_BATCH_SENDER_ROWS) {
        return false;
    }
    batch->caller_rows.at[token]++;
    batch->caller_rows.at[sender]++;
    return vec_reserve(&batch->records, batch->records.count + 1);
}

/* Gives the batch's record for the refusal, which may be a new one. NULL if there is no room. */
static struct refusal_record *find_record(struct arrival_batch *batch,
                                          struct refusal_record refusal)
{
    char key[3 * LABEL_MAX_BYTES + 64];
    struct error ignored;
    size_t number;

    /* No name has a line break. */
    (void)snprintf(key, sizeof key, "%" PRId64 " %" PRId64 "\n%s\n%s\n%s", refusal.token,
                   refusal.cause, refusal.sender, refusal.row.device, refusal.row.build);
    if (intern_table_find(&batch->keys, span_of_text(key), &number)) {
        return &batch->records.at[number];
    }
    if (!take_room(batch, &refusal)) {
        return NULL;
    }
    refusal.sender = arena_text(&batch->arena, refusal.sender);
    refusal.row.device = arena_text(&batch->arena, refusal.row.device);
    refusal.row.build = arena_text(&batch->arena, refusal.row.build);
    if (!refusal.sender || !refusal.row.device || !refusal.row.build) {
        return NULL;
    }
    if (!intern_table_add(&batch->keys, span_of_text(key), &number, &ignored)) {
        return NULL;
    }
    assert(number == batch->records.count);
    batch->records.at[batch->records.count++] = refusal;
    return &batch->records.at[number];
}

static void note_refusal(struct arrival_batch *batch, struct arrival arrival,
                         const struct error *error)
{
    struct refusal_record refusal = {
        .token = arrival.token,
        .sender = name_or_none(arrival.bound_device ? arrival.bound_device : arrival.device),
        .cause = cause_of(error),
        .row.device = name_or_none(arrival.device),
        .row.build = name_or_none(arrival.build),
        .row.code = error_kinds[error->code].name,
    };
    /* Not in the arena, since a flood would replace it again and again. */
    char *message = strdup(error->message);
    struct refusal_record *record = message ? find_record(batch, refusal) : NULL;

    if (!record) {
        free(message);
        return;
    }
    free((char *)record->row.message);
    record->row.message = message;
    record->row.count++;
    record->row.last = clock_now();
}

void arrivals_note(struct arrivals *arrivals, struct arrival arrival, const struct error *outcome)
{
    if (!arrivals->waiting) {
        arrivals->waiting = calloc(1, sizeof *arrivals->waiting);
        if (!arrivals->waiting) {
            return;
        }
        arrivals->waiting->activity.hour = clock_now() / HOUR * HOUR;
    }
    if (outcome->code == ERROR_NONE) {
        arrivals->waiting->activity.accepted++;
        return;
    }
    arrivals->waiting->activity.refused++;
    note_refusal(arrivals->waiting, arrival, outcome);
}

static int by_token_and_time(const void *left, const void *right)
{
    const struct refusal_record *a = left;
    const struct refusal_record *b = right;

    return a->token != b->token ? COMPARE(a->token, b->token) : COMPARE(a->row.last, b->row.last);
}

static bool store_batch(struct tx *tx, void *context, struct error *error)
{
    struct arrival_batch *batch = context;
    struct refusal_records records = {batch->records.at, batch->records.count};

    if (records.count > 0) {
        qsort(records.at, records.count, sizeof *records.at, by_token_and_time);
    }
    return store_add_arrivals(tx, batch->activity, records, error);
}

static void on_stored(struct write *write)
{
    struct arrival_batch *batch = write->context;

    if (!write->ok) {
        log_debug("the count of uploads was not stored: %s", write->error.message);
    }
    atomic_fetch_sub(&batch->owner->writing, 1);
    for (size_t i = 0; i < batch->records.count; i++) {
        free((char *)batch->records.at[i].row.message);
    }
    vec_free(&batch->records);
    vec_free(&batch->caller_rows);
    intern_table_fini(&batch->keys);
    intern_table_fini(&batch->callers);
    arena_fini(&batch->arena);
    free(batch);
}

void arrivals_write(struct arrivals *arrivals, struct store *store)
{
    struct arrival_batch *batch = arrivals->waiting;

    if (batch) {
        arrivals->waiting = NULL;
        atomic_fetch_add(&arrivals->writing, 1);
        batch->owner = arrivals;
        batch->write = (struct write){.work = store_batch, .done = on_stored, .context = batch};
        store_write_later(store, &batch->write);
    }
}

void arrivals_tick(struct arrivals *arrivals, struct store *store, int64_t now)
{
    if (!arrivals->waiting || atomic_load(&arrivals->writing) > 0) {
        return;
    }
    if (now - arrivals->last_write >= SECOND ||
        arrivals->waiting->records.count >= FULL_BATCH_ROWS) {
        arrivals->last_write = now;
        arrivals_write(arrivals, store);
    }
}
