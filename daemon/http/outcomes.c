/* The table of errors, the daemon's counters, and the batches in which uploads are recorded. */
#include "http/outcomes.h"

#include <inttypes.h>
#include <sys/statvfs.h>

#include "base/clock.h"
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
    BATCH_REFUSALS = 128
};

struct arrival_batch {
    struct write write;
    struct arrivals *owner;
    struct activity_row activity;
    struct refusal_row rows[BATCH_REFUSALS];
    size_t count;
    struct arena arena;
};

/* An invalid name, which may be why the upload was refused, is not stored. */
static const char *name_or_none(const char *name)
{
    struct error ignored;
    return label_check("name", name, &ignored) ? name : "";
}

static void note_refusal(struct arrival_batch *batch, struct refusal_row refusal)
{
    for (struct refusal_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        if (row->code == refusal.code && strcmp(row->device, refusal.device) == 0 &&
            strcmp(row->build, refusal.build) == 0) {
            row->count++;
            row->last = refusal.last;
            return;
        }
    }
    if (batch->count < BATCH_REFUSALS) {
        refusal.device = arena_text(&batch->arena, refusal.device);
        refusal.build = arena_text(&batch->arena, refusal.build);
        refusal.message = arena_text(&batch->arena, refusal.message);
        if (refusal.device && refusal.build && refusal.message) {
            batch->rows[batch->count++] = refusal;
        }
    }
}

void arrivals_note(struct arrivals *arrivals, const char *device, const char *build,
                   const struct error *outcome)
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
    note_refusal(arrivals->waiting, (struct refusal_row){name_or_none(device), name_or_none(build),
                                                         error_kinds[outcome->code].name,
                                                         outcome->message, 1, clock_now()});
}

static bool store_batch(struct tx *tx, void *context, struct error *error)
{
    struct arrival_batch *batch = context;
    return store_add_arrivals(tx, batch->activity, (struct refusal_rows){batch->rows, batch->count},
                              error);
}

static void on_stored(struct write *write)
{
    struct arrival_batch *batch = write->context;

    if (!write->ok) {
        log_debug("the count of uploads was not stored: %s", write->error.message);
    }
    atomic_fetch_sub(&batch->owner->writing, 1);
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
    if (arrivals->waiting && now - arrivals->last_write >= SECOND &&
        atomic_load(&arrivals->writing) == 0) {
        arrivals->last_write = now;
        arrivals_write(arrivals, store);
    }
}
