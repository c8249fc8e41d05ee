/*
 * A round of a job lists its targets, passes over those whose outlines show no change, and gives
 * each of the others to a merge. It counts only once it is over, so one that anything cuts short is
 * run again, and then finds the first targets unchanged. kills.h says what follows if a merge was
 * the cause.
 *
 * One daemon claims the round. A claim may expire while its daemon is frozen, and so each write
 * here holds only if no other daemon has ended the round meanwhile.
 */
#include "maintenance/schedule.h"

#include "base/clock.h"
#include "base/log.h"
#include "maintenance/kills.h"
#include "maintenance/outlines.h"
#include "merge/merge.h"

#define RETRY_AFTER_FAILURE (5 * SECOND)
#define OVERDUE_AFTER HOUR

enum {
    OUTLINES_IN_A_WRITE = 500
};

struct new_outline {
    struct job_key key;
    int64_t outline;
};

struct job_round {
    const struct schedule *schedule;
    const cJSON *job;
    struct merge_options *options;
    struct schedule_row read; /* as the round found it */
    struct schedule_row row;  /* as it will leave it */
    int64_t next;

    struct targets targets;
    struct job_key key;               /* of the target in hand */
    VEC(struct new_outline) outlines; /* that are still to be written */
    struct kills kills;
    struct ids barred; /* the targets whose kills stay on record */
    struct arena arena;
};

int64_t schedule_due_time(int64_t last_due, int64_t every, int64_t now)
{
    /* A clock that was set back must not silence the job until it catches up. */
    if (last_due == 0 || last_due > now + every) {
        return now;
    }
    return now < last_due ? last_due : now - (now - last_due) % every;
}

bool schedule_is_overdue(int64_t next_run, int64_t watched, int64_t now)
{
    return MIN(now - next_run, watched) > OVERDUE_AFTER;
}

static bool read_schedule(struct tx *tx, void *context, struct error *error)
{
    struct job_round *round = context;
    return store_find_schedule(tx, round->options->job, &round->arena, &round->read, error);
}

static bool write_schedule(struct tx *tx, void *context, struct error *error)
{
    const struct job_round *round = context;
    return store_put_schedule(tx, &round->row, round->read.last_due, error);
}

/* The message must outlive the round's last write. */
static void set_error(struct job_round *round, const char *message)
{
    if (*message && strcmp(round->read.error, message) != 0) {
        log_warning("job %s: %s", round->row.job, message);
    }
    round->row.error = message;
}

static bool read_kills(struct tx *tx, void *context, struct error *error)
{
    struct job_round *round = context;
    return store_list_unfinished(tx, round->row.job, &round->arena, &round->kills.rows, error);
}

static bool count_kills(struct tx *tx, void *context, struct error *error)
{
    const struct job_round *round = context;

    if (!store_count_kills(tx, round->row.job, round->schedule->runner, clock_now(), error)) {
        return false;
    }
    return read_kills(tx, context, error);
}

static bool find_kills(struct job_round *round, struct error *error)
{
    const struct schedule *schedule = round->schedule;
    struct buffer text = {0};

    json_forget();
    bool ok = json_render(round->job, false, &text, error);
    round->kills.setting = (int64_t)digest_number(0, buffer_span(&text));
    buffer_fini(&text);
    if (!ok || !store_read(schedule->store, read_kills, round, error)) {
        return false;
    }
    if (!kills_are_uncounted(&round->kills, schedule->runner)) {
        return true;
    }
    log_warning("job %s: a daemon died or froze during one of its merges", round->row.job);
    return store_write(schedule->store, count_kills, round, error);
}

/* The round stays due, and its error says why it does not run. */
static bool pause_round(struct job_round *round, int64_t pause, struct error *error)
{
    const char *message = "a daemon has died during several of its merges, probably for lack of "
                          "memory, so it pauses for up to an hour after each";

    round->next = clock_now() + pause;
    if (strcmp(round->read.error, message) == 0) {
        return true;
    }
    round->row.last_due = round->read.last_due;
    set_error(round, message);
    return store_write(round->schedule->store, write_schedule, round, error);
}

static bool check_round_is_open(struct tx *tx, const struct job_round *round, struct error *error)
{
    struct arena arena = {0};
    struct schedule_row stored;
    bool ok = store_find_schedule(tx, round->row.job, &arena, &stored, error);

    arena_fini(&arena);
    if (!ok) {
        return false;
    }
    if (stored.last_due != round->read.last_due) {
        return error_set(error, ERROR_BUSY, "another daemon has ended this round of the job %s",
                         round->row.job);
    }
    return true;
}

static bool write_beginning(struct tx *tx, void *context, struct error *error)
{
    const struct job_round *round = context;

    if (!check_round_is_open(tx, round, error)) {
        return false;
    }
    return store_begin_merge(tx, &round->key, round->kills.setting, round->schedule->runner, error);
}

/* The merge calls this once it knows that there is work, and records a refusal as its failure. */
static bool begin_merge(void *context, struct error *error)
{
    struct job_round *round = context;
    const struct unfinished_row *row = kills_find(&round->kills, target_number(&round->key));
    int64_t bar = kills_bar(&round->kills, row, clock_now());

    if (bar == 0) {
        return store_write(round->schedule->store, write_beginning, round, error);
    }
    if (!vec_push(&round->barred, row->target)) {
        return error_no_memory(error);
    }
    return error_set(error, ERROR_NO_MEMORY,
                     "a daemon has died %lld times during this merge, probably for lack of memory, "
                     "or lost its database; it is tried again at the job's first run after %lld h, "
                     "or after a change to the job",
                     (long long)row->kills, (long long)((bar + HOUR - 1) / HOUR));
}

/* A run settles its options' defaults, so each gets its own. */
static bool run_on_target(struct job_round *round, const struct target *target, struct error *error)
{
    const struct schedule *schedule = round->schedule;
    struct digest stamp = {0};
    struct merge_request request = {.min_package_devices = schedule->min_package_devices,
                                    .begin = begin_merge,
                                    .context = round,
                                    .stamp = &stamp};
    struct buffer report = {0};
    uint64_t options_hash = 0;
    struct error ignored; /* the merge meets the same fault, and records it */

    if (!options_read_job(&request.options, round->job, error)) {
        options_free(request.options);
        return false;
    }
    /* Anew, since a file on disk may have changed since the survey. */
    bool has_outline =
        target->state &&
        outline_options(request.options, request.min_package_devices, &options_hash, &ignored);
    request.options->build = round->key.build = target->build;
    request.options->package = target->package;
    round->key.package = target->package ? target->package : "";
    bool ok = merge_run(schedule->store, &request, &report, error);
    buffer_fini(&report);
    options_free(request.options);

    /* A lasting failure is recorded with the run, and must not stop the other targets. */
    if (!ok) {
        return !merge_failure_passes(error);
    }
    if (!has_outline || !*stamp.hex) {
        return true;
    }
    struct new_outline made = {round->key, outline_of(target, options_hash, stamp.hex)};
    return vec_push(&round->outlines, made) ? true : error_no_memory(error);
}

static bool run_in_turn(struct job_round *round, const struct target *target, struct error *error)
{
    const struct schedule *schedule = round->schedule;
    bool ok = true;

    turns_wait(schedule->merging);
    if (!atomic_load(schedule->stopping)) {
        ok = run_on_target(round, target, error);
    }
    turns_end(schedule->merging);
    return ok;
}

static bool write_outlines(struct tx *tx, void *context, struct error *error)
{
    const struct job_round *round = context;

    for (size_t i = 0; i < round->outlines.count; i++) {
        const struct new_outline *made = &round->outlines.at[i];
        if (!store_put_outline(tx, &made->key, made->outline, error)) {
            return false;
        }
    }
    return true;
}

/* This only saves work. If it fails, each target's merge meets the fault and records it. */
static void survey_targets(struct job_round *round)
{
    const struct schedule *schedule = round->schedule;
    struct outline_survey survey = {.options = round->options, .targets = &round->targets};
    struct error ignored;

    /* Time alone can change who has uploaded "since". */
    if (round->options->since) {
        return;
    }
    if (outline_options(round->options, schedule->min_package_devices, &survey.options_hash,
                        &ignored)) {
        store_read(schedule->store, outlines_survey, &survey, &ignored);
    }
}

static bool run_on_targets(struct job_round *round, struct error *error)
{
    const struct schedule *schedule = round->schedule;

    round->targets.options = round->options;
    if (!store_read(schedule->store, targets_list_scheduled, &round->targets, error)) {
        return false;
    }
    survey_targets(round);
    for (size_t i = 0; i < round->targets.count && !atomic_load(schedule->stopping); i++) {
        const struct target *target = &round->targets.at[i];
        if (!target->is_up_to_date && !run_in_turn(round, target, error)) {
            return false;
        }
        if (round->outlines.count < OUTLINES_IN_A_WRITE) {
            continue;
        }
        if (!store_write(schedule->store, write_outlines, round, error)) {
            return false;
        }
        round->outlines.count = 0;
    }
    return true;
}

static bool write_end(struct tx *tx, void *context, struct error *error)
{
    const struct job_round *round = context;

    if (!check_round_is_open(tx, round, error)) {
        return false;
    }
    /* A merge that ends takes its own row away. These are of targets that are gone or unchanged. */
    for (size_t i = 0; i < round->kills.rows.count; i++) {
        int64_t target = round->kills.rows.at[i].target;
        bool stays = *round->row.error || vec_find(&round->barred, &target, ids_compare);
        if (!stays && !store_forget_merge(tx, round->row.job, target, error)) {
            return false;
        }
    }
    if (!write_outlines(tx, context, error)) {
        return false;
    }
    return write_schedule(tx, context, error);
}

static bool run_round(struct job_round *round, struct error *error)
{
    struct error failure;

    if (!find_kills(round, error)) {
        return false;
    }
    int64_t pause = kills_pause(&round->kills, clock_now());
    if (pause > 0) {
        return pause_round(round, pause, error);
    }
    bool ran = run_on_targets(round, &failure);
    if (atomic_load(round->schedule->stopping)) {
        return true;
    }
    if (!ran && merge_failure_passes(&failure)) {
        *error = failure;
        return false;
    }
    set_error(round, ran ? "" : failure.message);
    vec_sort(&round->barred, ids_compare);
    return store_write(round->schedule->store, write_end, round, error);
}

static bool run_round_if_due(void *context, struct error *error)
{
    struct job_round *round = context;
    int64_t every = round->options->every;

    if (!store_read(round->schedule->store, read_schedule, round, error)) {
        return false;
    }
    round->row = round->read;
    round->row.last_due = schedule_due_time(round->read.last_due, every, clock_now());
    round->next = round->row.last_due + every;
    if (round->row.last_due == round->read.last_due) {
        return true;
    }
    return run_round(round, error);
}

static bool claim_and_run(struct job_round *round, struct error *error)
{
    if (!options_read_job(&round->options, round->job, error)) {
        return false;
    }
    const char *claim = arena_printf(&round->arena, "job %s", round->options->job);
    if (!claim) {
        return error_no_memory(error);
    }
    round->key.name = round->options->job;
    round->key.kind = options_kind(round->options)->name;
    return store_alone(round->schedule->store, claim, run_round_if_due, round, error);
}

static int64_t run_if_due(const struct schedule *schedule, const cJSON *job)
{
    /* While another daemon runs the job, this one watches for the chance to take over. */
    struct job_round round = {.schedule = schedule, .job = job, .next = clock_now() + SECOND};
    struct error error;

    if (!claim_and_run(&round, &error)) {
        log_warning("schedule: %s", error.message);
        round.next = clock_now() + RETRY_AFTER_FAILURE;
    }
    targets_fini(&round.targets);
    vec_free(&round.outlines);
    vec_free(&round.barred);
    arena_fini(&round.arena);
    options_free(round.options);
    return round.next;
}

int64_t schedule_run_due(const struct schedule *schedule)
{
    int64_t next = INT64_MAX;
    const cJSON *job;

    cJSON_ArrayForEach (job, schedule->jobs) {
        if (!atomic_load(schedule->stopping)) {
            int64_t due = run_if_due(schedule, job);
            next = MIN(next, due);
        }
    }
    return next;
}
