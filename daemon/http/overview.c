#include "http/overview.h"

#include "base/clock.h"
#include "maintenance/schedule.h"

/* The manual has these numbers too. */
enum {
    MAX_JOBS = 500,
    MAX_IN_ONE_TROUBLE = 200 /* so that neither failures nor holds crowd the other out */
};

bool overview_list_schedules(struct api_call *call, struct schedule_states *schedules,
                             struct error *error)
{
    struct scheduled_jobs jobs;
    struct schedule_rows rows;

    if (!jobs_list_scheduled(call->services->jobs, &call->arena, &jobs, error)) {
        return false;
    }
    if (!store_list_schedules(call->tx, &call->arena, &rows, error)) {
        return false;
    }
    schedules->count = jobs.count;
    schedules->at = arena_array(&call->arena, jobs.count, sizeof *schedules->at);
    if (!schedules->at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < jobs.count; i++) {
        struct schedule_state *schedule = &schedules->at[i];
        *schedule = (struct schedule_state){.job = jobs.at[i].name, .every = jobs.at[i].every};
        for (size_t j = 0; j < rows.count; j++) {
            if (strcmp(rows.at[j].job, schedule->job) == 0) {
                schedule->next_run =
                    rows.at[j].last_due ? rows.at[j].last_due + schedule->every : 0;
                schedule->error = text_or_null(rows.at[j].error);
            }
        }
        int64_t watched = clock_steady() - jobs.at[i].since;
        schedule->is_overdue = schedule_is_overdue(schedule->next_run, watched, clock_now());
    }
    return true;
}

static bool has_job(const struct job_rows *jobs, int64_t id)
{
    for (size_t i = 0; i < jobs->count; i++) {
        if (jobs->at[i].id == id) {
            return true;
        }
    }
    return false;
}

/* They go by when they were made, and not by their last run, so that the choice seldom changes. */
static bool list_pressing(struct api_call *call, struct job_rows *jobs, struct error *error)
{
    static const struct {
        enum job_sort sort;
        int64_t most;
    } turns[] = {
        {JOBS_FAILED, MAX_IN_ONE_TROUBLE},
        {JOBS_HELD, MAX_IN_ONE_TROUBLE},
        {JOBS_WITHOUT_PACKAGE, MAX_JOBS},
        {JOBS_ALL, MAX_JOBS},
    };

    *jobs = (struct job_rows){.at = arena_array(&call->arena, MAX_JOBS, sizeof *jobs->at)};
    if (!jobs->at) {
        return error_no_memory(error);
    }
    for (size_t turn = 0; turn < COUNT_OF(turns) && jobs->count < MAX_JOBS; turn++) {
        struct job_filter filter = call_job_filter(call, turns[turn].sort);
        struct job_rows found;
        if (!store_list_newest_jobs(call->tx, &filter, turns[turn].most, &call->arena, &found,
                                    error)) {
            return false;
        }
        for (size_t i = 0; i < found.count && jobs->count < MAX_JOBS; i++) {
            if (!has_job(jobs, found.at[i].id)) {
                jobs->at[jobs->count++] = found.at[i];
            }
        }
    }
    return true;
}

static bool list_chosen(struct api_call *call, struct job_overview *overview, struct error *error)
{
    struct job_filter filter = call_job_filter(call, JOBS_ALL);
    struct page page = {.limit = MAX_JOBS};

    if (!store_count_jobs(call->tx, &filter, &overview->total, error)) {
        return false;
    }
    if (overview->total.jobs > MAX_JOBS) {
        return list_pressing(call, &overview->jobs, error);
    }
    return store_page_jobs(call->tx, &filter, &page, &call->arena, &overview->jobs, error);
}

bool overview_list_jobs(struct api_call *call, struct job_overview *overview, struct error *error)
{
    if (!list_chosen(call, overview, error)) {
        return false;
    }
    overview->left_out = overview->total;
    for (size_t i = 0; i < overview->jobs.count; i++) {
        const struct job_row *job = &overview->jobs.at[i];
        overview->left_out.jobs--;
        overview->left_out.held -= job_is_held(job);
        overview->left_out.holds -= (*job->result_hold != '\0') + (*job->bare_hold != '\0');
        overview->left_out.failed -= job_has_failed(job);
    }
    return true;
}
