/*
 * A round advances the uptime, and surveys the devices, the builds and the results. It then removes
 * those that are due, in slices, so that uploads go on meanwhile.
 *
 * If one sort would lose too many, the round removes nothing by age, since a build takes its
 * devices' samples and its results along. The loss counts what went in the last day and what is due
 * soon, so it cannot pass in small parts. It also counts what only the clock finds overdue, as
 * after a restore: that never goes unasked, but an admin should know of it.
 *
 * A stop is not stored. It is worked out afresh each time, and so ends with its cause.
 */
#include "maintenance/retention.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "store/listings.h"

#define RETENTION_ACTOR "retention"
#define LOSS_MEMORY DAY
#define CONFIRM_PATIENCE (5 * SECOND) /* how long an admin waits for the removal */

enum {
    MANY = 10 /* fewer than this are no large loss, whatever their share */
};

struct survey {
    bool is_on;
    struct age_limits limits;
    struct age_counts counts;
    struct expiry_row history;
};

static int64_t period_of(const struct retention *retention, enum aged_sort sort)
{
    const int64_t periods[AGED_SORTS] = {
        [AGED_DEVICES] = retention->silent_devices,
        [AGED_BUILDS] = retention->idle_builds,
        [AGED_RESULTS] = retention->old_results,
    };
    return periods[sort];
}

/* A fraction of the shortest period, so that the short ones of a trial are kept to. */
int64_t retention_interval(const struct retention *retention)
{
    int64_t interval = retention->results_per_job ? 10 * SECOND : MINUTE;

    for (enum aged_sort sort = 0; sort < AGED_SORTS; sort++) {
        int64_t period = period_of(retention, sort);
        interval = period ? MIN(interval, period / 4) : interval;
    }
    return interval;
}

/* An age may start a round early, if another daemon had yet to add its time to the uptime. */
static int64_t due_limit(const struct retention *retention, enum aged_sort sort, int64_t uptime)
{
    return uptime - period_of(retention, sort) - retention_interval(retention);
}

static bool survey_sort(struct tx *tx, const struct retention *retention, enum aged_sort sort,
                        int64_t uptime, struct survey *survey, struct error *error)
{
    int64_t period = period_of(retention, sort);
    int64_t due = due_limit(retention, sort, uptime);
    struct expiry_row *history = &survey->history;

    *survey = (struct survey){.is_on = period != 0};
    if (!survey->is_on) {
        return true;
    }
    if (!store_get_expiry(tx, sort, history, error)) {
        return false;
    }
    survey->limits = (struct age_limits){
        .confirmed = history->confirmed,
        .due = due,
        .soon = due + period / 10,
        .date = clock_now() - period,
    };
    if (!store_count_ages(tx, sort, survey->limits, &survey->counts, error)) {
        return false;
    }
    /* A fleet that renews itself loses nothing, however fast it does so. */
    int64_t arrived = MAX(survey->counts.stored - history->kept, 0);
    history->lost = MAX(history->lost - arrived, 0);
    return true;
}

static bool is_most(int64_t loss, int64_t left)
{
    return loss >= MANY && loss > left;
}

/* A few builds may hold nearly all that the devices ever sent, so they are weighed as well. */
static bool is_large_loss(const struct survey *survey)
{
    struct age_counts counts = survey->counts;

    if (counts.overdue == 0) {
        return false;
    }
    return is_most(survey->history.lost + counts.leaving, counts.stored - counts.leaving) ||
           is_most(counts.leaving_weight, counts.weight - counts.leaving_weight);
}

static void add_to_stop(struct retention_stop *stop, enum aged_sort sort, struct age_counts counts)
{
    size_t used = strlen(stop->amounts);

    (void)snprintf(stop->amounts + used, sizeof stop->amounts - used,
                   "%s%" PRId64 " of %" PRId64 " %s", stop->stopped ? " and " : "", counts.leaving,
                   counts.stored, aged_sort_name(sort));
    stop->stopped = true;
    stop->only_by_clock |= counts.due == 0;
    stop->leaving[sort] = counts.leaving;
}

static bool survey_all(struct tx *tx, const struct retention *retention,
                       struct survey surveys[AGED_SORTS], struct retention_stop *stop,
                       struct error *error)
{
    int64_t uptime;

    *stop = (struct retention_stop){0};
    if (!store_read_uptime(tx, &uptime, error)) {
        return false;
    }
    for (enum aged_sort sort = 0; sort < AGED_SORTS; sort++) {
        if (!survey_sort(tx, retention, sort, uptime, &surveys[sort], error)) {
            return false;
        }
        if (is_large_loss(&surveys[sort])) {
            add_to_stop(stop, sort, surveys[sort].counts);
        }
    }
    return true;
}

bool retention_find_stop(struct tx *tx, const struct retention *retention,
                         struct retention_stop *stop, struct error *error)
{
    struct survey surveys[AGED_SORTS];
    return survey_all(tx, retention, surveys, stop, error);
}

/* Only a round that goes ahead forgets old losses, so that a stop does not wear off. */
static struct expiry_row history_after(const struct survey *survey, const struct expiry *expiry)
{
    struct expiry_row history = survey->history;

    history.kept = survey->counts.stored;
    if (expiry->stop.stopped) {
        return history;
    }
    if (history.lost == 0 || expiry->uptime - history.lost_since > LOSS_MEMORY) {
        history.lost = 0;
        history.lost_since = expiry->uptime;
    }
    history.lost += survey->counts.due;
    history.kept -= survey->counts.due;
    return history;
}

static bool start_round(struct tx *tx, struct expiry *expiry, struct error *error)
{
    int64_t per_job = expiry->settings.results_per_job;
    struct survey surveys[AGED_SORTS];

    if (!store_advance_uptime(tx, expiry->passed, clock_now(), &expiry->uptime, error)) {
        return false;
    }
    expiry->passed = 0;
    /* This one depends on no time, and leaves each job what it was told to, so it never stops. */
    if (per_job && !store_remove_old_results(tx, per_job, error)) {
        return false;
    }
    if (!survey_all(tx, &expiry->settings, surveys, &expiry->stop, error)) {
        return false;
    }
    for (enum aged_sort sort = 0; sort < AGED_SORTS; sort++) {
        struct expiry_row history = history_after(&surveys[sort], expiry);
        if (surveys[sort].is_on && !store_put_expiry(tx, sort, &history, error)) {
            return false;
        }
    }
    return true;
}

struct slice {
    struct expiry expiry; /* a copy, which counts only once the write has succeeded */
    size_t removed[AGED_SORTS];
};

static bool remove_slice(struct tx *tx, void *context, struct error *error)
{
    struct slice *slice = context;
    struct expiry *expiry = &slice->expiry;
    bool starts_round = !expiry->unfinished;
    bool more;

    if (starts_round && !start_round(tx, expiry, error)) {
        return false;
    }
    if (!store_forget_arrivals(tx, &more, error)) {
        return false;
    }
    for (enum aged_sort sort = 0; sort < AGED_SORTS && !expiry->stop.stopped; sort++) {
        int64_t due = due_limit(&expiry->settings, sort, expiry->uptime);
        if (period_of(&expiry->settings, sort) == 0) {
            continue;
        }
        if (!store_remove_due(tx, sort, due, RETENTION_ACTOR, &slice->removed[sort], error)) {
            return false;
        }
        more |= slice->removed[sort] > 0;
    }
    if (!purge_and_sweep(tx, &expiry->unfinished, error)) {
        return false;
    }
    expiry->unfinished |= more;
    /* Last, since it locks the devices that are active, whose next uploads wait for the commit. */
    return !starts_round || store_note_dates(tx, error);
}

bool retention_step(struct store *store, const struct retention *retention, struct expiry *expiry,
                    struct error *error)
{
    struct slice slice = {.expiry = *expiry};

    /* A mistaken setting stops removing as soon as it is put right. */
    if (memcmp(retention, &expiry->settings, sizeof *retention) != 0) {
        slice.expiry.settings = *retention;
        slice.expiry.unfinished = false;
    }
    if (!store_write(store, remove_slice, &slice, error)) {
        /* No device can be heard while the store fails, so that time does not count against it. */
        expiry->passed = 0;
        expiry->unfinished = false;
        return false;
    }
    if (slice.removed[AGED_DEVICES] > 0) {
        log_info("retention: removed %zu silent devices", slice.removed[AGED_DEVICES]);
    }
    if (slice.expiry.stop.stopped && !expiry->stop.stopped) {
        log_warning("retention: stopped before removing %s; see `fleetprof attention`",
                    slice.expiry.stop.amounts);
    }
    *expiry = slice.expiry;
    return true;
}

struct confirmation {
    const struct retention *retention;
    const char *actor;
    struct retention_stop *stop;
};

static bool let_go(struct tx *tx, enum aged_sort sort, const struct survey *survey,
                   struct error *error)
{
    struct expiry_row history = {
        .kept = survey->counts.stored - survey->counts.leaving,
        .confirmed = MAX(survey->history.confirmed, survey->limits.soon),
    };

    if (!store_trust_dates(tx, sort, survey->limits, error)) {
        return false;
    }
    return store_put_expiry(tx, sort, &history, error);
}

static bool confirm(struct tx *tx, void *context, struct error *error)
{
    const struct confirmation *confirmation = context;
    struct retention_stop *stop = confirmation->stop;
    struct survey surveys[AGED_SORTS];

    if (!survey_all(tx, confirmation->retention, surveys, stop, error)) {
        return false;
    }
    if (!stop->stopped) {
        return error_set(error, ERROR_NOT_FOUND,
                         "retention has not stopped, so there is nothing to confirm");
    }
    for (enum aged_sort sort = 0; sort < AGED_SORTS; sort++) {
        if (stop->leaving[sort] > 0 && !let_go(tx, sort, &surveys[sort], error)) {
            return false;
        }
    }
    return store_audit(tx, confirmation->actor, "retention confirm", stop->amounts, error);
}

bool retention_confirm(struct store *store, const struct retention *retention, const char *actor,
                       struct retention_stop *stop, struct error *error)
{
    int64_t deadline = clock_steady() + CONFIRM_PATIENCE;
    struct expiry expiry = {0};

    if (!store_write(store, confirm, &(struct confirmation){retention, actor, stop}, error)) {
        return false;
    }
    do {
        if (!retention_step(store, retention, &expiry, error)) {
            return error_wrap(error, "the removal is confirmed, but not done yet");
        }
    } while (expiry.unfinished && clock_steady() < deadline);
    return true;
}
