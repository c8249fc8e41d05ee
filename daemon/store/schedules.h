/*
 * What scheduled jobs keep between their rounds. All of it runs in the caller's transaction, and
 * rows live in the caller's arena.
 */
#ifndef FLEETPROF_STORE_SCHEDULES_H
#define FLEETPROF_STORE_SCHEDULES_H

#include "store/store.h"

/* Gives a `last_due` of 0 if no round of the job has ended yet. */
bool store_find_schedule(struct tx *tx, const char *job, struct arena *arena,
                         struct schedule_row *schedule, struct error *error);
/* Changes nothing if the stored `last_due` is no longer the one that the caller `read`. */
bool store_put_schedule(struct tx *tx, const struct schedule_row *schedule, int64_t read,
                        struct error *error);

/* Outlines: see maintenance/outlines.h. */

struct outline_row {
    const char *build;
    const char *package;
    const char *stamp;
    int64_t outline;
};
ROWS_OF(outline_rows, struct outline_row);

/* Those of the jobs with this name and kind, sorted by build and package. */
bool store_list_outlines(struct tx *tx, const char *job, const char *kind, struct arena *arena,
                         struct outline_rows *rows, struct error *error);
/* Does nothing if the job is gone. */
bool store_put_outline(struct tx *tx, const struct job_key *key, int64_t outline,
                       struct error *error);

/* Rises whenever a build, a stream, a jar, a mapping or a stored file goes. */
bool store_count_deletions(struct tx *tx, int64_t *times, struct error *error);

/* An app's registered file. Any other change than to these gives it a new id. */
struct app_file_row {
    int64_t id;
    const char *package;
    const char *mapping;
};

typedef bool app_file_visitor(void *context, const struct app_file_row *file, struct error *error);
/* Of all builds, even expired ones. */
bool store_each_app_file(struct tx *tx, app_file_visitor *visit, void *context,
                         struct error *error);

/* Unfinished merges. The schema explains them. */

struct unfinished_row {
    int64_t target;
    int64_t setting;
    int64_t runner;
    int64_t kills;
    int64_t last_kill;
};
ROWS_OF(unfinished_rows, struct unfinished_row);

/* Stands for the key's build, kind and package, whose name must not outlive its samples. */
int64_t target_number(const struct job_key *key);

/* Sorted by target. */
bool store_list_unfinished(struct tx *tx, const char *job, struct arena *arena,
                           struct unfinished_rows *rows, struct error *error);
/* Keeps the count of kills, if the merge has a row already. */
bool store_begin_merge(struct tx *tx, const struct job_key *key, int64_t setting, int64_t runner,
                       struct error *error);
/* Counts a kill for each merge of the job that another process than `runner` has begun. */
bool store_count_kills(struct tx *tx, const char *job, int64_t runner, int64_t now,
                       struct error *error);
bool store_forget_merge(struct tx *tx, const char *job, int64_t target, struct error *error);

#endif
