#include "maintenance/schedule.h"

#include "base/clock.h"
#include "base/log.h"
#include "maintenance/targets.h"
#include "merge/merge.h"

#define RETRY_AFTER_FAILURE (5 * SECOND)

struct job_round {
    const struct schedule *schedule;
    const cJSON *job;
    struct merge_options *options;
    struct schedule_row row;
    int64_t next;
    struct targets targets;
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

static bool read_last_due(struct tx *tx, void *context, struct error *error)
{
    struct job_round *round = context;
    struct schedule_rows rows;
    bool ok = store_list_schedules(tx, &round->arena, &rows, error);

    for (size_t i = 0; ok && i < rows.count; i++) {
        if (strcmp(rows.at[i].job, round->row.job) == 0) {
            round->row = rows.at[i];
        }
    }
    return ok;
}

static bool write_last_due(struct tx *tx, void *context, struct error *error)
{
    return store_put_schedule(tx, &((struct job_round *)context)->row, error);
}

static bool will_pass(const struct error *error)
{
    return error->code == ERROR_UNAVAILABLE || error->code == ERROR_BUSY;
}

/* A run settles its options' defaults, so each gets its own. */
static bool run_on_target(const struct schedule *schedule, const cJSON *job, struct target target,
                          struct error *error)
{
    struct merge_request request = {.min_package_devices = schedule->min_package_devices};
    struct buffer report = {0};
    bool ok = options_read_job(&request.options, job, error);

    if (ok) {
        request.options->build = target.build;
        request.options->package = target.package;
        /* A lasting failure is recorded with the run, and must not stop the other targets. */
        if (!merge_run(schedule->store, &request, &report, error)) {
            ok = !will_pass(error);
        }
    }
    buffer_fini(&report);
    options_free(request.options);
    return ok;
}

/* A round counts only once it is over, so one that anything cuts short is run again. */
static bool run_round(struct job_round *round, struct error *error)
{
    const struct schedule *schedule = round->schedule;
    struct error failure;

    round->targets.options = round->options;
    bool ran = store_read(schedule->store, targets_list_scheduled, &round->targets, &failure);
    for (size_t i = 0; ran && i < round->targets.count; i++) {
        if (atomic_load(schedule->stopping)) {
            return true;
        }
        ran = run_on_target(schedule, round->job, round->targets.at[i], &failure);
    }
    if (!ran && will_pass(&failure)) {
        *error = failure;
        return false;
    }
    if (!ran && strcmp(round->row.error, failure.message) != 0) {
        log_warning("job %s: %s", round->row.job, failure.message);
    }
    round->row.error = ran ? "" : failure.message;
    return store_write(schedule->store, write_last_due, round, error);
}

static bool run_round_if_due(void *context, struct error *error)
{
    struct job_round *round = context;

    if (!store_read(round->schedule->store, read_last_due, round, error)) {
        return false;
    }
    int64_t last_due = round->row.last_due;
    round->row.last_due = schedule_due_time(last_due, round->options->every, clock_now());
    round->next = round->row.last_due + round->options->every;
    if (round->row.last_due == last_due) {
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
    round->row = (struct schedule_row){round->options->job, 0, ""};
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
