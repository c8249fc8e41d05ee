/* How far each scheduled job has come. */
#include "store/internal.h"

bool store_list_schedules(struct tx *tx, struct arena *arena, struct schedule_rows *schedules,
                          struct error *error)
{
    return sql_rows(tx, SQL("SELECT job, last_due, error FROM schedules ORDER BY job"),
                    INTO_LIST(schedules, job, last_due, error), arena, error);
}

bool store_put_schedule(struct tx *tx, const struct schedule_row *schedule, struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO schedules VALUES ($1, $2, $3)"
                       " ON CONFLICT (job) DO UPDATE SET last_due = $2, error = $3",
                       TEXT(schedule->job), INT(schedule->last_due), TEXT(schedule->error)),
                   error);
}
