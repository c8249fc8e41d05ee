#include "http/schedules.h"

#include "base/clock.h"

bool schedules_list(struct call *call, struct schedules *schedules, struct error *error)
{
    struct scheduled_jobs jobs;
    struct schedule_rows rows;

    if (!jobs_list_scheduled(call->services->jobs, &call->arena, &jobs, error) ||
        !store_list_schedules(call->tx, &call->arena, &rows, error)) {
        return false;
    }
    schedules->count = jobs.count;
    schedules->at = arena_array(&call->arena, jobs.count, sizeof *schedules->at);
    if (!schedules->at) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < jobs.count; i++) {
        struct schedule *schedule = &schedules->at[i];
        *schedule = (struct schedule){.job = jobs.at[i].name, .every = jobs.at[i].every};
        for (size_t j = 0; j < rows.count; j++) {
            if (strcmp(rows.at[j].job, schedule->job) == 0) {
                schedule->next_run = rows.at[j].last_due + schedule->every;
                schedule->error = text_or_null(rows.at[j].error);
            }
        }
    }
    return true;
}

void schedules_describe(const struct schedules *schedules, cJSON *answer)
{
    cJSON *list = json_array(answer, "schedules");

    for (size_t i = 0; i < schedules->count; i++) {
        const struct schedule *schedule = &schedules->at[i];
        cJSON *entry = json_object(list, NULL);
        json_text(entry, "job", schedule->job);
        json_integer(entry, "every_seconds", schedule->every / SECOND);
        json_time(entry, "next_run", schedule->next_run);
        json_text(entry, "error", schedule->error);
    }
}
