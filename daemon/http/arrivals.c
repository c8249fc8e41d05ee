#include "http/arrivals.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/utf8.h"
#include "http/errors.h"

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

/* A name that was itself the fault is left out. */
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
        batch->rows[batch->count] = refusal;
        batch->count += refusal.device && refusal.build && refusal.message;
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
