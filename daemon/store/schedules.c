#include "store/schedules.h"

#include "store/internal.h"

bool store_list_schedules(struct tx *tx, struct arena *arena, struct schedule_rows *schedules,
                          struct error *error)
{
    return sql_rows(tx, SQL("SELECT job, last_due, error FROM schedules ORDER BY job"),
                    INTO_LIST(schedules, job, last_due, error), arena, error);
}

bool store_find_schedule(struct tx *tx, const char *job, struct arena *arena,
                         struct schedule_row *schedule, struct error *error)
{
    if (!sql_row(tx, SQL("SELECT last_due, error FROM schedules WHERE job = $1", TEXT(job)),
                 INTO(schedule, last_due, error), arena, error)) {
        return false;
    }
    schedule->job = job;
    schedule->error = schedule->error ? schedule->error : "";
    return true;
}

bool store_put_schedule(struct tx *tx, const struct schedule_row *schedule, int64_t read,
                        struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO schedules VALUES ($1, $2, $3) ON CONFLICT (job)"
                       " DO UPDATE SET last_due = $2, error = $3 WHERE schedules.last_due = $4",
                       TEXT(schedule->job), INT(schedule->last_due), TEXT(schedule->error),
                       INT(read)),
                   error);
}

bool store_list_outlines(struct tx *tx, const char *job, const char *kind, struct arena *arena,
                         struct outline_rows *rows, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT builds.name, package, stamp, outline" JOBS
                        " WHERE jobs.name = $1 AND kind = $2 AND builds.name IS NOT NULL"
                        " ORDER BY builds.name, package",
                        TEXT(job), TEXT(kind)),
                    INTO_LIST(rows, build, package, stamp, outline), arena, error);
}

bool store_put_outline(struct tx *tx, const struct job_key *key, int64_t outline,
                       struct error *error)
{
    return sql_run(tx,
                   SQL("UPDATE jobs SET outline = $5 WHERE name = $1 AND kind = $3 AND package = $4"
                       " AND build = (SELECT id FROM builds WHERE builds.name = $2)",
                       JOB_KEY(key), INT(outline)),
                   error);
}

bool note_deletion(struct tx *tx, struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO deletions VALUES (1, 1)"
                       " ON CONFLICT (id) DO UPDATE SET times = deletions.times + 1"),
                   error);
}

bool store_count_deletions(struct tx *tx, int64_t *times, struct error *error)
{
    return sql_integer(tx, SQL("SELECT times FROM deletions"), times, error);
}

bool store_each_app_file(struct tx *tx, app_file_visitor *visit, void *context, struct error *error)
{
    struct sql_query query = sql_open(
        tx, SQL("SELECT id, package, coalesce(mapping, '') FROM jars WHERE package <> ''"), error);
    struct app_file_row row;

    while (sql_next(&query, INTO(&row, id, package, mapping), NULL)) {
        query.failed = !visit(context, &row, error);
    }
    return sql_close(&query);
}

int64_t target_number(const struct job_key *key)
{
    uint64_t number = digest_number(0, span_of_text(key->build));

    number = digest_number(number, span_of_text(key->kind));
    return (int64_t)digest_number(number, span_of_text(key->package));
}

bool store_list_unfinished(struct tx *tx, const char *job, struct arena *arena,
                           struct unfinished_rows *rows, struct error *error)
{
    return sql_rows(tx,
                    SQL("SELECT target, setting, runner, kills, last_kill FROM unfinished_merges"
                        " WHERE job = $1 ORDER BY target",
                        TEXT(job)),
                    INTO_LIST(rows, target, setting, runner, kills, last_kill), arena, error);
}

bool store_begin_merge(struct tx *tx, const struct job_key *key, int64_t setting, int64_t runner,
                       struct error *error)
{
    return sql_run(tx,
                   SQL("INSERT INTO unfinished_merges VALUES ($1, $2, $3, $4, 0, 0)"
                       " ON CONFLICT (job, target) DO UPDATE SET setting = $3, runner = $4",
                       TEXT(key->name), INT(target_number(key)), INT(setting), INT(runner)),
                   error);
}

bool store_count_kills(struct tx *tx, const char *job, int64_t runner, int64_t now,
                       struct error *error)
{
    return sql_run(tx,
                   SQL("UPDATE unfinished_merges SET runner = 0, kills = kills + 1, last_kill = $3"
                       " WHERE job = $1 AND runner <> 0 AND runner <> $2",
                       TEXT(job), INT(runner), INT(now)),
                   error);
}

bool store_forget_merge(struct tx *tx, const char *job, int64_t target, struct error *error)
{
    return sql_run(
        tx,
        SQL("DELETE FROM unfinished_merges WHERE job = $1 AND target = $2", TEXT(job), INT(target)),
        error);
}
